// Compares a run on the scan with one on plain SQL.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { DuckDbDriver } from '../../src/sql/duckdb/driver.ts';
import { checkPath, problems } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { randomTable } from './random-tables.ts';

/** Data that cannot be read is one error or many, by when that was found. */
function outcome({ checks, datasets }) {
  if (!Number.isInteger(datasets[0]?.rowCount)) return 'unreadable';
  const verdicts = checks.map(({ key, result, observed, diagnostics, failedSamples, sampleLocations }) => [
    key,
    { result, observed, value: diagnostics?.value, failedSamples, sampleLocations },
  ]);
  return { rows: datasets[0].rowCount, ...Object.fromEntries(verdicts) };
}

/** Checks that the scan changes no verdict, count, sample or place. `wholeReads` are its statements on the data's own files. */
export async function checkBothWays(
  path: string,
  properties: object[],
  { scan = {}, quarantines = false, label = '', ...extras } = {},
) {
  const check = async (tuning) => {
    const quarantine = quarantines ? join(folderWith(), 'out') : undefined;
    const run = await checkPath(path, properties, { ...extras, quarantine, scan: tuning });
    const written =
      quarantine && existsSync(quarantine)
        ? readdirSync(quarantine, { recursive: true, encoding: 'utf8' }).filter((name) => /\.\w+$/.test(name))
        : [];
    return { run, files: written.sort().map((name) => readFileSync(join(quarantine, name), 'base64')) };
  };
  const query = vi.spyOn(DuckDbDriver.prototype, 'query');
  const scanned = await check(scan);
  const statements = query.mock.calls.map(([sql]) => sql);
  query.mockRestore();
  const plain = await check({ prefilter: false });
  expect(outcome(scanned.run), label).toEqual(outcome(plain.run));
  expect(scanned.files, label).toEqual(plain.files);
  return {
    run: scanned.run,
    problems: problems(scanned.run),
    statements,
    wholeReads: statements.filter((sql) => sql.includes(path)),
  };
}

/** Gives the share of the tables on which SQL judged an excerpt, which shows that the prefilter was at work. */
export async function compareRandomTables(firstSeed: number, count: number, isDamaged = false) {
  const database = new DuckDb();
  let verified = 0;
  try {
    for (let seed = firstSeed; seed < firstSeed + count; seed++) {
      const { folder, properties, extras, tuning } = await randomTable(seed, database, isDamaged);
      const { statements } = await checkBothWays(folder, properties, {
        ...extras,
        scan: tuning,
        quarantines: seed % 10 === 4,
        label: `seed ${seed}`,
      });
      if (statements.some((sql) => sql.includes('troth_place'))) verified++;
    }
  } finally {
    database.close();
  }
  return verified / count;
}
