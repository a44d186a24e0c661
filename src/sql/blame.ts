// Which rows broke a check, as a condition on a relation that has the column `troth_position`.

import type { Measure } from '../checks/measure.ts';
import { passesThroughArray } from './field-sql.ts';
import { keysOf, orphanTest } from './key-queries.ts';
import type { Probe, Target } from './probes.ts';
import { probeFor } from './scoped-probes.ts';
import type { MeasureOptions } from './source.ts';

/** True for the rows that are to blame. Unset for a measure of the whole table, such as its row count. */
export async function blameSql(
  measure: Measure | undefined,
  target: Target,
  options: MeasureOptions,
): Promise<string | undefined> {
  return measure ? blameFor(await probeFor(measure, target, options), target) : 'TRUE';
}

function blameFor(probe: Probe, { relation, dialect }: Pick<Target, 'relation' | 'dialect'>): string | undefined {
  if (probe.form === 'statement' && probe.offenders) {
    return blameFor(probe.offenders.probe, { relation: probe.offenders.relation, dialect });
  }
  if (probe.form === 'rows') return probe.condition;
  const among = (query: string): string => `troth_position IN (${query})`;
  if (probe.form === 'orphans') {
    const { from, condition } = orphanTest(probe, relation, dialect);
    return among(`SELECT troth_position FROM ${from} WHERE ${condition}`);
  }
  if (probe.form !== 'duplicates') return undefined;
  const { from, values, hasKey } = keysOf(probe, relation, dialect);
  const window = `PARTITION BY ${values.map(({ sql }) => sql).join(', ')}`;
  // Nothing says which of two rows with one key is right, so under `unique` both are to blame.
  const isSurplus = probe.counting === 'surplusRows' && !probe.fields.some(passesThroughArray);
  const rank = isSurplus ? `row_number() OVER (${window} ORDER BY troth_position)` : `count(*) OVER (${window})`;
  const ranked = `SELECT troth_position, ${rank} AS troth_rank FROM ${from} WHERE ${hasKey}`;
  return among(`SELECT troth_position FROM (${ranked}) AS troth_ranked WHERE troth_rank > 1`);
}
