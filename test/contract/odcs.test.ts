import { describe, expect, test } from 'vitest';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcs, odcsHead, parse, problemsOf, read, rulesOf } from './kit.ts';

const zero = { operator: '=', value: 0 };
const onColumn = (rule: string) => odcs([`{name: a, logicalType: string, quality: [${rule}]}`]);
const troth = (implementation: string) => `{type: custom, engine: troth, implementation: ${implementation}}`;

describe('columns', () => {
  test('keep their bounds as written, and the line of each constraint', () => {
    const text = odcs([
      `name: a
        logicalType: number
        physicalType: DECIMAL(20, 2)
        required: yes
        logicalTypeOptions:
          minimum: 0.10
          maximum: 9007199254740993`,
    ]);
    const [column] = parse(text).tables[0].columns;
    expect(column).toMatchObject({
      required: true,
      minimum: '0.10',
      maximum: '9007199254740993',
      precision: 20,
      scale: 2,
    });
    expect([column.place.line, column.places.required.line, column.places.maximum.line]).toEqual([9, 12, 15]);
  });

  test('read 3.0 exclusive bounds, 3.2 enums, key order and nested rules', () => {
    const [table] = parse(
      odcs([
        '{name: a, logicalType: integer, primaryKey: true, primaryKeyPosition: 2, logicalTypeOptions: {minimum: 0, exclusiveMinimum: true}}',
        '{name: b, logicalType: string, primaryKey: true, primaryKeyPosition: 1, enum: [{value: 1.10}, {value: x}]}',
        '{name: l, logicalType: array, items: {logicalType: object, logicalTypeOptions: {required: [sku]}, properties: [{name: sku, quality: [{metric: nullValues, mustBe: 0}]}]}}',
      ]),
    ).tables;
    expect([table.columns[0].minimum, table.columns[0].exclusiveMinimum]).toEqual([undefined, '0']);
    expect(table.columns[1].allowedValues).toEqual(['1.10', 'x']);
    expect(table.primaryKey).toEqual(['b', 'a']);
    expect(table.columns[2].items.properties[0].required).toBe(true);
    expect(table.rules).toMatchObject([{ kind: 'nullValues', column: ['l', '[]', 'sku'] }]);
  });
});

test.each([
  [
    '{metric: nullValues, mustBeLessThan: 5, unit: "%", severity: Warn}',
    { kind: 'nullValues', unit: 'percent', severity: 'warning' },
  ],
  [
    '{metric: missingValues, arguments: {missingValues: [null, "", 007]}, mustBe: 0}',
    { kind: 'missingValues', values: ['', '007'] },
  ],
  [
    '{metric: duplicateValues, mustBeBetween: [1, 2]}',
    { counting: 'repeatedValues', threshold: { operator: 'between', value: 1, upper: 2 } },
  ],
  ['{rule: validValues, validValues: [x]}', { kind: 'invalidValues', validValues: ['x'], threshold: zero }],
  ['{rule: nullCheck}', { kind: 'nullValues', threshold: zero }],
  ['{type: sql, query: SELECT 1, mustBe: "007"}', { kind: 'sql', threshold: { value: '007' } }],
  ['{description: Looks right}', { kind: 'unchecked' }],
  ['{type: custom, engine: soda, implementation: x}', { kind: 'unchecked', type: 'quality_custom_soda' }],
  ['{metric: nullValues}', { kind: 'broken' }],
  ['{metric: invalidValues, mustBe: 0}', { kind: 'broken' }],
  ['{mustBe: 0}', { kind: 'broken' }],
  [troth('"a != \'\'"'), { kind: 'expression', expression: "a != ''" }],
  [troth('{predicate: a > 0}'), { kind: 'predicate', sql: 'a > 0', threshold: zero }],
  [troth('{statistic: mean, mustBeLessThan: 2}'), { kind: 'statistic', statistic: 'mean' }],
  [troth('{metric: surplusRows, mustBe: 0, column: other}'), { counting: 'surplusRows', column: ['other'] }],
  [troth('{freshness: 1.1h}'), { kind: 'freshness', maxAgeSeconds: 3960, category: 'servicelevel' }],
  [troth('{anomaly: nullRate, sensitivity: 4}'), { kind: 'anomaly', measure: 'nullRate', sensitivity: 4 }],
  [troth('{freshness: 1h, expression: a}'), { kind: 'broken' }],
])('the rule %s', (rule, expected) => {
  expect(rulesOf(onColumn(rule))).toMatchObject([{ column: ['a'], place: { line: 9 }, ...expected }]);
});

