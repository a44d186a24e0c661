import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { ColumnChunk } from '../../formats/parquet/column-chunk.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import type { Job } from '../../sql/measure.ts';
import type { Target } from '../../sql/probes.ts';
import { packagePath } from '../../support/package.ts';
import type { Passing } from '../passing.ts';
import type { Scanned } from '../scanned.ts';
import { type LateColumns, type RowJob, Screen } from '../screen.ts';
import { judgeSuspects } from '../suspect-keys.ts';
import { countsNullKeys } from '../text-keys.ts';
import { rowsAt } from './rows-at.ts';
import type { DoubtedRow, Sifted, SiftRequest } from './sift/sift.ts';

/** A text column, and the jobs that its pages can help with. */
export interface PagedColumn {
  column: AssembledColumn;
  chunks: ColumnChunk[];
  rowJobs: RowJob[];
  passing: Passing[];
  /** They count its duplicates. */
  keyJobs: Job[];
}

/** Unset where the pages are no help. What is wrong with them is then for DuckDB to report. */
async function siftOnThread(request: SiftRequest, signal: AbortSignal | undefined): Promise<Sifted | undefined> {
  let worker: Worker | undefined;
  try {
    worker = new Worker(packagePath('dist', 'sift-worker.cjs'), { workerData: request, execArgv: [], env: {} });
    return (await once(worker, 'message', { signal }))[0];
  } catch {
    signal?.throwIfAborted();
    return undefined;
  } finally {
    // After an abort, nothing else listens for an error that is already on its way.
    void worker?.on('error', () => {}).terminate();
  }
}

/** A relation of `troth_position`, `troth_weight`, and the text as `column`. */
async function storeDoubted(rows: DoubtedRow[], column: string, driver: DuckDbDriver): Promise<string> {
  const table = driver.database.newName('doubted');
  await driver.execute('', {}, async (connection) => {
    await connection.run(`CREATE TABLE ${table} (troth_position BIGINT, troth_weight BIGINT, ${column} VARCHAR)`);
    const appender = await connection.createAppender(table);
    for (const { position, weight, text } of rows) {
      appender.appendBigInt(BigInt(position));
      appender.appendBigInt(BigInt(weight));
      if (text === null) appender.appendNull();
      else appender.appendVarchar(text);
      appender.endRow();
    }
    appender.closeSync();
  });
  return table;
}

/** Takes the readings of the column's jobs, or of as many as it can. */
export async function measureByPages(paged: PagedColumn, scanned: Scanned, target: Target): Promise<void> {
  const { column, chunks, passing, rowJobs, keyJobs } = paged;
  const { driver } = scanned;
  const keys = keyJobs.length > 0 ? { nullIsKey: countsNullKeys(keyJobs) } : undefined;
  const sifted = await siftOnThread({ chunks, passing, keys }, driver.database.signal);
  if (!sifted) return;
  const fetch = (positions: number[]): Promise<string> => rowsAt(positions, scanned, target);
  const screen = new Screen(rowJobs, target);
  if (sifted.doubted.length === 0) screen.pass();
  else {
    const [name] = column.sqlNames;
    const late: LateColumns = { omits: ({ sql }) => sql !== name, rowsAt: fetch };
    await screen.settle(await storeDoubted(sifted.doubted, name, driver), target.relation, {
      weight: 'troth_weight',
      late,
    });
  }
  if (keys) await judgeSuspects({ column, jobs: keyJobs, positions: sifted.suspects }, fetch, target, driver);
}
