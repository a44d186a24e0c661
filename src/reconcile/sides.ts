// The two tables of a rule that spans servers.

import type { Field } from '../checks/shape.ts';
import type { Cell } from '../sql/connection.ts';
import { rowValue } from '../sql/per-group.ts';
import { assertRowCondition, filtered, fromClause, placeholdersFor, type Target } from '../sql/probes.ts';
import { fillPlaceholders } from '../sql/rule-sql.ts';
import { present } from '../support/present.ts';
import type { Rows } from './buckets.ts';
import { type Compared, canonicalForm, fetchedText } from './values.ts';

export interface Party {
  target: Target;
  /** In the same order on both sides. */
  fields: Field[];
  /** SQL conditions on its rows. */
  conditions: string[];
  /** What `{property}` is in them. */
  property?: Field | undefined;
}

export interface Side extends Rows {
  columns: Compared[];
  /** A fetched row in the spelling that both sides share. */
  canonical(row: Cell[]): Cell[];
}

async function sideOf({ target, fields, conditions, property }: Party, other: Party, zones: Field[]): Promise<Side> {
  const { dialect, driver } = target;
  let { relation } = target;
  for (const written of conditions) {
    const condition = fillPlaceholders(written, placeholdersFor(property, target));
    await assertRowCondition(condition, target);
    relation = filtered(relation, condition);
  }
  const columns = fields.map((field, index) => ({
    value: rowValue(field, target),
    other: rowValue(present(other.fields[index]), other.target),
    zone: field.column.defaultTimezone ?? zones[index]?.column.defaultTimezone,
  }));
  const forms = columns.map(canonicalForm);
  return {
    dialect,
    from: fromClause(relation),
    query: (sql) => driver.query(sql, { untrusted: conditions.length > 0 }),
    keys: columns.map(({ value }) => value),
    cells: columns.map((column) => fetchedText(column, dialect)),
    columns,
    canonical: (row) => forms.map((form, index) => form(row[index] ?? null)),
  };
}

export async function sidesOf(here: Party, there: Party): Promise<[Side, Side]> {
  return [await sideOf(here, there, there.fields), await sideOf(there, here, here.fields)];
}
