import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadContract } from '../../src/contract-files/load-contract.ts';
import { folderWith } from '../support/cli.ts';
import { akadHead, dcsHead, parse, problemsOf, rulesOf } from './kit.ts';

describe('Akad', () => {
  test('is read into the model', () => {
    const contract = parse(`${akadHead}schema:
  enforce_no_extra_columns: yes
  columns:
    - {name: id, type: string, nullable: no, allowed_values: [YES, "NO"]}
    - {name: km, type: float}
    - {name: fare, type: decimal, description: null}
freshness: {max_age_hours: "12", check_column: at}
volume: {min_rows: 1_000, max_rows: null}
quality:
  - {column: km, max_null_percentage: 0.5, max_duplicate_percentage: 2, min_value: 0}
business_rules:
  - {name: broken, expression: km AND fare}
notifications: null
`);
    const [table] = contract.tables;
    expect(contract).toMatchObject({ onBreach: 'warn', servers: [{ type: 'local', options: { path: 'c.parquet' } }] });
    expect(table).toMatchObject({
      matching: 'dataframe',
      forbidsExtraColumns: true,
      columns: [
        { required: true, allowedValues: ['YES', 'NO'] },
        { logicalType: 'number' },
        { physicalType: 'decimal' },
      ],
      rules: [
        { kind: 'freshness', column: ['at'], maxAgeSeconds: 43_200, place: { line: 11 } },
        { kind: 'rowCount', threshold: { operator: '>=', value: 1000 } },
        { kind: 'nullValues', unit: 'percent', threshold: { operator: '<=', value: 0.5 } },
        { kind: 'duplicateValues', counting: 'surplusRows' },
        { kind: 'statistic', statistic: 'min', column: ['km'] },
        { kind: 'expression', name: 'broken', place: { line: 16 } },
      ],
    });
  });

  test('a SQL dataset takes its age from the partition column', () => {
    const dataset = '{format: sql, connection_string: "sqlite:///a.db", table_name: trips, partition_column: day}';
    expect(parse(`${akadHead.replace(/\{format.*/, dataset)}freshness: {max_age_hours: 1}`)).toMatchObject({
      servers: [{ type: 'sql', options: { connectionString: 'sqlite:///a.db' } }],
      tables: [{ physicalName: 'trips', rules: [{ column: ['day'] }] }],
    });
  });

  test.each([
    ['schema: {columns: [{name: a, type: string, nulable: false}]}', 'error misspelt-key'],
    ['bussiness_rules: []', 'error misspelt-key'],
    ['volume: {min_rows: 10.5}', 'error wrong-type'],
    ['volume: {min_rows: 6, max_rows: 5}', 'flaw contradiction'],
    ['quality: [{column: a, min_value: 2, max_value: 1}]', 'flaw contradiction'],
    ['quality: [{column: a, max_null_percentage: 101}]', 'flaw out-of-range'],
    ['schema: {columns: [{name: a, type: string}, {name: a, type: float}]}', 'flaw repeated-name'],
    ['business_rules: [{name: r, expression: a = 1}]', 'flaw invalid-expression'],
  ])('%s is a problem: %s', (text, problem) => {
    expect(problemsOf(akadHead + text)).toEqual([`${problem} 5`]);
  });
});

describe('DCS', () => {
  test('is read into the model, with definitions merged under the field', () => {
    const [orders] = parse(`${dcsHead}servers: {db: {type: postgres, host: h}}
models:
  orders:
    config: {postgresTable: orders_v2}
    primaryKey: [id]
    fields:
      id: {$ref: '#/definitions/id', maxLength: 8, references: orders.parent}
      parent:
      state: {type: text, enum: [A], config: {postgresType: char(1)}}
      lines: {type: array, items: {type: struct, fields: {n: {type: long, minimum: 1}}}}
    quality: [{type: sql, query: SELECT 1, mustBeGreaterThanOrEqualTo: 1, severity: warning}]
definitions:
  id: {type: text, pii: true, minLength: 2, maxLength: 99}
servicelevels:
  freshness: {threshold: 25h, timestampField: orders.parent}
`).tables;
    expect(orders).toMatchObject({
      physicalName: 'orders_v2',
      primaryKey: ['id'],
      columns: [
        {
          logicalType: 'string',
          classification: 'pii',
          minLength: 2,
          maxLength: 8,
          places: { minLength: { line: 16 } },
        },
        { name: 'parent' },
        { physicalType: 'char(1)' },
        { items: { properties: [{ logicalType: 'integer', minimum: '1' }] } },
      ],
      rules: [
        { kind: 'invalidValues', validValues: ['A'] },
        { kind: 'sql', threshold: { operator: '>=' }, severity: 'warning' },
        { kind: 'foreignKey' },
        { kind: 'freshness', maxAgeSeconds: 90_000 },
      ],
    });
  });

  test('follows a reference into a file beside it', async () => {
    const folder = folderWith({
      'c.yaml': `${dcsHead}models: {m: {fields: {a: {$ref: 'file://shared/d.yaml#/definitions/a'}}}}`,
      'shared/d.yaml': "definitions: {a: {$ref: '#/definitions/b'}, b: {type: date, required: true}}",
    });
    expect((await loadContract(join(folder, 'c.yaml'))).tables[0].columns).toMatchObject([
      { logicalType: 'date', required: true },
    ]);
  });

  test.each(['#/definitions/absent', '#/models/m/fields/a', 'other.yaml'])(
    'the reference %s is a broken rule',
    (to) => {
      expect(rulesOf(`${dcsHead}models: {m: {fields: {a: {$ref: '${to}'}}}}`)).toMatchObject([{ kind: 'broken' }]);
    },
  );

  test.each([
    ['integr', 'error'],
    ['int4', 'warning'],
    ['geography', 'warning'],
  ])('the type %s is a problem: %s', (type, severity) => {
    expect(problemsOf(`${dcsHead}models: {m: {fields: {a: {type: ${type}}}}}`)).toEqual([
      `${severity} unknown-value 4`,
    ]);
  });

  test('refuses a definition that holds itself', () => {
    const text = `${dcsHead}models: {m: {fields: {a: {fields: {b: {$ref: '#/models/m/fields/a'}}}}}}`;
    expect(problemsOf(text)).toEqual(['error contract-too-large 4']);
  });
});
