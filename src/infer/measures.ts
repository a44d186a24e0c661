// What must hold on all rows is tried by a run's own measures, which are exact and know the fast ways.

import type { Measure } from '../checks/measure.ts';
import { type Field, Fields } from '../checks/shape.ts';
import type { Table } from '../contract/model.ts';
import { draftTable } from '../convert/draft.ts';
import type { Dataset } from '../sql/source.ts';

/** `table` is what the dataset was opened with. */
export function fieldsOf(dataset: Dataset, names: string[], table: Table = draftTable('')): Field[] {
  const fields = new Fields(table, dataset.shape);
  return names.flatMap((name) => fields.find([name]) ?? []);
}

export interface Counting {
  filter?: string | undefined;
  /** The table that foreign keys point at. */
  parent?: Dataset | undefined;
}

export async function countsOf(
  dataset: Dataset,
  measures: Measure[],
  { filter, parent = dataset }: Counting = {},
): Promise<number[]> {
  if (measures.length === 0) return [];
  const { readings } = await dataset.measure(
    measures.map((measure) => ({ measure, tolerant: true, wantsSamples: () => false })),
    { filter, lookUp: ({ columns }) => ({ dataset: parent, fields: fieldsOf(parent, columns.flat()) }) },
  );
  return readings.slice(0, measures.length).map((reading) => {
    if ('error' in reading) throw reading.error;
    return Number(reading.value);
  });
}

export async function isDistinct(dataset: Dataset, names: string[]): Promise<boolean> {
  const [repeats] = await countsOf(dataset, [
    { kind: 'duplicates', fields: fieldsOf(dataset, names), counting: 'repeatedValues' },
  ]);
  return repeats === 0;
}

export async function hasNoOrphans(
  child: Dataset,
  names: string[],
  parent: Dataset,
  targets: string[],
): Promise<boolean> {
  const target = { table: parent.location, columns: targets.map((name) => [name]) };
  const [orphans] = await countsOf(child, [{ kind: 'orphans', fields: fieldsOf(child, names), target }], { parent });
  return orphans === 0;
}
