import { describe, expect, test } from 'vitest';
import { diffContracts } from '../../src/contract/diff/diff-contracts.ts';
import { adviseVersion } from '../../src/contract/diff/versions.ts';
import { akadHead, dcsHead, odcs, odcsHead, parse } from './kit.ts';

const diff = (old: string, next: string) =>
  diffContracts(parse(old), parse(next)).map(({ severity, path }) => `${severity === 'BREAKING' ? 'B' : 'N'} ${path}`);

/** Going from `strict` to `loose` breaks this path, and going back does not. */
function expectLoosening(strict: string, loose: string, path: string) {
  expect(diff(strict, loose)).toEqual([`B ${path}`]);
  expect(diff(loose, strict)).toEqual([`N ${path}`]);
}

describe('between Akad contracts', () => {
  const column = (terms: string) => `schema: {columns: [{name: a, type: string, ${terms}}]}`;
  const quality = (terms: string) => `quality: [{column: a, ${terms}}]`;
  test.each([
    [column(''), 'schema: {columns: []}', 'schema.columns.a'],
    [column('nullable: false'), column('nullable: true'), 'schema.columns.a.nullable'],
    [column('allowed_values: [x]'), column('allowed_values: [y, x]'), 'schema.columns.a.allowed_values'],
    [column('allowed_values: [x]'), column(''), 'schema.columns.a.allowed_values'],
    ['volume: {min_rows: 2}', 'volume: {min_rows: 1}', 'volume.min_rows'],
    ['volume: {min_rows: 0}', '', 'volume.min_rows'],
    ['volume: {max_rows: 2}', '', 'volume.max_rows'],
    ['freshness: {max_age_hours: 1}', 'freshness: {max_age_hours: 1.5, check_column: b}', 'freshness.max_age_hours'],
    [quality('max_null_percentage: 0'), quality('max_null_percentage: 0.1'), 'quality.a.max_null_percentage'],
    [
      quality('min_value: 0, max_duplicate_percentage: 0'),
      quality('min_value: 0'),
      'quality.a.max_duplicate_percentage',
    ],
    [quality('min_value: 0'), quality('min_value: -1'), 'quality.a.min_value'],
    [quality('max_value: 0'), quality('max_value: 1'), 'quality.a.max_value'],
    [quality('min_value: 0, max_value: 1'), '', 'quality.a'],
    ['business_rules: [{name: r, expression: a > 0}]', '', 'business_rules.r'],
    ['schema: {columns: [], enforce_no_extra_columns: true}', '', 'schema.enforce_no_extra_columns'],
  ])('%s to %s', (strict, loose, path) => expectLoosening(akadHead + strict, akadHead + loose, path));

  test.each([
    [
      'schema: {columns: [{name: a, type: float}]}',
      'schema: {columns: [{name: a, type: decimal}]}',
      'schema.columns.a.type',
    ],
    [
      'business_rules: [{name: r, expression: a > 0}]',
      'business_rules: [{name: r, expression: a > 1}]',
      'business_rules.r',
    ],
    [column('allowed_values: [x]'), column('allowed_values: [y]'), 'schema.columns.a.allowed_values'],
  ])('%s and %s break both ways', (one, other, path) => {
    expect([...diff(akadHead + one, akadHead + other), ...diff(akadHead + other, akadHead + one)]).toEqual([
      `B ${path}`,
      `B ${path}`,
    ]);
  });

  test('metadata, on_breach, check_column and the order of values are not compared', () => {
    const old = `${akadHead}${column('allowed_values: [x, y]')}\nfreshness: {max_age_hours: 1, check_column: a}`;
    const next = `${old.replace('name: c', 'name: d').replace('x, y', 'y, x').replace('column: a', 'column: b')}\non_breach: fail`;
    expect(diff(old, next)).toEqual([]);
  });
});

