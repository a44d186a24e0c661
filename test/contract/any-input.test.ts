import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffContracts } from '../../src/contract/diff/diff-contracts.ts';
import { readContractDocument } from '../../src/contract/read-contract.ts';
import { akadHead, dcsHead, odcs, parse } from './kit.ts';

const samples = [
  odcs(
    [
      '{name: a, logicalType: number, primaryKey: true, logicalTypeOptions: {minimum: 0, exclusiveMaximum: 9, multipleOf: 2, format: f32}, relationships: [{to: t.b}], customProperties: [{property: scale, value: 2}]}',
      '{name: b, logicalType: array, items: {properties: [{name: c, enum: [{value: x}]}]}, quality: [{rule: validValues, validValues: [x]}, {metric: invalidValues, arguments: {pattern: x}, mustBeBetween: [0, 1], unit: rows, severity: info}]}',
      '{name: m, logicalType: map, map: {key: {logicalType: string}, value: {required: true}}}',
    ],
    'quality: [{type: sql, query: q, mustBe: 0}, {type: custom, engine: troth, implementation: {statistic: min, column: a, mustBe: 1}}]',
    `servers: [{server: s, type: local, path: p, format: csv}]
team: {name: T, members: [{username: u, role: owner}]}
support: [{channel: c, url: "mailto:a@example.org"}]
slaProperties: [{property: latency, value: 1, unit: d, element: t.a}, {property: av, value: 99}]
customProperties: [{property: notifications, value: {webhook: {url: u}}}, {property: consumers, value: [{team: F}]}]`,
  ),
  `${akadHead}schema: {columns: [{name: a, type: float, nullable: false, allowed_values: [x]}]}
freshness: {max_age_hours: 1}
volume: {min_rows: 1}
quality: [{column: a, min_value: 0}]
consumers: [{team: F, email: e}]
business_rules: [{name: r, expression: a > 0}]`,
  `${dcsHead}servers: {s: {type: local}}
models: {m: {primaryKey: [a], config: {localTable: n}, fields: {a: {$ref: '#/definitions/d', references: m.a}, b: {type: map, keys: {type: text}}}}}
definitions: {d: {type: text, enum: [x], fields: {e: {minimum: 1}}}}
servicelevels: {retention: {period: P1Y, timestampField: m.a}, availability: {percentage: 99%}}`,
];

const pathsOf = (value, path = []) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsOf(value[key], [...path, key])])
    : [];

test.each([0, 1, 2])('any value at any place in sample %i gives problems or a contract, never a crash', (index) => {
  const original = parse(samples[index]);
  const values = [undefined, null, '', 'x', 'constructor', -1.5, true, [], [null], [[]], {}, { x: {} }];
  let loaded = 0;
  const edit = fc.tuple(
    fc.constantFrom(...pathsOf(original.origin.document)),
    fc.constantFrom(...values),
    fc.boolean(),
  );
  fc.assert(
    fc.property(edit, ([path, value, hasOwnSchema]) => {
      const document = structuredClone(original.origin.document);
      path.slice(0, -1).reduce((holder, key) => holder[key], document)[path.at(-1)] = value;
      const { contract, problems } = readContractDocument(document, {
        location: 'c',
        customSchema: hasOwnSchema ? () => [] : undefined,
      });
      if (!contract) return void expect(problems.length).toBeGreaterThan(0);
      loaded++;
      expect(diffContracts(contract, contract)).toEqual([]);
      diffContracts(original, contract);
    }),
    { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 700) },
  );
  expect(loaded).toBeGreaterThan(50);
});
