import { expect, test } from 'vitest';
import { judge } from '../../src/checks/judge.ts';

test('a row count and its expected range are whole numbers, with every digit', () => {
  const now = new Date('2026-05-20T00:00:00Z');
  const history = Array.from({ length: 12 }, (_, day) => ({
    at: new Date(Date.UTC(2026, 4, day + 8)),
    value: 2000 + 7 * (day % 5),
  }));
  const planned = {
    head: { type: 'anomaly', name: 'The row count is usual' },
    measure: { kind: 'rowCount' },
    expectation: { kind: 'usual', subject: 'The row count', asPercent: false },
  };
  const { reason } = judge(planned, { value: 12_345_678 }, { rowCount: 12_345_678, now, history });
  expect(reason).toMatch(/^The row count is 12345678; its history suggests \d{4} to \d{4}$/);
});