describe('between ODCS contracts', () => {
  const a = (terms: string) => odcs([`{name: a, ${terms}}`, '{name: b, required: true}']);
  const options = (type: string, terms: string) => a(`logicalType: ${type}, logicalTypeOptions: {${terms}}`);
  const rule = (terms: string) => a(`quality: [{${terms}}]`);
  const level = (terms: string) => odcs(['{name: a}'], '', `slaProperties: [{${terms}}]`);
  test.each([
    [options('number', 'exclusiveMinimum: 0'), options('number', 'minimum: 0.0'), 'schema.columns.a.minimum'],
    [
      options('integer', 'maximum: 9007199254740992'),
      options('integer', 'maximum: 9007199254740993'),
      'schema.columns.a.maximum',
    ],
    [options('date', 'minimum: 2026-01-02'), options('date', 'minimum: 2026-01-01'), 'schema.columns.a.minimum'],
    [options('number', 'multipleOf: 0.3'), options('number', 'multipleOf: 0.1'), 'schema.columns.a.multiple_of'],
    [options('integer', 'format: i32'), options('integer', 'format: i64'), 'schema.columns.a.format'],
    [options('string', 'pattern: x'), options('string', ''), 'schema.columns.a.pattern'],
    [options('array', 'maxItems: 1'), options('array', 'maxItems: 2'), 'schema.columns.a.max_items'],
    [a('logicalType: string'), a(''), 'schema.columns.a.type'],
    [
      a('items: {properties: [{name: n, required: true}]}'),
      a('items: {properties: [{name: n}]}'),
      'schema.columns.a[].n.nullable',
    ],
    [a('properties: [{name: n, properties: [{name: m}]}]'), a(''), 'schema.columns.a.n'],
    [a('primaryKey: true'), a('required: true, unique: true'), 'schema.primary_key'],
    [a('relationships: [{to: t.b}]'), a(''), 'foreign_keys.a'],
    [
      rule('metric: nullValues, mustBe: 0'),
      rule('metric: nullValues, mustBe: 0, severity: warning'),
      'quality.a.max_null_count',
    ],
    [
      rule('id: q, type: sql, query: q, mustBeLessThan: 1'),
      rule('id: q, type: sql, query: q, mustBeLessThan: 2'),
      'business_rules.q',
    ],
    [
      rule('metric: invalidValues, arguments: {validValues: [x]}, mustBeLessThan: 5'),
      rule('metric: invalidValues, arguments: {validValues: [x, y]}, mustBeLessThan: 5'),
      'quality.a.max_invalid_count',
    ],
    [
      level('property: latency, value: 23, unit: h, element: a'),
      level('property: freshness, value: 1, element: a'),
      'freshness.max_age_hours',
    ],
    [level('property: availability, value: 99.9'), level('property: av, value: 99'), 'service_levels.availability'],
    [`${a('')}  - {name: u}`, a(''), 'tables.u'],
    [`${a('unique: true')}  - {name: u}`, `${a('')}  - {name: u}`, 'tables.t.schema.columns.a.unique'],
  ])('loosening %# breaks', (strict, loose, path) => expectLoosening(strict, loose, path));

  test.each([
    [options('string', 'pattern: x'), options('string', 'pattern: y')],
    [options('date', ''), options('date', 'format: dd/MM/yyyy')],
    [options('timestamp', ''), options('timestamp', 'defaultTimezone: Asia/Tokyo')],
    [options('integer', 'format: i32'), options('integer', 'format: u32')],
    [
      options('date', 'format: ddMMyyyy, minimum: "01022026"'),
      options('date', 'format: ddMMyyyy, minimum: "31012026"'),
    ],
    [a('physicalType: varchar(5)'), a('physicalType: varchar(9)')],
    [a(''), a('physicalName: stored')],
    [a('relationships: [{to: t.b}]'), a('relationships: [{to: u.b}]')],
    [rule('metric: nullValues, mustBeLessThan: 5'), rule('metric: nullValues, mustBeLessThan: 5, unit: percent')],
    [rule('id: q, type: sql, query: q1, mustBe: 0'), rule('id: q, type: sql, query: q2, mustBe: 0')],
    [a(''), a('').replace('name: t', 'name: u')],
  ])('change %# has no direction, so it breaks both ways', (one, other) => {
    for (const changes of [diff(one, other), diff(other, one)])
      expect(changes.some((line) => line.startsWith('B'))).toBe(true);
  });

  test('dropping a rule that another implies is not breaking', () => {
    expect(diff(a('required: true, quality: [{metric: nullValues, mustBeLessThan: 5}]'), a('required: true'))).toEqual([
      'N quality.a.max_null_count',
    ]);
  });
});