test('a second operator is checked too', () => {
  const rules = rulesOf(onColumn('{metric: nullValues, mustBeGreaterThan: 1, mustBeLessThan: 5}'));
  expect(rules.map(({ threshold }) => threshold.operator)).toEqual(['>', '<']);
});

test.each([
  ['{property: latency, value: 4, element: t.a}', [{ kind: 'freshness', column: ['a'], maxAgeSeconds: 345_600 }]],
  [
    '{property: LY, value: 1.5, unit: m, element: "a, T.stored_b"}',
    [{ column: ['a'], maxAgeSeconds: 90 }, { column: ['b'] }],
  ],
  ['{property: retention, value: 1, unit: m, element: a}', [{ kind: 'retention', maxAgeSeconds: 2_592_000 }]],
  ['{property: freshness, value: P1DT12H}', [{ column: ['b'], maxAgeSeconds: 129_600 }]],
  ['{property: freshness, value: 1, unit: fortnights, element: a}', [{ kind: 'broken' }]],
  ['{property: freshness, value: 1, element: t}', [{ kind: 'unchecked' }]],
  ['{property: av, value: 99.9}', [{ kind: 'unchecked', type: 'servicelevel_availability' }]],
])('the service level %s', (entry, expected) => {
  const text = odcs(
    ['{name: a}', '{name: b, physicalName: stored_b}'],
    '',
    `slaDefaultElement: t.b\nslaProperties: [${entry}]`,
  );
  expect(rulesOf(text)).toMatchObject(expected);
});

test.each([
  ['{from: t.a, to: u.key}', { columns: [['a']], target: { table: 'u', columns: [['key']] } }],
  ['{from: [t.a, t.b], to: [u.key, u.other]}', { columns: [['a'], ['b']], target: { columns: [['key'], ['other']] } }],
  ['{from: t.a, to: schema/u1/properties/k1}', { target: { table: 'u', columns: [['key']] } }],
  [
    '{from: t.a, to: "other.yaml#/schema/x/properties/y"}',
    { target: { contract: 'other.yaml', table: 'x', columns: [['y']] } },
  ],
  ['{from: [t.a, t.b], to: [u.key]}', { kind: 'broken' }],
])('the relationship %s', (link, expected) => {
  const other = '  - {name: u, id: u1, properties: [{name: key, id: k1}, {name: other}]}\n';
  expect(rulesOf(odcs(['{name: a}', '{name: b}'], `relationships: [${link}]`, other))).toMatchObject([expected]);
});

test('custom properties state what an Akad contract can', () => {
  const contract = parse(
    odcs(
      ['{name: a}'],
      'customProperties: [{property: noExtraColumns, value: true}, {property: matching, value: dataframe}]',
      `team: {name: T, members: [{username: t@example.org, role: Owner}]}
servers:
  - {server: db, type: custom, customProperties: [{property: customType, value: sql}, {property: connectionString, value: "\${URL}"}]}
  - {server: pg, type: postgresql, host: h, port: "\${PORT}", database: d, schema: s}
customProperties:
  - {property: on_breach, value: fail}
  - {property: expectedRunInterval, value: PT6H}
  - {property: consumers, value: [{team: F, dependsOn: [schema.columns.a]}]}
  - {property: notifications, value: {email: {smtpHost: h}}}`,
    ),
  );
  expect(contract).toMatchObject({
    onBreach: 'fail',
    expectedRunSeconds: 21_600,
    owner: { team: 'T', email: 't@example.org' },
    consumers: [{ team: 'F', dependsOn: ['schema.columns.a'] }],
    notifications: { email: { smtpHost: 'h', smtpPort: 587, recipients: [] } },
    servers: [{ type: 'sql', options: { connectionString: '${URL}' } }, { type: 'postgres' }],
    tables: [{ forbidsExtraColumns: true, matching: 'dataframe' }],
    origin: { warnings: [] },
  });
});

