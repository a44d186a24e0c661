// Fetches the sample rows of failed checks.

import type { Sample } from '../checks/measure.ts';
import type { Field, StoredColumn } from '../checks/shape.ts';
import { type Column, isSensitive, storedName } from '../contract/model.ts';
import { isNumeric } from '../contract/physical-type.ts';
import { numberOrText } from '../support/decimal.ts';
import { comparable } from './condition-sql.ts';
import type { Cell } from './connection.ts';
import type { Relation, Value } from './dialect.ts';
import { keyName, type orphanTest } from './key-queries.ts';
import type { Target } from './probes.ts';
import { groupByKeys } from './standard-dialect.ts';

export const sampleSize = 5;
/** Beside an orphaned key in a sample: how many rows hold it. */
export const orphanCount = 'orphan_count';
const mostKeyColumns = 4;
const longestValue = 500;

export interface Shown {
  name: string;
  value: Value;
}

const declaredAs = (stored: StoredColumn, { fields, table }: Target): Column | undefined =>
  table.columns.find(({ name }) => fields.find([name])?.stored === stored);

export function mayShow({ stored, column }: Field, target: Target): boolean {
  const owner = declaredAs(stored, target);
  return !isSensitive(column) && !(owner && isSensitive(owner));
}

/** The columns that tell a sample's row from the others. */
export function keyFields({ table, fields }: Target): Field[] {
  const keyNames = [...table.primaryKey, ...table.columns.filter((column) => column.unique).map(({ name }) => name)];
  return keyNames
    .slice(0, Math.max(mostKeyColumns, table.primaryKey.length))
    .flatMap((name) => fields.find([name]) ?? []);
}

/** The table's key and the offending columns, less any that are sensitive. */
export function shownColumns(offending: Field[], target: Target): Shown[] {
  const { relation } = target;
  const keys = keyFields(target);
  const byColumn = new Map(
    [...keys, ...offending].filter((field) => mayShow(field, target)).map((field) => [field.stored, field]),
  );
  return [...byColumn].map(([stored, { steps, label }]) => ({
    name: steps.length > 0 ? storedName(declaredAs(stored, target) ?? { name: stored.name, tags: [] }) : label,
    value: relation.value(stored),
  }));
}

/** Mistyped values, and numbers with more digits than a double holds, are shown as written. */
export function shownText({ value }: Shown, { dialect }: Target): string {
  if (value.written?.json && ['object', 'array', 'map'].includes(value.type.family)) return value.written.text;
  const text = dialect.toText({ ...value, sql: value.withNaN ?? value.sql });
  if (!value.written) return text;
  const written = value.written.text;
  // A typed read keeps no text, so there the value is all that can be shown.
  const held = value.type.family === 'float' ? `CASE WHEN length(${written}) > 15 THEN NULL ELSE ${text} END` : text;
  return `coalesce(${held}, ${written})`;
}

export function decodeCell(cell: Cell, { type }: Value): unknown {
  if (cell === null) return null;
  if (isNumeric(type)) return numberOrText(cell);
  if (type.family === 'boolean' && /^(true|false)$/.test(cell)) return cell === 'true';
  return cell.length > longestValue ? `${cell.slice(0, longestValue)}…` : cell;
}

/** Each row holds a cell for each of `shown`, and then its position if the relation has them. */
export async function toSamples(rows: Cell[][], shown: Shown[], { positions }: Relation): Promise<Sample[]> {
  const locations = await positions?.locate(rows.map((row) => Number(row.at(-1))));
  return rows.map((row, index) => ({
    values: Object.fromEntries(shown.map(({ name, value }, column) => [name, decodeCell(row[column] ?? null, value)])),
    location: locations?.[index],
  }));
}

/** `from` must be made of `relation.positions.from` where there is one. */
export async function sampleRows(
  from: string,
  condition: string,
  shown: Shown[],
  target: Target,
  untrusted = false,
): Promise<Sample[]> {
  const { dialect, driver, relation } = target;
  const columns = [
    ...shown.map((column) => shownText(column, target)),
    ...(relation.positions ? [relation.positions.column] : []),
  ];
  if (columns.length === 0) return [];
  // A list of values may become a join, whose rows come in no order.
  const order = relation.positions && /\bIN \(/i.test(condition) ? `\nORDER BY m${columns.length - 1}` : '';
  const query = dialect.limit(
    `SELECT ${columns.map((sql, index) => `${sql} AS m${index}`).join(', ')} FROM ${from} WHERE ${condition}${order}`,
    sampleSize,
  );
  return toSamples((await driver.query(query, { untrusted })).rows, shown, relation);
}

/** The columns of a `repeatedKeysQuery` that may be shown. */
export function shownKeys(fields: Field[], keys: Value[], target: Target, countName = 'duplicate_count'): Shown[] {
  return [
    ...fields.flatMap((field, index) => {
      const type = keys[index]?.type;
      return type && mayShow(field, target) ? [{ name: field.label, value: { sql: keyName(index), type } }] : [];
    }),
    {
      name: countName,
      value: { sql: 'troth_rows', type: { family: 'integer', name: 'bigint', written: 'bigint' } },
    },
  ];
}

/** `repeated` is a `repeatedKeysQuery`, with `troth_position` where the relation has positions. */
export async function sampleRepeatedKeys(
  repeated: string,
  fields: Field[],
  keys: Value[],
  target: Target,
): Promise<Sample[]> {
  const { dialect, driver, relation } = target;
  const shown = shownKeys(fields, keys, target);
  const columns = [
    ...shown.map((column) => shownText(column, target)),
    ...(relation.positions ? ['troth_position'] : []),
  ];
  const order = `troth_rows DESC, ${keys.map((_, index) => keyName(index)).join(', ')}`;
  const query = `SELECT ${columns.join(', ')} FROM ${repeated} AS troth_repeated ORDER BY ${order}`;
  return toSamples((await driver.query(dialect.limit(query, sampleSize))).rows, shown, relation);
}

/** The most frequent keys that the other table lacks, each with its count and its first row's place. */
export async function sampleOrphans(
  fields: Field[],
  { from, condition, values }: ReturnType<typeof orphanTest>,
  target: Target,
): Promise<Sample[]> {
  const { dialect, driver, relation } = target;
  // Numbers that round to one double are different keys.
  const keys = values.map((value) =>
    value.digits && isNumeric(value.type)
      ? { sql: shownText({ name: '', value }, target), type: value.type }
      : comparable(value, dialect),
  );
  const shown = shownKeys(fields, keys, target, orphanCount);
  const names = keys.map((_, index) => keyName(index));
  const grouping = groupByKeys(
    keys.map(({ sql }) => sql),
    dialect,
  );
  const first = relation.positions ? [`min(${relation.positions.column}) AS troth_position`] : [];
  const grouped = [...keys.map(({ sql }, index) => `${sql} AS ${names[index]}`), 'count(*) AS troth_rows', ...first];
  const columns = [...shown.map((column) => shownText(column, target)), ...first.map(() => 'troth_position')];
  const query = `SELECT ${columns.map((sql, index) => `${sql} AS m${index}`).join(', ')}
    FROM (SELECT ${grouped.join(', ')} FROM ${from} WHERE ${condition} ${grouping}) AS troth_orphans
    ORDER BY troth_rows DESC, ${names.join(', ')}`;
  return toSamples((await driver.query(dialect.limit(query, sampleSize))).rows, shown, relation);
}
