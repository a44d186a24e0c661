/** One of its orders has a negative total. */
export const dbtProject = {
  'dbt_project.yml': 'name: shop\nversion: "1.0"\nprofile: shop\n',
  'profiles.yml': 'shop: {target: dev, outputs: {dev: {type: duckdb, path: ":memory:"}}}',
  'models/orders.sql':
    "{{ config(alias='fct_orders') }} select * from (values (1, 'new', 5), (2, 'paid', -1)) as t(id, status, total)",
  'models/daily.sql': "select sum(total) as total from {{ ref('orders') }}",
  'models/people_v1.sql': "select 1 as id, 'none' as fax",
  'models/people.sql': 'select 1 as id',
  'models/schema.yml': `version: 2
models:
  # Finance reads this.
  - name: orders
    columns:
      - name: id
        data_tests: [unique, not_null]
  - name: people
    columns:
      - {name: id, data_tests: [unique]}
      - {name: fax}
    versions:
      - v: 1
      - v: 2
        columns: [{include: all, exclude: [fax]}]
sources:
  - name: raw
    tables:
      - name: loads
        config:
          loaded_at_field: loaded_at
          freshness: {error_after: {count: 12, period: hour}}
        columns: [{name: loaded_at}]
exposures:
  - name: revenue
    label: Revenue
    type: dashboard
    owner: {name: Finance}
    depends_on: ["ref('daily')"]
`,
};

export const ordersContract = `apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - {name: id, required: true}
      - {name: status, quality: [{metric: invalidValues, arguments: {validValues: [new, paid]}, mustBe: 0}]}
      - {name: total, logicalType: number, logicalTypeOptions: {minimum: 0}}
`;
