// Infers one table's columns and rules.

import type { Measure } from '../checks/measure.ts';
import { allColumns } from '../contract/columns.ts';
import type { Table } from '../contract/model.ts';
import type { Rule } from '../contract/rules.ts';
import { draftRule, draftTable } from '../convert/draft.ts';
import { filtered } from '../sql/probes.ts';
import type { Dataset, Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { Disproved, proveOnAllRows } from './excerpt.ts';
import { columnExpectations } from './expectations/columns.ts';
import { type Expectation, expectation, under } from './expectations/expectation.ts';
import { freshness, repeatedRows, volume } from './expectations/table.ts';
import { Variation } from './expectations/variation.ts';
import { compositeKeys, type KeyGuess, singleKeys } from './keys.ts';
import { countsOf, fieldsOf } from './measures.ts';
import type { Strictness } from './options.ts';
import { personalDataIn } from './personal-data.ts';
import { isCalendar, isNumber, type Profile, withFields, withNested } from './profile.ts';
import { newProfile, Profiler, type ProfilerContext } from './profiler.ts';
import { promisedColumn, requireWhatIsFull } from './promises.ts';
import { takeSample } from './sample.ts';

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
  /** What the comment beside each rule says. */
  evidence: Map<Rule, string>;
  /** Keys that the data has, and that nothing shows to be meant. */
  naturalKey?: string[] | undefined;
  /** Set where the table has no key. `columns` is unset when they are all compared. */
  repeats?: { columns: string[] | undefined; surplus: number } | undefined;
}

export interface TableOptions
  extends Pick<ProfilerContext, 'dateFormat' | 'allowsFormats' | 'decimalSeparator' | 'onNullMarkers'> {
  strictness: Strictness;
  /** The catalog gives the primary key, so none is guessed. */
  hasDeclaredKey?: boolean | undefined;
  /** Set when the dataset is only an excerpt. Opens all rows, to be read as declared. */
  openWhole?: ((table: Table, decimalSeparator: string | undefined) => Promise<Dataset>) | undefined;
}

async function profileColumns(
  blank: Table,
  dataset: Dataset,
  wholeRows: string | undefined,
  source: Source,
  options: TableOptions,
): Promise<Pick<InferredTable, 'profiles' | 'decimalSeparator'>> {
  const { shape, dialect, driver } = dataset;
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
  const profiler = new Profiler({
    ...options,
    dialect,
    driver,
    readAs,
    hasCatalog: shape.catalog !== undefined,
    isExcerpt: options.openWhole !== undefined,
    countsLabels: options.strictness === 'strict',
  });
  await profiler.profile(profiles);
  await takeSample(profiles.flatMap(withFields), profiles[0]?.figures?.rows ?? 0, dataset);
  for (const profile of profiles.flatMap(withNested)) profile.personal = personalDataIn(profile);
  return { profiles, decimalSeparator: profiler.numbers.declared ? profiler.numbers.decimal : undefined };
}

type CountRepeats = (keys: string[][], counting: 'repeatedValues' | 'surplusRows') => Promise<number[]>;

const namesOf = (profiles: Profile[]): string[] => profiles.map(({ name }) => name);

/** Single columns are tried first, then combinations, and then whole rows. */
async function findKeys(inferred: InferredTable, countRepeats: CountRepeats): Promise<void> {
  const { table, profiles } = inferred;
  const proved = async (guesses: KeyGuess[]): Promise<KeyGuess[]> => {
    if (guesses.length === 0) return [];
    const repeats = await countRepeats(
      guesses.map(({ columns }) => namesOf(columns)),
      'repeatedValues',
    );
    return guesses.filter((_, index) => repeats[index] === 0);
  };
  const singles = await proved(singleKeys(profiles, table.name));
  const keys = singles.length > 0 ? singles : (await proved(compositeKeys(profiles))).slice(0, 1);
  const [primary = [], ...others] = keys.flatMap(({ columns, isMeant }) => (isMeant ? [namesOf(columns)] : []));
  table.primaryKey = primary;
  for (const column of table.columns) column.unique = others.flat().includes(column.name) || undefined;
  if (keys[0] && primary.length === 0) inferred.naturalKey = namesOf(keys[0].columns);
  if (keys.length > 0) return;

  const isComparable = (profile: Profile): boolean =>
    isNumber(profile) || isCalendar(profile) || ['text', 'boolean', 'time'].includes(profile.reading.value.type.family);
  const compared = namesOf(profiles.filter(isComparable));
  if (compared.length === 0) return;
  const [surplus = 0] = await countRepeats([compared], 'surplusRows');
  inferred.repeats = { columns: compared.length < profiles.length ? compared : undefined, surplus };
}

