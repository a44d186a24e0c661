// SQL that reaches into nested fields.

import type { Field } from '../checks/shape.ts';
import { type Column, storedName } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';
import { findByName } from '../support/names.ts';
import type { Dialect, NestedDialect, Relation, Value } from './dialect.ts';

export function nestedDialect({ nested }: Dialect): NestedDialect {
  if (nested) return nested;
  throw new TrothError('not-supported', 'Rules on nested values cannot be checked on this kind of server');
}

function childOf(parent: Value, column: Column, dialect: Dialect): Value {
  const { family, fields = [], element } = parent.type;
  const type = parent.written?.json
    ? undefined
    : family === 'map'
      ? element
      : findByName(fields, storedName(column))?.type;
  return nestedDialect(dialect).child(parent, column, type);
}

const isPresent = ({ sql, written }: Value): string =>
  written ? `NOT ${written.missing} AND NOT ${written.mistyped}` : `${sql} IS NOT NULL`;

/** Whether `test` holds anywhere in a row's field. What is nested in a null has nothing to answer for. */
export function testField(field: Field, relation: Relation, dialect: Dialect, test: (value: Value) => string): string {
  const descend = (value: Value, depth: number): string => {
    const step = field.steps[depth];
    if (!step) return test(value);
    if (!step.isItem) return `(${isPresent(value)} AND ${descend(childOf(value, step.column, dialect), depth + 1)})`;
    return nestedDialect(dialect).anyElement(value, step.column, `troth_item${depth}`, (item) =>
      descend(item, depth + 1),
    );
  };
  return descend(relation.value(field.stored), 0);
}

export const passesThroughArray = (field: Field): boolean => field.steps.some((step) => step.isItem);

/** The fields' values, with a row for each element of any array on the way. `from` has its alias. */
export function flatten(
  fields: Field[],
  relation: Relation,
  dialect: Dialect,
  source = relation.from,
): { from: string; values: Value[] } {
  let from = `${source} AS ${relation.name}`;
  const unnested = new Map<string, Value>();
  const values = fields.map((field) =>
    field.steps.reduce((parent, { column, isItem }) => {
      if (!isItem) return childOf(parent, column, dialect);
      // Fields of one array's elements stay together in a row.
      const known = unnested.get(parent.sql);
      if (known) return known;
      const wider = nestedDialect(dialect).elements(from, parent, column, `troth_item${unnested.size}`);
      from = wider.from;
      unnested.set(parent.sql, wider.element);
      return wider.element;
    }, relation.value(field.stored)),
  );
  return { from, values };
}