test('the same promises in three formats differ in nothing', () => {
  const akad = `${akadHead}schema:
  columns:
    - {name: id, type: integer, nullable: false}
    - {name: state, type: string, allowed_values: [A, B]}
    - {name: at, type: timestamp}
volume: {min_rows: 1, max_rows: 9}
freshness: {max_age_hours: 24, check_column: at}
quality:
  - {column: id, max_duplicate_percentage: 0, min_value: 1}
  - {column: state, max_null_percentage: 5}
business_rules: [{name: r, expression: id<99}]`;
  const nulls = 'quality: [{metric: nullValues, unit: percent, mustBeLessOrEqualTo: 5}]';
  const tableRules =
    'quality: [{metric: rowCount, mustBeBetween: [1, 9]}, {type: custom, engine: troth, implementation: (id < 99)}]';
  const native = odcs(
    [
      '{name: id, logicalType: integer, required: true, unique: true, logicalTypeOptions: {minimum: 1}}',
      `{name: state, logicalType: string, enum: [B, A], ${nulls}}`,
      '{name: at, logicalType: timestamp}',
    ],
    tableRules,
    'slaProperties: [{property: latency, value: 1, unit: d, element: t.at}]',
  );
  const dcs = `${dcsHead}models:
  t:
    fields:
      id: {type: integer, required: true, unique: true, minimum: 1}
      state: {type: string, enum: [A, B], ${nulls}}
      at: {type: timestamp}
    ${tableRules}
servicelevels: {freshness: {threshold: 24h, timestampField: t.at}}`;
  const all = [akad, native, dcs];
  expect(all.flatMap((old) => all.flatMap((next) => diff(old, next)))).toEqual([]);
});

test('a change names the consumers who depend on its column', () => {
  const consumers = `customProperties:
  - property: consumers
    value: [{team: A, dependsOn: [schema.columns.a]}, {team: AB, dependsOn: [schema.columns.ab]}, {team: All}]`;
  const old = odcs(['{name: a, quality: [{metric: nullValues, mustBe: 0}]}', '{name: ab}'], '', consumers);
  const affected = (next: string) => diffContracts(parse(old), parse(next)).map((change) => change.affected_consumers);
  expect(affected(odcs(['{name: a}', '{name: ab}', '{name: c}']))).toEqual([undefined, ['A', 'All']]);
  expect(affected(odcsHead)).toEqual([['A', 'AB', 'All']]);
});

test.each([
  ['1.2.3', '2.0.0', 'BREAKING', true, undefined],
  ['1.2.3', '1.3.0', 'BREAKING', false, '2.0.0'],
  ['1.9', '1.10', 'NON_BREAKING', true, undefined],
  ['2.0.0', '1.5.0', 'NON_BREAKING', false, '2.1.0'],
  ['spring', 'summer', 'BREAKING', false, undefined],
])('from %s to %s with a %s change', (from, to, severity, hasRequiredBump, suggestedVersion) => {
  const advice = adviseVersion(from, to, [{ severity }]);
  expect([advice.hasRequiredBump, advice.suggestedVersion]).toEqual([hasRequiredBump, suggestedVersion]);
});