/** Profiles a table that declares nothing yet, and gives it its guarantees. */
export async function inferTable(
  blank: Table,
  dataset: Dataset,
  source: Source,
  options: TableOptions,
): Promise<InferredTable> {
  const { shape, location, driver } = dataset;
  if (shape.columns.length === 0)
    throw new TrothError('data-empty', 'The data has no columns', { place: { file: location } });
  const wholeRows = dataset.relation.ragged && `NOT (${dataset.relation.ragged})`;
  if (wholeRows && options.openWhole) throw new Disproved();
  const { profiles, decimalSeparator } = await profileColumns(blank, dataset, wholeRows, source, options);
  const columns = profiles.map((profile) => promisedColumn(profile, options.strictness));
  const table = draftTable(blank.name, { ...blank, columns, rules: [] });
  const { rows = [] } = wholeRows
    ? await driver.query(`SELECT count(*) FROM ${dataset.relation.from} WHERE NOT ${wholeRows}`)
    : {};
  const raggedRows = Number(rows[0]?.[0] ?? 0);
  const inferred: InferredTable = {
    table,
    dataset,
    profiles,
    rowCount: 0,
    raggedRows,
    decimalSeparator,
    evidence: new Map(),
  };

  const whole = await options.openWhole?.(table, decimalSeparator);
  let isProved = !whole;
  const count = (measures: Measure[]): Promise<number[]> => {
    const counting =
      whole && !isProved
        ? proveOnAllRows(whole, table, profiles, measures)
        : countsOf(whole ?? dataset, measures, { filter: wholeRows });
    isProved = true;
    return counting;
  };
  const countRepeats: CountRepeats = (keys, counting) =>
    count(
      keys.map((names) => ({
        kind: 'duplicates',
        fields: whole ? fieldsOf(whole, names, table) : fieldsOf(dataset, names),
        counting,
      })),
    );
  if (!options.hasDeclaredKey) await findKeys(inferred, countRepeats);
  await count([]);
  // The excerpt may have had none of a key's nulls.
  if (profiles.some(({ name, figures }) => table.primaryKey.includes(name) && figures?.filled !== figures?.rows))
    throw new Disproved();

  inferred.rowCount = profiles[0]?.figures?.rows ?? 0;
  requireWhatIsFull(table, profiles, options.strictness);
  return inferred;
}

/** For a format that has no warnings. */
export function addVolumeGuarantee({ table, rowCount }: InferredTable): void {
  const threshold = { operator: 'between', value: Math.floor(rowCount / 2), upper: rowCount * 2 } as const;
  if (rowCount > 0) table.rules.push(draftRule({ kind: 'rowCount', threshold }));
}

/** Call it once the guarantees are complete, since they are not repeated. */
export function addExpectations(inferred: InferredTable, strictness: Strictness, now: Date): void {
  const { table, profiles, rowCount, naturalKey, repeats, dataset, evidence } = inferred;
  table.warnsOfExtraColumns = true;
  if (rowCount === 0) return;
  const sampled = profiles.flatMap(withFields);
  const variation = new Variation(sampled, strictness);
  const columns = allColumns(table.columns);
  const referring = table.rules.flatMap((rule) => (rule.kind === 'foreignKey' ? rule.columns.flat() : []));
  const found: Expectation[] = profiles.flatMap(withNested).flatMap((profile, index) => {
    const column = columns[index]?.column;
    const isKey =
      !profile.parent && [String(table.primaryKey), String(naturalKey), ...referring].includes(profile.name);
    return column ? columnExpectations(profile, column, isKey || !!column.unique, variation) : [];
  });
  found.push(volume(rowCount, dataset.shape.catalog !== undefined, variation), ...freshness(profiles, variation, now));
  if (naturalKey) {
    const rule = { kind: 'duplicateValues', columns: naturalKey, counting: 'repeatedValues' } as const;
    found.push(
      expectation(
        { ...rule, ...under(0.02 * variation.margin) },
        'a natural key: chance cannot explain that none repeats',
      ),
    );
  }
  if (repeats) found.push(...repeatedRows(repeats.columns, repeats.surplus, rowCount, variation));
  table.rules.push(
    draftRule({ kind: 'rowCount', threshold: { operator: '>', value: 0 } }),
    ...found.map(({ rule }) => rule),
  );
  for (const each of found) evidence.set(each.rule, each.evidence);
}
