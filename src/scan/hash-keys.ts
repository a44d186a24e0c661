import type { DuckDBDataChunk } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';
import type { DuckDbDriver } from '../sql/duckdb/driver.ts';
import { type Keys, keysOf } from '../sql/key-queries.ts';
import type { Job } from '../sql/measure.ts';
import type { ProbeOf, Target } from '../sql/probes.ts';
import { unlessFaulty } from '../sql/shared-scan.ts';
import { RepeatedHashes, wordsOf } from './repeated-hashes.ts';
import { defaultHashBudget, isLarge, type Scanned } from './scanned.ts';
import { compareExactly } from './suspect-keys.ts';

/** With more repeats than this, narrowing the exact count down to them saves little. */
const mostRepeats = 200_000;

/** A result that is held whole, with its copies. */
const heldBytesPerRow = 24;

/** A stream costs three times as much as a result that is held whole, so it is kept for what does not fit. */
async function collectHashes(
  hash: string,
  keys: Keys,
  driver: DuckDbDriver,
  budgetBytes: number,
): Promise<RepeatedHashes> {
  const hashes = new RepeatedHashes(driver.database.scratch, budgetBytes);
  const take = ({ chunk, rowCount }: DuckDBDataChunk): void =>
    hashes.add(wordsOf(duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, 0), rowCount * 8)));
  const sql = `SELECT ${hash} FROM ${keys.from} WHERE ${keys.hasKey}`;
  const { rows } = await driver.query(`SELECT count(*) FROM ${keys.from}`);
  if (Number(rows[0]?.[0]) * heldBytesPerRow > budgetBytes) await driver.stream(sql, take);
  else {
    await driver.execute(sql, {}, async (connection) => {
      const result = await connection.run(sql);
      for (let index = 0; index < result.chunkCount; index++) take(result.getChunk(index));
      result.closeSync();
    });
  }
  return hashes;
}

/**
 * Counts duplicates without grouping every key. Keys whose hashes differ are different, so only the few rows that
 * share a hash are compared exactly. Leaves the job alone when there are too many of those.
 */
export async function countDuplicatesByHash(
  job: Job,
  probe: ProbeOf<'duplicates'>,
  target: Target,
  driver: DuckDbDriver,
  budgetBytes: number,
): Promise<void> {
  const { relation, dialect } = target;
  const keys = keysOf(probe, relation, dialect);
  const hash = `hash(${keys.values.map(({ sql }) => sql).join(', ')})`;
  const repeats = (await collectHashes(hash, keys, driver, budgetBytes)).find(mostRepeats);
  if (!repeats) return;
  if (repeats.length === 0) {
    job.reading = { value: 0 };
    return;
  }

  const shared = driver.database.newName('hashes');
  await driver.execute('', {}, async (connection) => {
    await connection.run(`CREATE TABLE ${shared} (hash UBIGINT)`);
    const appender = await connection.createAppender(shared);
    for (const repeat of repeats) {
      appender.appendUBigInt(repeat);
      appender.endRow();
    }
    appender.closeSync();
  });
  const located = keysOf(probe, relation, dialect, relation.positions?.from);
  const suspects = { ...located, hasKey: `${located.hasKey} AND ${hash} IN (SELECT hash FROM ${shared})` };
  await compareExactly(job, probe, suspects, target, driver);
}

export async function hashKeys(jobs: Job[], target: Target, scanned: Scanned): Promise<void> {
  const { switches, driver } = scanned;
  if (!(switches.hashKeys ?? isLarge(scanned))) return;
  for (const job of jobs) {
    if (job.probe?.form !== 'duplicates' || job.reading || job.repeatsOften) continue;
    await unlessFaulty(countDuplicatesByHash(job, job.probe, target, driver, switches.hashBudget ?? defaultHashBudget));
  }
}
