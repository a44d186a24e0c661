// Rules with modifiers, and measures of a distribution, each with the value that it must give on every engine.

import { expect } from 'vitest';
import { runOn, type TestEngine } from './test-engine.ts';

export const salesColumns = {
  id: 'integer',
  store: 'looseText',
  day: 'date',
  amount: 'decimal',
  total: 'integer',
  maker: 'integer',
};

export const salesRows = [
  ['1', 'a', '1969-12-30', '1.10', '10', '1'],
  ['2', 'a', '1969-12-31', '2.20', '30', '9'],
  ['3', 'a', '1970-01-02', null, '20', '1'],
  ['4', 'A', '1969-12-30', '4.00', '5', '9'],
  ['5', 'A', '1969-12-30', '4.00', '4', null],
  ['6', null, '1970-01-01', '100.00', null, '9'],
].map((cells) => Object.fromEntries(Object.keys(salesColumns).map((name, index) => [name, cells[index]])));

const none = { mustBe: 0 };
const amount = (statistic, more = {}) => ({ column: 'amount', statistic, ...more });
const between = (value) => ({ mustBeBetween: [value - 1e-6, value + 1e-6] });
const early = 'id <= 3';

/** The implementation, and then the result with what was observed. */
export const salesRules = [
  [amount('sum', { mustBe: 111.3 }), 'passed'],
  [amount('sum', { where: 'id > 99', ...none }), 'passed'],
  [amount('median', between(4)), 'passed'],
  [amount('percentile', { percentile: 90, ...between(61.6) }), 'passed'],
  [amount('percentile', { percentile: 100, where: early, ...between(2.2) }), 'passed'],
  [amount('stddev', { where: 'id <= 2', ...between(0.7778174593) }), 'passed'],
  [amount('mean', { where: early, ...between(1.65) }), 'passed'],
  [amount('max', { where: 'id = 3', mustBeLessThan: 9 }), 'failed null'],
  [amount('max', { where: 'id > 99', mustBeLessThan: 9 }), 'passed'],
  [{ column: 'store', statistic: 'distinctCount', mustBe: 3 }, 'failed 2'],
  [{ metric: 'rowCount', where: 'amount > 2', ...none }, 'failed 4'],
  [
    { metric: 'nullValues', column: 'amount', where: early, unit: 'percent', mustBeLessThan: 20 },
    'failed 33.3333 % (1 row)',
  ],
  [{ metric: 'duplicateValues', column: 'maker', where: early, ...none }, 'failed 1 value'],
  [{ metric: 'surplusRows', column: 'maker', where: 'id > 1', ...none }, 'failed 2 rows'],
  [{ expression: 'total >= 10', where: 'id < 6', mustBeLessThan: 2 }, 'failed 2 rows'],
  [{ expression: 'total.sum() < 10', where: early }, 'failed total.sum() is 60'],
  [{ expression: 'total.sum() < 10' }, 'failed total.sum() is 69'],
  [{ column: 'maker', references: 'makers.id', unit: 'percent', mustBeLessThan: 15 }, 'failed 50 % (3 rows)'],
  [{ column: 'maker', references: 'makers.id', where: early }, 'failed 1 row'],
  [{ column: 'store', share: ['a'], mustBeGreaterThan: 60 }, 'failed 50 % (3 rows)'],
  [{ column: 'amount', outside: [2.2, 4] }, 'failed 2 rows'],
  [
    { column: 'day', outside: ['1969-12-31', '1970-01-01'], unit: 'percent', mustBeLessThan: 5 },
    'failed 66.6667 % (4 rows)',
  ],
  [{ column: 'store', varies: true }, 'passed'],
  [{ column: 'store', varies: true, where: early }, 'failed one value'],
  [{ column: 'day', varies: true, where: 'id = 1' }, 'passed'],
  [{ column: 'total', increasesWith: 'day' }, 'failed 1 row'],
  [{ column: 'day', gaps: 'day', where: early }, 'failed 1'],
  [{ column: 'day', gaps: 'week' }, 'passed'],
  [{ column: 'day', gaps: 'month' }, 'passed'],
  [{ column: 'store', drift: { a: 3, A: 2 }, mustBe: 0 }, 'passed'],
  [{ column: 'amount', drift: [0.5, 0.5], bins: [4], where: early }, 'failed 4.6 (4 and up: 0 %, not 50 %)'],
  [
    { metric: 'rowCount', groupBy: 'store', mustBeGreaterThan: 2 },
    'failed 2 of 3 groups fail (store null: 1; store A: 2)',
  ],
  [
    { column: 'day', gaps: 'day', groupBy: ['store'], where: 'id < 6' },
    'failed 2 of 2 groups fail (store A: 3; store a: 1)',
  ],
  [
    { column: 'total', increasesWith: 'id', groupBy: ['store'] },
    'failed 2 of 3 groups fail (store A: 1 row; store a: 1 row)',
  ],
  [
    { metric: 'duplicateValues', column: 'day', groupBy: ['store'], ...none },
    'failed 1 of 3 groups fails (store A: 1 value)',
  ],
  [
    { predicate: 'amount > 2', groupBy: ['store', 'maker'], unit: 'percent', mustBeLessThan: 99 },
    'failed 1 of 5 groups fails (store a, maker 1: 100 % (2 rows))',
  ],
  [amount('median', { groupBy: ['store'], where: 'id < 6', mustBeBetween: [1.6, 4] }), 'passed'],
  [
    amount('median', { groupBy: ['store'], where: 'id < 6', mustBeGreaterThan: 1.7 }),
    /^failed 1 of 2 groups fails \(store a: 1\.6(5|49)/,
  ],
];

export const salesSchema = [
  {
    name: 'sales',
    properties: [
      ...['id', 'total', 'maker'].map((name) => ({ name, logicalType: 'integer' })),
      { name: 'store', logicalType: 'string' },
      { name: 'day', logicalType: 'date' },
      { name: 'amount', logicalType: 'number', logicalTypeOptions: { precision: 12, scale: 2 } },
    ],
    quality: salesRules.map(([implementation], index) => ({
      id: `r${index}`,
      type: 'custom',
      engine: 'troth',
      implementation,
    })),
  },
  { name: 'makers', properties: [{ name: 'id', logicalType: 'integer' }] },
];

/** The first run finds the buckets, and the second counts them in its scan. */
export async function expectPastDrift(engine: TestEngine) {
  const quality = ['store', 'amount'].map((column) => ({
    type: 'custom',
    engine: 'troth',
    implementation: { column, drift: 'history', where: 'id < 6' },
  }));
  const recordedBy = async (earlier) => {
    const history = async (key) => (earlier ? [{ at: new Date(0), value: 0, distribution: earlier[key] }] : []);
    const { checks } = await runOn(engine, [{ ...salesSchema[0], quality }], { history });
    const own = checks.filter(({ category }) => category === 'quality');
    return Object.fromEntries(own.map(({ key, diagnostics, reason }) => [key, diagnostics.distribution ?? reason]));
  };
  const first = await recordedBy(undefined);
  const [store, { edges, counts }] = Object.values(await recordedBy(first));
  expect(store).toMatchObject({ total: 5, categories: ['a', 'A'], counts: [3, 2] });
  expect(store).toEqual(Object.values(first)[0]);
  expect(edges.length).toBeGreaterThan(5);
  expect(counts).toEqual(edges.map((edge) => [1.1, 2.2, 4, 4].filter((value) => value >= edge).length));
}

/** The rules that gave something else, with what they gave. */
export function salesMisses({ checks }) {
  return salesRules.flatMap(([implementation, wanted], index) => {
    const { result, observed, reason } = checks.find(({ qualityId }) => qualityId === `r${index}`) ?? checks[0];
    const detail = result === 'error' ? reason : observed;
    const found = result === 'passed' ? result : `${result} ${detail}`;
    return (wanted instanceof RegExp ? wanted.test(found) : found === wanted) ? [] : [{ implementation, found }];
  });
}
