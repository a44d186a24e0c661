import type { Field } from '../checks/shape.ts';
import { isNumeric, isTemporal, parsePhysicalType } from '../contract/physical-type.ts';
import { comparable } from './condition-sql.ts';
import type { Dialect, Positions, Relation, Value } from './dialect.ts';
import { isInNanoseconds, tieKey, withDigits } from './duckdb/digits.ts';
import { flatten } from './field-sql.ts';
import type { ProbeOf } from './probes.ts';
import { groupByKeys } from './standard-dialect.ts';

/** The queries that compare rows with one another, and so cannot share the table's scan. */

export const keyName = (index: number): string => `troth_key${index}`;

export interface Keys {
  from: string;
  /** In the form that is compared: one for each field, and then the digits that any of those round away. */
  values: Value[];
  /** Which rows have a key at all. */
  hasKey: string;
  /** The GROUP BY of a query that selects the values first. */
  grouping: string;
}

export function keysOf(
  { fields, counting }: ProbeOf<'duplicates'>,
  relation: Relation,
  dialect: Dialect,
  source = relation.from,
): Keys {
  const { from, values } = flatten(fields, relation, dialect, source);
  const present = counting === 'surplusRows' ? [] : values.map(({ sql }) => `${sql} IS NOT NULL`);
  const ties = values.flatMap((value) =>
    value.digits ? { sql: tieKey(value), type: parsePhysicalType('varchar') } : [],
  );
  const compared = [...values.map((value) => comparable(value, dialect)), ...ties];
  return {
    from,
    values: compared,
    grouping: groupByKeys(
      compared.map(({ sql }) => sql),
      dialect,
    ),
    hasKey: present.join(' AND ') || '1 = 1',
  };
}

/** A row for each key that repeats: `troth_key0`…, `troth_rows` and, given `positions`, its last `troth_position`. */
export function repeatedKeysQuery({ from, values, hasKey, grouping }: Keys, positions?: Positions): string {
  const columns = [
    ...values.map(({ sql }, index) => `${sql} AS ${keyName(index)}`),
    'count(*) AS troth_rows',
    ...(positions ? [`max(${positions.column}) AS troth_position`] : []),
  ];
  return `SELECT ${columns.join(', ')} FROM ${from} WHERE ${hasKey} ${grouping} HAVING count(*) > 1`;
}

export function duplicateCountQuery(probe: ProbeOf<'duplicates'>, repeated: string): string {
  return `SELECT ${probe.counting === 'surplusRows' ? 'coalesce(sum(troth_rows - 1), 0)' : 'count(*)'} FROM ${repeated} AS troth_repeated`;
}

function joinable(left: Value, right: Value, dialect: Dialect): [string, string][] {
  const areAlike =
    [isNumeric, isTemporal].some((test) => test(left.type) && test(right.type)) ||
    left.type.family === right.type.family;
  const isFiner = ({ digits, type }: Value): boolean => digits !== undefined || isInNanoseconds(type);
  if (areAlike && (isFiner(left) || isFiner(right))) {
    return [
      [withDigits(left).sql, withDigits(right).sql],
      [tieKey(left), tieKey(right)],
    ];
  }
  const lookUpForm = dialect.lookUpForm ?? (({ sql }) => sql);
  const form = (value: Value): string =>
    lookUpForm(
      comparable(
        areAlike
          ? value
          : { ...value, sql: dialect.toText(value), type: { ...value.type, family: 'text', name: 'varchar' } },
        dialect,
      ),
    );
  return [[form(left), form(right)]];
}

/** True for a row whose key is whole and is not in the parent table. `from` has a row per array element. */
export function orphanTest(
  { fields, parent }: { fields: Field[]; parent: ProbeOf<'orphans'>['parent'] },
  relation: Relation,
  dialect: Dialect,
  source = relation.from,
): { from: string; condition: string; values: Value[] } {
  const { from, values } = flatten(fields, relation, dialect, source);
  const theirs = flatten(parent.fields, parent.relation, dialect);
  const pairs = values.flatMap((value, index) => joinable(value, theirs.values[index] ?? value, dialect));
  const parentKeys = `SELECT ${pairs.map(([, key], index) => `${key} AS ${keyName(index)}`).join(', ')} FROM ${theirs.from}`;
  const equal = pairs.map(([key], index) => `troth_parent.${keyName(index)} = ${key}`).join(' AND ');
  const isWhole = values.map(({ sql }) => `${sql} IS NOT NULL`).join(' AND ');
  const isAbsent = dialect.lookUpForm
    ? `CASE WHEN (${pairs.map(([key]) => key).join(', ')}) IN (${parentKeys}) THEN 0 ELSE 1 END = 1`
    : `NOT EXISTS (SELECT 1 FROM (${parentKeys}) AS troth_parent WHERE ${equal})`;
  return { from, values, condition: `${isWhole} AND ${isAbsent}` };
}
