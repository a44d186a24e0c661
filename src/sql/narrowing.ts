/** Keeps each statement on a wide table to a few of its columns, since the engine's memory grows with their number. */

import type { Sample } from '../checks/measure.ts';
import type { StoredColumn } from '../checks/shape.ts';
import { present } from '../support/present.ts';
import type { Narrowing } from './dialect.ts';
import type { Probe, ProbeOf, Target } from './probes.ts';
import { keyFields, sampleSize, shownColumns, shownText, toSamples } from './samples.ts';

const columnsAtOnce = 100;

const narrowingOf = ({ relation: { narrowing, from } }: Target): Narrowing | undefined =>
  narrowing?.of === from ? narrowing : undefined;

const isWide = (target: Target): boolean => (narrowingOf(target)?.columnCount ?? 0) > columnsAtOnce;

/** Unset for a contract's own SQL, which may read any column. */
function columnsOf(probe: Probe): StoredColumn[] | undefined {
  if (probe.form === 'statement' || ('untrusted' in probe && probe.untrusted)) return undefined;
  return probe.fields.map(({ stored }) => stored);
}

/** The table with the columns that these probes read and, for samples, its key. */
export function narrowedFor(probes: Probe[], target: Target, withKey = false): Target {
  const [narrowing, read] = [narrowingOf(target), probes.map(columnsOf)];
  if (!narrowing || read.includes(undefined)) return target;
  const key = withKey ? keyFields(target).map(({ stored }) => stored) : [];
  const columns = [...key, ...read.flatMap((some) => some ?? [])];
  return { ...target, relation: { ...target.relation, ...narrowing.to(columns) } };
}

/** Probes that may share a scan. There is always one batch, even with none. */
export function columnBatches<Some extends Probe>(probes: Some[], target: Target): Some[][] {
  if (!isWide(target)) return [probes];
  const unbounded = probes.filter((probe) => !columnsOf(probe));
  const batches: Some[][] = [[]];
  let seen = new Set<StoredColumn>();
  for (const probe of probes) {
    const columns = columnsOf(probe);
    if (!columns) continue;
    if (seen.size >= columnsAtOnce && columns.some((column) => !seen.has(column))) {
      batches.push([]);
      seen = new Set();
    }
    for (const column of columns) seen.add(column);
    batches.at(-1)?.push(probe);
  }
  return unbounded.length > 0 ? [...batches, unbounded] : batches;
}

async function sampleTogether(probes: ProbeOf<'rows'>[], whole: Target): Promise<Sample[][]> {
  const target = narrowedFor(probes, whole, true);
  const { relation, driver } = target;
  const { from, column } = present(relation.positions);
  const shown = probes.map(({ fields }) => shownColumns(fields, target));
  const firstRows = probes.map(({ condition }, index) => {
    const cells = [...present(shown[index]).map((each) => shownText(each, target)), `CAST(${column} AS VARCHAR)`];
    return `min_by([${cells.join(', ')}], CASE WHEN ${condition} THEN ${column} END, ${sampleSize})`;
  });
  const [found = []] = (await driver.query(`SELECT ${firstRows.join(', ')} FROM ${from} AS ${relation.name}`)).rows;
  return Promise.all(shown.map((own, index) => toSamples(JSON.parse(found[index] ?? '[]'), own, relation)));
}

/** Even opening a wide file is slow, so there the probes of a batch share one statement for their samples. */
export function sharedSamplers(probes: Probe[], target: Target): Map<Probe, () => Promise<Sample[]>> {
  const samplers = new Map<Probe, () => Promise<Sample[]>>();
  const shared = probes.filter((probe): probe is ProbeOf<'rows'> => probe.form === 'rows' && !probe.untrusted);
  for (const batch of isWide(target) ? columnBatches(shared, target) : []) {
    let samples: Promise<Sample[][]> | undefined;
    for (const [index, probe] of batch.entries()) {
      samplers.set(probe, async () => {
        samples ??= sampleTogether(batch, target);
        return present((await samples)[index]);
      });
    }
  }
  return samplers;
}
