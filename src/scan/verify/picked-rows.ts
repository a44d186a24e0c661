// SQL's verdict on rows that are read again once the whole table is known: those that share a hash, and the extremes.
import type { Cell } from '../../sql/connection.ts';
import type { Job } from '../../sql/job.ts';
import { duplicateCountQuery, keysOf, repeatedKeysQuery } from '../../sql/key-queries.ts';
import { querySamples } from '../../sql/measure.ts';
import type { ProbeOf } from '../../sql/probes.ts';
import { type KeyStore, mostRepeats } from '../keys/key-store.ts';
import type { ExtremePlan, KeyPlan } from '../plan/prefilter-plan.ts';
import { rowsPerTask } from '../prefilter/task.ts';
import { isOneOf, relationOn, type Verifying } from './counts.ts';

/** Takes the reading of the plan's key `index`, whose owners are tasks' ids. It is left alone where only a full count will do. */
export async function verifyKey(job: Job, index: number, store: KeyStore<number>, verifying: Verifying): Promise<void> {
  const { scan, target } = verifying;
  const unread = scan.tasks.flatMap(({ id, unreadKeys }) =>
    (unreadKeys[index] as number[]).map((row) => id * rowsPerTask + row),
  );
  const repeats = unread.length <= mostRepeats ? await store.findRepeats() : undefined;
  if (!repeats) return;
  if (repeats.length + unread.length === 0) {
    job.reading = { value: 0 };
    return;
  }
  const { columns } = scan.plan.keys[index] as KeyPlan;
  scan.table.driver.database.start().catch(() => {});
  const picked = await scan.pick([...unread, ...repeats.map(({ owner, row }) => owner * rowsPerTask + row)], columns);
  if (!picked) return;
  const probe = job.probe as ProbeOf<'duplicates'>;
  const relation = relationOn(picked, columns, verifying);
  const keys = keysOf(probe, relation, target.dialect);
  // Most keys that the prefilter cannot read are mistyped, and so are no keys. Any other might equal one that it hashed.
  const unhashed =
    unread.length > 0
      ? `(SELECT count(*) FROM ${keys.from} WHERE ${keys.hasKey} AND troth_position ${isOneOf(unread)})`
      : '0';
  const { rows } = await target.driver.query(
    `SELECT (${duplicateCountQuery(probe, `(${repeatedKeysQuery(keys)})`)}), ${unhashed}`,
  );
  const [value = null, missed] = rows[0] ?? [];
  if (Number(missed) > 0) return;
  job.reading = { value };
  job.sample = () => querySamples(probe, { ...target, relation });
}

/** The value of the plan's extreme `index` by file, or as that of file 0. Unset if the files have changed. */
export async function verifyExtreme(
  job: Job,
  index: number,
  verifying: Verifying,
): Promise<Map<number, Cell> | undefined> {
  const { scan, target, byFile } = verifying;
  const { column } = scan.plan.extremes[index] as ExtremePlan;
  const best = new Map<number, { value: number; position: number }>();
  for (const { id, extremes, places } of scan.tasks) {
    const { value, row } = extremes[index] as { value: number; row: number };
    const file = byFile ? (places[0]?.file as number) : 0;
    if (value > (best.get(file)?.value ?? Number.NEGATIVE_INFINITY))
      best.set(file, { value, position: id * rowsPerTask + row });
  }
  const picked = await scan.pick(
    [...best.values()].map(({ position }) => position),
    [column],
  );
  if (!picked) return undefined;
  // A value that was not read is among the candidates.
  const sources = [picked, ...(scan.doubts.has(column) ? [scan.candidates] : [])].filter(
    ({ rowCount }) => rowCount > 0,
  );
  if (sources.length === 0) return new Map();
  const from = sources.map((excerpt) => `FROM ${relationOn(excerpt, [column], verifying).from}`).join(' UNION ALL ');
  const { rows } = await target.driver.query(
    `SELECT ${byFile ? 'troth_file' : '0'}, ${(job.probe as ProbeOf<'aggregate'>).sql} FROM (${from}) AS ${target.relation.name} GROUP BY 1`,
  );
  return new Map(rows.map(([file, value = null]) => [Number(file), value]));
}
