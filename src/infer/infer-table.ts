// Infers one table's columns and rules.

import type { Column, Table } from '../contract/model.ts';
import { draftRule, draftTable } from '../convert/draft.ts';
import { filtered } from '../sql/probes.ts';
import type { Dataset, Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { keysByDesign, mayBeKey } from './keys.ts';
import { areDistinct } from './measures.ts';
import type { Profile } from './profile.ts';
import { newProfile, Profiler, type ProfilerContext } from './profiler.ts';
import { promisedColumn } from './promises.ts';

export interface InferredTable {
  table: Table;
  dataset: Dataset;
  /** In the order of the table's columns. */
  profiles: Profile[];
  rowCount: number;
  raggedRows: number;
  /** In a database. */
  schema?: string | undefined;
  /** Set when numbers are not written the plain way. */
  decimalSeparator: string | undefined;
}

export type TableOptions = Pick<ProfilerContext, 'dateFormat' | 'allowsFormats' | 'decimalSeparator' | 'onNullMarkers'>;

/** Profiles every row of a table that declares nothing yet. */
export async function inferTable(
  blank: Table,
  dataset: Dataset,
  source: Source,
  options: TableOptions,
): Promise<InferredTable> {
  const { shape, location, dialect, driver } = dataset;
  if (shape.columns.length === 0)
    throw new TrothError('data-empty', 'The data has no columns', { place: { file: location } });
  const wholeRows = dataset.relation.ragged && `NOT (${dataset.relation.ragged})`;
  const relation = wholeRows ? filtered(dataset.relation, wholeRows) : dataset.relation;
  const profiles = shape.columns.map((stored) => {
    const raw = relation.value(stored);
    const from = `${relation.from} AS ${relation.name}`;
    return newProfile(
      { name: stored.name, path: [stored.name], stored, from, raw },
      stored.readByValue && !raw.written,
    );
  });
  const readAs: ProfilerContext['readAs'] = async (column) => {
    const reopened = await source.open({ ...blank, columns: [column] });
    const [stored] = reopened.shape.columns.filter(({ name }) => name === column.name);
    return reopened.relation.value(
      stored ?? { name: column.name, type: { family: 'null', name: 'null', written: '' } },
    );
  };
  const profiler = new Profiler({ ...options, dialect, driver, readAs, hasCatalog: shape.catalog !== undefined });
  await profiler.profile(profiles);
  const candidates = profiles.filter(mayBeKey);
  const distinct = await areDistinct(
    dataset,
    candidates.map(({ name }) => [name]),
    wholeRows,
  );
  for (const [index, profile] of candidates.entries()) profile.isDistinct = distinct[index];

  const rowCount = profiles[0]?.figures?.rows ?? 0;
  const [key, ...alsoUnique] = keysByDesign(profiles, blank.name);
  const columns = profiles.map(
    (profile): Column => ({ ...promisedColumn(profile), unique: alsoUnique.includes(profile) || undefined }),
  );
  const volume = draftRule({
    kind: 'rowCount',
    threshold: { operator: 'between', value: Math.floor(rowCount / 2), upper: rowCount * 2 },
  });
  const { rows = [] } = wholeRows
    ? await driver.query(`SELECT count(*) FROM ${dataset.relation.from} WHERE NOT ${wholeRows}`)
    : {};
  return {
    table: draftTable(blank.name, {
      ...blank,
      columns,
      primaryKey: key ? [key.name] : [],
      rules: rowCount > 0 ? [volume] : [],
    }),
    dataset,
    profiles,
    rowCount,
    raggedRows: Number(rows[0]?.[0] ?? 0),
    decimalSeparator: profiler.numbers.declared ? profiler.numbers.decimal : undefined,
  };
}
