apiVersion: akili/v1
kind: Serving
endpoints:
  - type: lookup
    config: { index_columns: [port_code, day] }
  - type: analytics
  - type: realtime
    config: { key_template: "port:{port_code}:{day}", ttl: 24h, include_columns: [region, passengers] }
visualization: { enabled: true, dashboard_template: port-traffic, refresh_interval: 15m }
