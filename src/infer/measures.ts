import type { Measure } from '../checks/measure.ts';
import { type Field, Fields } from '../checks/shape.ts';
import { draftTable } from '../convert/draft.ts';
import type { Dataset } from '../sql/source.ts';

/** Keys are tried by a run's own measures, which are exact and know the fast ways. */

function fieldsOf(dataset: Dataset, names: string[]): Field[] {
  const fields = new Fields(draftTable(''), dataset.shape);
  return names.flatMap((name) => fields.find([name]) ?? []);
}

async function areZero(dataset: Dataset, measures: Measure[], filter?: string, parent = dataset): Promise<boolean[]> {
  if (measures.length === 0) return [];
  const { readings } = await dataset.measure(
    measures.map((measure) => ({ measure, tolerant: true, wantsSamples: () => false })),
    { filter, lookUp: ({ columns }) => ({ dataset: parent, fields: fieldsOf(parent, columns.flat()) }) },
  );
  return readings.slice(0, measures.length).map((reading) => {
    if ('error' in reading) throw reading.error;
    return Number(reading.value) === 0;
  });
}

/** For each set of columns, whether no two rows agree on it. */
export function areDistinct(dataset: Dataset, keys: string[][], filter?: string): Promise<boolean[]> {
  const measures = keys.map(
    (names): Measure => ({ kind: 'duplicates', fields: fieldsOf(dataset, names), counting: 'repeatedValues' }),
  );
  return areZero(dataset, measures, filter);
}

export async function hasNoOrphans(
  child: Dataset,
  names: string[],
  parent: Dataset,
  targets: string[],
): Promise<boolean> {
  const target = { table: parent.location, columns: targets.map((name) => [name]) };
  const [holds = false] = await areZero(
    child,
    [{ kind: 'orphans', fields: fieldsOf(child, names), target }],
    undefined,
    parent,
  );
  return holds;
}
