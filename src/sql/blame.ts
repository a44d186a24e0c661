// Which rows broke a check, as a condition on each row.

import type { Measure } from '../checks/measure.ts';
import { TrothError } from '../support/errors.ts';
import { passesThroughArray } from './field-sql.ts';
import { keysOf, orphanTest } from './key-queries.ts';
import type { Probe, Target } from './probes.ts';
import { probeFor } from './scoped-probes.ts';
import type { MeasureOptions } from './source.ts';

/**
 * True for the rows that are to blame, in a relation that has the column `troth_position`. Unset for a measure of the
 * whole table, such as its row count.
 */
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

/** The same for a database's rows, which have no position. It may hold a window, and so belongs in a select list. */
export async function blameInPlace(
  measure: Measure | undefined,
  target: Target,
  options: MeasureOptions,
): Promise<string | undefined> {
  if (!measure) return '1 = 1';
  const { relation, dialect } = target;
  const outer = await probeFor(measure, target, options);
  const { probe, isKept } = (outer.form === 'statement' && outer.offenders) || { probe: outer, isKept: '1 = 1' };
  if (probe.form === 'rows') return probe.condition;
  if (probe.form !== 'orphans' && probe.form !== 'duplicates') return undefined;
  if (probe.fields.some(passesThroughArray))
    throw new TrothError('not-supported', 'In a database, the rows that break a key inside an array cannot be listed');
  if (probe.form === 'orphans') return `${isKept} AND ${orphanTest(probe, relation, dialect).condition}`;
  const { values, hasKey } = keysOf(probe, relation, dialect);
  const peers = `count(CASE WHEN ${isKept} THEN 1 END) OVER (PARTITION BY ${values.map(({ sql }) => sql).join(', ')})`;
  return `${isKept} AND ${hasKey} AND ${peers} > 1`;
}
