import { isNumeric, parsePhysicalType } from '../../contract/physical-type.ts';
import { TrothError } from '../../support/errors.ts';
import type { Dialect, Value } from '../dialect.ts';
import { isTrue } from '../standard-dialect.ts';

/** The typed pieces of SQL that an expression is compiled from. */

export interface ExpressionScope {
  dialect: Dialect;
  column(name: string): Operand;
  /** Computes an aggregate over the table, so that the expression can hold its result. */
  aggregate(sql: string, label: string): Promise<string | null>;
}

export interface Operand extends Value {
  /** Kept so that it can take the type of whatever it is compared with. */
  literal?: string | undefined;
  /** A boolean that is 1 or 0, on an engine where a condition is no value. */
  isBit?: boolean | undefined;
  /** The name of a column that is text only because neither the source nor the contract gives it a type. */
  untypedColumn?: string | undefined;
}

export const typeNamed =
  (name: string) =>
  (sql: string): Operand => ({ sql, type: parsePhysicalType(name) });
export const [boolean, double, integer, text, nothing] = [
  typeNamed('boolean'),
  typeNamed('double'),
  typeNamed('bigint'),
  typeNamed('varchar'),
  typeNamed('null'),
];
/** A length of time, in seconds. */
export const span = typeNamed('interval');

export const invalid = (why: string): TrothError =>
  new TrothError('expression-invalid', `The expression cannot be checked: ${why}`);
export const orFalse = (sql: string, dialect: Dialect): Operand => boolean(isTrue(sql, dialect));

export const constant = (holds: boolean, { booleansAreBits }: Dialect): Operand =>
  boolean(booleansAreBits ? `(1 = ${Number(holds)})` : String(holds).toUpperCase());

/** As a condition that is never null. */
export function asBoolean(operand: Operand, dialect: Dialect): string {
  const { sql, type, isBit } = operand;
  if (type.family !== 'boolean') throw invalid(`it needs true or false where it has ${type.written}`);
  if (isBit) return isTrue(`${sql} = 1`, dialect);
  return dialect.booleansAreBits || sql.startsWith('coalesce(') ? sql : isTrue(sql, dialect);
}

/** As something that a function or an operator can take. */
export function asValue(operand: Operand, { booleansAreBits }: Dialect): Operand {
  if (!booleansAreBits || operand.type.family !== 'boolean' || operand.isBit) return operand;
  return { ...operand, sql: `CASE WHEN ${operand.sql} THEN 1 ELSE 0 END`, isBit: true };
}

export function asNumber(operand: Operand): string {
  if (operand.isBit) return operand.sql;
  if (operand.type.family === 'boolean') return `CASE WHEN ${operand.sql} THEN 1 WHEN NOT ${operand.sql} THEN 0 END`;
  if (isNumeric(operand.type) || operand.type.family === 'null') return operand.sql;
  throw invalid(`it needs a number where it has ${operand.type.written}`);
}

export function asText(operand: Operand, dialect: Dialect): string {
  if (operand.type.family !== 'text') throw invalid(`it needs text where it has ${operand.type.written}`);
  return dialect.toText(operand);
}
