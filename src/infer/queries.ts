import { isNumeric, isTemporal } from '../contract/physical-type.ts';
import { comparable } from '../sql/condition-sql.ts';
import type { Cell } from '../sql/connection.ts';
import type { Dialect, Driver } from '../sql/dialect.ts';
import { functionName } from '../sql/standard-dialect.ts';
import { inBatches } from '../support/collections.ts';
import { type Figures, inferLimits, type Profile, sampleTexts } from './profile.ts';

/** The statements of a profile. Each takes columns that have the same `from`. */

export interface Engine {
  dialect: Dialect;
  driver: Driver;
}

const sampleCells = 200_000;
const mostSampleRows = 4000;
const longestSampled = inferLimits.sampledLength;
/** A column adds at most this many expressions to a scan. */
const expressionsPerColumn = 8;

/** Undefined where a sample would tell nothing. */
function sampleSql({ raw, typing }: Profile, dialect: Dialect): string | undefined {
  const { text, json } = raw.written ?? {};
  if (typing === 'json')
    return `CASE WHEN starts_with(${json}, '"') THEN '"' ELSE '' END || left(${text}, ${longestSampled})`;
  if (typing === 'text') return `left(${text}, ${longestSampled})`;
  if (raw.type.family === 'binary' || (typing === 'stored' && !['text', 'integer'].includes(raw.type.family)))
    return undefined;
  return `${functionName('substr', dialect)}(${dialect.toText(raw)}, 1, ${longestSampled})`;
}

export async function takeSamples(profiles: Profile[], { dialect, driver }: Engine, isExcerpt: boolean): Promise<void> {
  const sampled = profiles.filter((profile) => sampleSql(profile, dialect));
  const rowCount = Math.max(
    50,
    Math.min(isExcerpt ? mostSampleRows / 10 : mostSampleRows, Math.floor(sampleCells / sampled.length)),
  );
  for (const batch of inBatches(sampled, dialect.selectWidth)) {
    const cells = batch.map((profile, index) => `${sampleSql(profile, dialect)} AS troth_${index}`);
    const { rows } = await driver.query(dialect.limit(`SELECT ${cells.join(', ')} FROM ${batch[0]?.from}`, rowCount));
    for (const [index, profile] of batch.entries()) profile.sample = rows.flatMap((row) => row[index] ?? []);
  }
}

/** How often each value is in the sample, if the column may be a small set of labels. */
export function sampleCounts(profile: Profile): Map<string, number> | undefined {
  if (profile.reading.declared.logicalType !== 'string') return undefined;
  const counts = new Map<string, number>();
  for (const value of sampleTexts(profile)) {
    counts.set(value, (counts.get(value) ?? 0) + 1);
    if (counts.size > inferLimits.allowedValues || value.length > 40 || value.includes('\0')) return undefined;
  }
  return counts;
}

export interface Scanned {
  figures: Figures;
  /** A value that does not fit the reading, in the form of the sample. */
  counterexample: string | undefined;
  /** Every value is among those of the sample. */
  isCovered: boolean;
}

type Aggregates = Partial<Record<keyof Figures | 'counterexample' | 'novel', string>>;

const isParsed = ({ typing }: Profile): boolean => typing === 'text' || typing === 'json';

function aggregatesOf(profile: Profile, dialect: Dialect, project: (sql: string) => string): Aggregates {
  const { value, misfit, places, proof } = profile.reading;
  const { written, type } = value;
  const isNested = type.family === 'object' || type.family === 'array';
  const own = project(isNested && written ? `CASE WHEN NOT ${written.missing} THEN 1 END` : value.sql);
  const extreme = (which: string): string => dialect.toText({ sql: `${which}(${own})`, type });
  const placesColumn = places && project(places);
  // Text is parsed anew by each statement, so its values are checked in this one.
  const known = isParsed(profile) ? sampleCounts(profile) : undefined;
  const misfitting = (read: string): string => `CASE WHEN ${misfit?.(read)} THEN ${sampleSql(profile, dialect)} END`;
  return {
    filled: `count(${own})`,
    ...((isNumeric(type) || isTemporal(type)) && { lowest: extreme('min'), highest: extreme('max') }),
    ...(places && { fewestPlaces: `min(${placesColumn})`, mostPlaces: `max(${placesColumn})` }),
    ...(misfit && {
      counterexample: `min(${isParsed(profile) && !isNested ? misfitting(own) : project(misfitting(value.sql))})`,
    }),
    ...(proof && { isProved: dialect.countIf(project(proof)) }),
    ...(known?.size && {
      novel: dialect.countIf(`${own} NOT IN (${[...known.keys()].map(dialect.quoteText).join(', ')})`),
    }),
  };
}

