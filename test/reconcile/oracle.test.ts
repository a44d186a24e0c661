// Reconciles random tables in every pair of formats, and counts the same differences by brute force.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { ownRule } from '../engines/test-engine.ts';
import { column, contractOf, parquetOf } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

/** Each value with the ways that a text file may write it. No two values are equal. */
const values = {
  id: { logical: 'integer', stored: 'BIGINT', spellings: [['1', '1.0'], ['-70'], ['65', '065'], ['4193345']] },
  code: { logical: 'string', stored: 'VARCHAR', spellings: [['a'], ['A'], [''], ['a|1|b'], ['é😀'], ['null']] },
  rate: {
    logical: 'number',
    stored: 'DOUBLE',
    spellings: [['0', '-0.0'], ['1', '1.00'], ['0.3', '3e-1'], ['0.30000000000000004'], ['1000000'], ['1e21', '1E+21']],
  },
  seen: {
    logical: 'timestamp',
    stored: 'TIMESTAMP_NS',
    spellings: [
      ['2026-01-31 09:30:00', '2026-01-31T10:30:00.000+01:00'],
      ['2026-01-31 09:30:00.1789'],
      ['2026-01-31 09:30:00.100000789', '2026-01-31T09:30:00.100000789Z'],
    ],
  },
};
const columns = Object.entries(values);
/** A row is the place of each of its values, or -1 for null. */
type Row = number[];
const anyRow = fc.tuple(...columns.map(([, { spellings }]) => fc.integer({ min: -1, max: spellings.length - 1 })));
const cellsOf = (row: Row, turn = 0) =>
  columns.map(([, { spellings }], at) => {
    const ways = spellings[row[at] ?? -1];
    return ways?.[turn % ways.length] ?? null;
  });

const writers = {
  async parquet(path: string, rows: Row[]) {
    const select = (row: Row) =>
      `SELECT ${cellsOf(row).map((cell, at) => `${cell === null ? 'NULL' : quoteText(cell)}::${columns[at]?.[1].stored} AS ${columns[at]?.[0]}`)}`;
    await parquetOf([...rows.map(select), `${select([])} WHERE FALSE`].join(' UNION ALL '), path);
    return { type: 'local', format: 'parquet', path };
  },
  async csv(path: string, rows: Row[]) {
    const line = (row: Row, turn: number) => cellsOf(row, turn).map((cell) => (cell === '' ? '""' : (cell ?? '')));
    writeFileSync(path, [Object.keys(values), ...rows.map(line), ''].join('\n'));
    return { type: 'local', format: 'csv', path };
  },
  async sqlite(path: string, rows: Row[]) {
    const database = new Database(path);
    database.exec('PRAGMA synchronous = OFF; CREATE TABLE t (id INTEGER, code TEXT, rate REAL, seen TEXT)');
    for (const [turn, row] of rows.entries())
      database.prepare('INSERT INTO t VALUES (?, ?, ?, ?)').run(cellsOf(row, turn));
    database.close();
    return { type: 'sqlite', database: path };
  },
};

/** An empty CSV cell is null, quoted or not, and a row of them is skipped. */
const asRead = (rows: Row[], format: string) =>
  format === 'csv'
    ? rows.map((row) => (row[1] === 2 ? row.with(1, -1) : row)).filter((row) => Math.max(...row) >= 0)
    : rows;

function bruteForce(ours: Row[], theirs: Row[], key: number[]) {
  const take = (rows: Row[], isIt: (row: Row) => boolean) => rows.some(isIt) && rows.splice(rows.findIndex(isIt), 1);
  const missing = [...theirs];
  const unequal = ours.filter((row) => !take(missing, (other) => other.join() === row.join()));
  const extra = unequal.filter(
    (row) => key.length === 0 || !take(missing, (other) => key.every((at) => other[at] === row[at])),
  );
  return { missing_rows: missing.length, extra_rows: extra.length, changed_rows: unequal.length - extra.length };
}

test('the differences are those that brute force finds', async () => {
  const rows = (maxLength: number) => fc.array(anyRow, { maxLength });
  const format = fc.constantFrom(...(Object.keys(writers) as (keyof typeof writers)[]));
  const keys = [[], [0], [1], [3, 2]];
  const scenario = fc.tuple(rows(10), rows(3), rows(3), format, format, fc.constantFrom(12, 500_000));
  await fc.assert(
    fc.asyncProperty(scenario, async ([shared, ourOwn, theirOwn, ourFormat, theirFormat, cellsPerPage]) => {
      const folder = folderWith();
      // Near misses: a shared row with one cell from another row.
      const nearly = theirOwn.map((row, at) => (shared[at] ?? row).with(at + 1, row[at + 1] ?? -1));
      const [ours, theirs] = [
        [...shared, ...ourOwn],
        [...nearly, ...shared.slice(1).reverse()],
      ];
      const servers = [
        { server: 'here', ...(await writers[ourFormat](join(folder, `here.${ourFormat}`), ours)) },
        { server: 'there', ...(await writers[theirFormat](join(folder, `there.${theirFormat}`), theirs)) },
      ];
      const quality = keys.map((key, index) =>
        ownRule(`k${index}`, { reconcile: 'there', ...(key.length > 0 && { key: key.map((at) => columns[at]?.[0]) }) }),
      );
      quality.push(ownRule('orphans', { column: 'rate', references: 't.rate', server: 'there' }));
      const properties = columns.map(([name, { logical }]) => column(name, logical));
      const contract = contractOf([{ name: 't', properties, quality }], {}, { servers });
      const run = await runContract(contract, { settings: new Settings(), reconcile: { cellsPerPage } });
      const orphans = ours.filter((row) => row[2] !== -1 && !theirs.some((other) => other[2] === row[2]));
      expect(
        run.checks
          .filter(({ qualityId }) => qualityId)
          .map((check) => (check.result === 'error' ? check.reason : check.diagnostics)),
      ).toMatchObject([
        ...keys.map((key) => bruteForce(asRead(ours, ourFormat), asRead(theirs, theirFormat), key)),
        { value: orphans.length },
      ]);
    }),
    { seed: Number(process.env.SEED ?? 22), numRuns: Number(process.env.RUNS ?? 8), endOnFailure: true },
  );
});
