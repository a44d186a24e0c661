// The CHECK conditions of exported DDL.

import { type Column, storedName } from '../../../contract/model.ts';
import type { Scalar } from '../../../contract/scalars.ts';
import { isNumeral } from '../../plain-data.ts';
import { valueType } from '../value-type.ts';
import type { SqlScope } from './types.ts';

const operators = { minimum: '>=', maximum: '<=', exclusiveMinimum: '>', exclusiveMaximum: '<' } as const;

/** The conditions that hold a column to what its type does not. Call it after `sqlType`. */
export function checkConditions(column: Column, { dialect, coverage }: SqlScope): string[] {
  const { checks, varchar } = dialect;
  if (!checks) return [];
  const name = dialect.name(storedName(column));
  const { kind } = valueType(column);
  const isNumber = kind === 'integer' || kind === 'float' || kind === 'decimal';
  const literal = (value: Scalar): string | undefined => {
    const text = String(value);
    if (isNumber) return isNumeral(text) ? text : undefined;
    if (kind === 'date') return /^\d{4}-\d\d-\d\d$/.test(text) ? dialect.text(text) : undefined;
    return kind === 'string' ? dialect.text(text) : undefined;
  };
  const conditions = [
    coverage.write(column, 'allowedValues', (values) => {
      const literals = values.map(literal);
      return literals.length > 0 && literals.every(Boolean) ? `${name} IN (${literals.join(', ')})` : undefined;
    }),
    ...Object.entries(operators).map(([key, operator]) =>
      coverage.write(column, key as keyof typeof operators, (bound) => {
        const value = kind === 'string' ? undefined : literal(bound);
        return value && `${name} ${operator} ${value}`;
      }),
    ),
  ];
  if (kind === 'string') {
    const isInType = (length: number): boolean => varchar !== undefined && length > 0 && length <= varchar.longest;
    conditions.push(
      coverage.write(column, 'minLength', (length) => `${checks.length}(${name}) >= ${length}`),
      coverage.write(column, 'maxLength', (length) =>
        isInType(length) ? undefined : `${checks.length}(${name}) <= ${length}`,
      ),
      // `\b` and `\p{…}` mean something else, or nothing, to a database.
      coverage.write(column, 'pattern', (pattern) =>
        /\\[bBpPk]|\(\?/.test(pattern.replaceAll('(?:', '('))
          ? undefined
          : checks.matches?.(name, dialect.text(pattern)),
      ),
    );
  }
  return conditions.filter((condition) => condition !== undefined);
}
