// The text of a starter contract.

/** A small ODCS contract to edit. */
export function starterContract(name: string): string {
  const quoted = (text: string): string =>
    /^[a-z][\w/.-]*$/i.test(text) && !/^(true|false|null|yes|no|on|off)$/i.test(text) ? text : JSON.stringify(text);
  return `apiVersion: v3.1.0
kind: DataContract
id: ${quoted(name)}
version: 0.1.0
status: draft
description:
  purpose: What this data is, and who relies on it.

servers:
  - server: local
    type: local
    path: ${quoted(`data/${name}.csv`)}
    format: csv

schema:
  - name: ${quoted(name)}
    properties:
      - name: id
        logicalType: string
        primaryKey: true
      - name: amount
        logicalType: number
        required: true
        logicalTypeOptions:
          minimum: 0
      - name: status
        logicalType: string
        quality:
          - metric: invalidValues
            arguments:
              validValues: [open, closed]
            mustBe: 0
      - name: updated_at
        logicalType: timestamp
        required: true
    quality:
      - metric: rowCount
        mustBeGreaterThan: 0

# slaProperties:
#   - {property: latency, value: 24, unit: h, element: updated_at}

customProperties:
  - property: onBreach
    value: warn # or fail, to stop a pipeline
`;
}
