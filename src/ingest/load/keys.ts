// The primary key of staged rows, and the rows that say to delete theirs.

import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { primaryKeyOf } from '../source-config.ts';
import { fieldAs, hasNanoseconds, isTemporal, keyTypes } from '../stage/convert.ts';
import { type Field, findField, hasValue, requireField } from '../stage/staged.ts';
import type { Load, PlannedTable } from './load.ts';
import type { Assignment } from './stored-table.ts';

export interface StagedKey {
  fields: Field[];
  /** Its parts in types that keep every value apart. */
  columns: Assignment[];
  /** SQL for them, as a list. */
  values: string;
  /** SQL for whether a row has every part. */
  isWhole: string;
  /** Its columns in the table, if there is one yet. */
  stored: Assignment[] | undefined;
}

/** Undefined when a part is in no record. The gate may yet set such rows aside, so `requireKey` refuses them later. */
export async function stagedKeyOf({ sql, staged, resource, table }: Load): Promise<StagedKey | undefined> {
  const fields = primaryKeyOf(resource).map((name) => findField(staged.root, name));
  if (!fields.every((field) => field !== undefined)) return undefined;
  const types = await keyTypes(sql, staged.root.relation, fields);
  const isFilled = (field: Field): string =>
    staged.origin === 'text' ? `${fieldAs(field, 'VARCHAR')} <> ''` : hasValue(field);
  const columns = fields.map((field, index) => {
    const type = types[index] ?? 'VARCHAR';
    return { name: field.path.join('.'), type, value: fieldAs(field, type) };
  });
  return {
    fields,
    columns,
    values: columns.map(({ value }) => value).join(', '),
    isWhole: `coalesce(${fields.map(isFilled).join(' AND ')}, false)`,
    stored: table.assignmentsOf(fields),
  };
}

/** The relation `arrived`: each staged row's `_row`, its key as `k0`, `k1` and so on, and `more`. */
export function arrivedKeys({ staged }: Load, key: Assignment[], ...more: string[]): string {
  const parts = key.map(({ value }, index) => `${value} AS k${index}`);
  return `(SELECT ${['_row', ...parts, ...more].join(', ')} FROM ${staged.root.relation}) AS arrived`;
}

/** The condition that joins `arrivedKeys` to the relation `stored`. */
export const sameKey = (key: Assignment[]): string =>
  key.map(({ name }, index) => `stored.${quoteName(name)} = arrived.k${index}`).join(' AND ');

/** The key's columns in a layout. Every staged row must have a key that they hold exactly. */
export async function requireKey({ sql, staged, resource }: Load, root: PlannedTable): Promise<Assignment[]> {
  const key: Assignment[] = [];
  for (const name of primaryKeyOf(resource)) {
    const field = requireField(staged.root, name, 'key');
    const column = root.columns.find((planned) => planned.name === root.names.get(field));
    if (!column) throw new TrothError('key-invalid', `The primary key "${name}" is not a column of ${root.name}`);
    const [absent, unusable, tooFine] = await sql.count(root.relation, [
      staged.origin === 'text' ? `coalesce(${fieldAs(field, 'VARCHAR')}, '') = ''` : `NOT ${hasValue(field)}`,
      `${column.value} IS NULL`,
      isTemporal(column.type) ? hasNanoseconds(field) : 'false',
    ]);
    if (absent) throw new TrothError('key-null', `The primary key "${name}" has no value in ${absent} of the records`);
    if (unusable) {
      throw new TrothError(
        'key-invalid',
        `The primary key "${name}" is not a ${column.type} in ${unusable} of the records`,
      );
    }
    if (tooFine) {
      throw new TrothError(
        'key-invalid',
        `The primary key "${name}" has nanoseconds in ${tooFine} of the records, which its column cannot hold`,
        {
          hint: 'Load the table afresh, and the key will be kept as text.',
        },
      );
    }
    key.push(column);
  }
  return key;
}

/** SQL for whether a row deletes its key. A marker does so when it has a value, other than one that says no. */
export function isDeleteOf({ staged, resource }: Load): string | undefined {
  const name = resource.load_hints?.hard_delete;
  const marker = name ? findField(staged.root, name) : undefined;
  // A record may leave the marker out, but a table or a CSV file has all of its columns.
  if (name && !marker && staged.origin !== 'records') {
    const hint = didYouMean(
      name,
      staged.root.fields.map(({ path }) => path.join('.')),
    );
    throw new TrothError('field-missing', `There is no column "${name}" for hard_delete`, { hint });
  }
  const isMarked =
    marker && `lower(trim(${fieldAs(marker, 'VARCHAR')})) NOT IN ('', 'false', 'f', 'no', 'n', '0', '0.0', 'null')`;
  const conditions = [staged.log?.isDelete ?? [], isMarked ?? []].flat();
  return conditions.length > 0 ? `coalesce(${conditions.join(' OR ')}, false)` : undefined;
}