/** Reads every row once, however many columns there are, up to the width of a statement. */
export async function scan(profiles: Profile[], { dialect, driver }: Engine): Promise<Map<Profile, Scanned>> {
  const results = new Map<Profile, Scanned>();
  for (const batch of inBatches(profiles, Math.floor(dialect.selectWidth / expressionsPerColumn))) {
    const projected: string[] = [];
    const project = (sql: string): string => {
      projected.push(`${sql} AS troth_cell${projected.length}`);
      return `troth_cell${projected.length - 1}`;
    };
    const aggregates = batch.map((profile) => Object.entries(aggregatesOf(profile, dialect, project)));
    if (batch.some(isParsed)) projected.push('*');
    const list = ['count(*)', ...aggregates.flat().map(([, sql]) => sql)].map(
      (sql, index) => `${sql} AS troth_figure${index}`,
    );
    const { rows } = await driver.query(
      `SELECT ${list.join(', ')} FROM (SELECT ${projected.join(', ')} FROM ${batch[0]?.from}) AS troth_values`,
    );
    const [rowCount, ...cells] = rows[0] ?? [];
    let next = 0;
    for (const [index, profile] of batch.entries()) {
      const read: Record<string, Cell | undefined> = Object.fromEntries(
        (aggregates[index] ?? []).map(([key]) => [key, cells[next++]]),
      );
      const count = (key: string): number | undefined => (key in read ? Number(read[key]) : undefined);
      const figures: Figures = {
        rows: Number(rowCount),
        filled: Number(read.filled),
        lowest: read.lowest ?? undefined,
        highest: read.highest ?? undefined,
        fewestPlaces: count('fewestPlaces'),
        mostPlaces: count('mostPlaces'),
        isProved: count('isProved') !== 0,
      };
      results.set(profile, {
        figures,
        counterexample: read.counterexample ?? undefined,
        isCovered: count('novel') === 0,
      });
    }
  }
  return results;
}

/** Undefined when there are more values than a contract should list. */
export async function countValues(
  { reading: { value }, from }: Profile,
  { dialect, driver }: Engine,
): Promise<Map<string, number> | undefined> {
  const values = `SELECT ${comparable(value, dialect).sql} AS troth_value, ${dialect.toText(value)} AS troth_text FROM ${from} WHERE ${value.sql} IS NOT NULL`;
  const grouped = `SELECT min(troth_text), count(*) FROM (${values}) AS troth_values GROUP BY troth_value`;
  const { rows } = await driver.query(dialect.limit(grouped, inferLimits.allowedValues + 1));
  return rows.length > inferLimits.allowedValues
    ? undefined
    : new Map(rows.map(([text, count]) => [text ?? '', Number(count)]));
}

/** The keys of JSON objects, in their usual order. Undefined when they are so many that they must be data. */
export async function jsonKeys({ raw, from }: Profile, { driver }: Engine): Promise<string[] | undefined> {
  const { rows } = await driver.query(
    `SELECT key FROM (SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place
       FROM (SELECT DISTINCT json_keys(${raw.written?.json}) AS keys FROM ${from}))
     GROUP BY key ORDER BY max(place), key LIMIT ${inferLimits.fieldsInObject + 1}`,
  );
  const keys = rows.map(([key]) => key ?? '');
  const areData =
    keys.length > inferLimits.fieldsInObject || (keys.length > 0 && keys.every((key) => /^\d|\d{4}/.test(key)));
  return areData ? undefined : keys;
}