test.each([
  ['{name: a, requierd: true}', 'error misspelt-key'],
  ['{name: a, logicalType: strng}', 'error unknown-value'],
  ['{name: a, required: maybe}', 'error wrong-type'],
  ['{name: a, quality: [{metric: nulValues, mustBe: 0}]}', 'error unknown-value'],
  ['{name: a, quality: [{rule: noSuchRule}]}', 'error unknown-value'],
  ['{name: a, quality: [{metric: nullValues, mustBe: 1, unit: percnt}]}', 'error unknown-value'],
  [`{name: a, quality: [${troth('{expresion: a}')}]}`, 'error misspelt-key'],
  ['{name: a, isUnique: true}', 'warning legacy-key'],
  ['{name: a, example: x}', 'warning legacy-key'],
  ['{name: a, steward: x}', 'warning unknown-key'],
  ['{name: a, required: "true"}', 'warning loose-type'],
  ['{name: a, relationships: [{to: u.id}]}', 'warning undeclared-column'],
  [`{name: a, quality: [${troth('b > 0')}]}`, 'warning undeclared-column'],
  [`{name: a, quality: [${troth('a >')}]}`, 'flaw invalid-expression'],
  [
    '{name: a, logicalType: number, logicalTypeOptions: {minimum: 9007199254740993, maximum: 9007199254740992}}',
    'flaw contradiction',
  ],
  [
    '{name: a, logicalType: timestamp, logicalTypeOptions: {minimum: "2026-01-01T00:30Z", maximum: "2026-01-01T01:00+01:00"}}',
    'flaw contradiction',
  ],
  ['{name: a, logicalType: date, logicalTypeOptions: {minimum: 2026-02-30}}', 'flaw invalid-value'],
  ['{name: a, logicalType: string, logicalTypeOptions: {pattern: "("}}', 'flaw invalid-pattern'],
  ['{name: a, logicalType: string, logicalTypeOptions: {minItems: 1}}', 'flaw option-not-for-type'],
  ['{name: a, properties: [{name: b}, {name: b}]}', 'flaw repeated-name'],
  ['{name: a, quality: [{metric: nullValues, mustBeBetween: [5, 1]}]}', 'flaw contradiction'],
])('%s is a problem: %s', (property, problem) => {
  expect(problemsOf(odcs([property]))).toEqual([`${problem} 9`]);
  expect(read(odcs([property])).contract === undefined).toBe(problem.startsWith('error'));
});

test.each([
  [`${odcsHead}surprise: 1`, ['error unknown-key 6']],
  [odcsHead.replace('status: active\n', ''), ['error missing-key 1']],
  [odcsHead.replace('status: active\n', '').replace('v3.1.0', 'v3.2.0'), []],
  [`${odcsHead}servers: [{server: s, type: athena}]`, ['flaw missing-key 6']],
  [`${odcsHead}customProperties: [{property: onBreech, value: fail}]`, ['error misspelt-key 6']],
  [`${odcsHead}customProperties: [{property: consumers, value: everyone}]`, ['warning wrong-type 6']],
  [`${odcsHead}slaProperties: [{property: freshnes, value: 1}]`, ['error unknown-value 6']],
  ['hello: world', ['error not-a-contract 1']],
  [odcsHead.replace('v3.1.0', 'v4.0.0'), ['error unknown-value 1']],
])('document %#', (text, problems) => {
  expect(problemsOf(text)).toEqual(problems);
});

test('the document survives JSON with its meaning, version 1.10 included', () => {
  const text = odcs(['{name: a, logicalType: string, enum: [1.10, True]}']).replace('1.0.0', '1.10');
  const stored = JSON.parse(JSON.stringify(parse(text).origin.document));
  const contract = contractFromDocument(stored, { location: 'registry' });
  expect([contract.version, contract.tables[0].columns[0].allowedValues]).toEqual(['1.10', ['1.10', 'True']]);
});
