// Writes a custom check's arguments into its query, as the engine's own literals and names.

import type { PlannedCheck } from '../checks/planned-check.ts';
import type { QueryArgument } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import type { Dialect } from '../sql/dialect.ts';
import { isPlaceholder } from '../sql/rule-sql.ts';
import { parseDecimal } from '../support/decimal.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { type Forms, type Piece, scanSql, standardForms, unquote } from '../support/sql-lexer.ts';

export type Quoting = Pick<Dialect, 'quoteName' | 'quoteText' | 'booleansAreBits'>;

const reference = String.raw`\$?\{arguments\.([^}]*)\}`;
const anyReference = new RegExp(reference, 'g');
const loneReference = new RegExp(`^['"\`]?${reference}['"\`]?$`);
const forms: Forms = { ...standardForms, symbol: `${reference}|.` };

/** No message quotes a value, which may have come from a variable. */
const misuse = ({ name }: QueryArgument, fault: string): TrothError =>
  new TrothError('custom-check-invalid', `The argument "${name}" ${fault}`);

/** A plain name stays bare unless the query has it in backticks, so that the engine folds its case as usual. */
function nameSql(argument: QueryArgument, isForced: boolean, quoting: Quoting): string {
  if (typeof argument.value !== 'string' || argument.value === '') throw misuse(argument, 'must be one name');
  const parts = argument.value.split('.');
  return parts.map((part) => (/^[a-z_]\w*$/i.test(part) && !isForced ? part : quoting.quoteName(part))).join('.');
}

function literalSql(value: Scalar | null, { type }: QueryArgument, quoting: Quoting): string {
  if (value === null) return 'NULL';
  if (typeof value === 'boolean') return quoting.booleansAreBits ? String(Number(value)) : String(value).toUpperCase();
  if (typeof value === 'string' && type !== 'number') return quoting.quoteText(value);
  // After a minus sign, a second one would start a comment.
  return String(value).startsWith('-') ? `(${value})` : String(value);
}

function assertUsable(argument: QueryArgument): void {
  const values = [argument.value].flat();
  if (values.length === 0) throw misuse(argument, 'is an empty list');
  const isNumber = (value: Scalar | null): boolean => parseDecimal(String(value)) !== undefined;
  if (values.some((value) => (argument.type === 'number' || typeof value === 'number') && !isNumber(value)))
    throw misuse(argument, 'must be a number');
  // Placeholders are filled in later, also inside quotes.
  if (
    values.some((value) =>
      String(value)
        .match(/\{\w+\}/g)
        ?.some(isPlaceholder),
    )
  )
    throw misuse(argument, 'cannot hold a placeholder such as {object}');
}

function fillQuery(query: string, all: QueryArgument[], quoting: Quoting): string {
  for (const argument of all) assertUsable(argument);
  const named = (name: string | undefined): QueryArgument => present(all.find((each) => each.name === name));
  const pieces = [...scanSql(query, forms)];
  const solid = pieces.filter(({ kind }) => kind !== 'space' && kind !== 'comment');

  const fill = (piece: Piece): string => {
    const { kind, written, start } = piece;
    const [first] = written.matchAll(anyReference);
    if (!first || kind === 'comment') return written;
    const argument = named(first[1]);
    const isAlone = loneReference.test(written);
    const isJoined = /[\w}$]/.test(query.charAt(start - 1) + query.charAt(start + written.length));
    if (isJoined) throw misuse(argument, 'is joined to other text in the query');
    if (isAlone && argument.type === 'identifier') return nameSql(argument, written.startsWith('`'), quoting);
    if (kind === 'name') throw misuse(argument, 'cannot be a part of a quoted name');
    if (kind === 'text') {
      const text = unquote(written, false).replace(anyReference, (_, name: string) => {
        const { type, value } = named(name);
        if (type === 'identifier' || value === null || Array.isArray(value))
          throw misuse(named(name), 'must be one value, as the query has it inside a text');
        return String(value);
      });
      // What a backslash means there depends on the engine.
      if (written.includes('\\')) throw misuse(argument, 'cannot be in a text that has a backslash');
      return quoting.quoteText(text);
    }
    const at = solid.indexOf(piece);
    const isInList = /^[([,][)\],]$/.test(`${solid[at - 1]?.written}${solid[at + 1]?.written}`);
    if (Array.isArray(argument.value) && !isInList) throw misuse(argument, 'must be one value, not a list');
    const values = [argument.value].flat();
    return values.map((value) => literalSql(value, argument, quoting)).join(', ');
  };
  return pieces.map(fill).join('');
}

/** Comes after the variables, so that their values are quoted too. */
export function withArguments(check: PlannedCheck, quoting: Quoting): PlannedCheck {
  if (!('measure' in check) || !check.arguments || check.measure.kind !== 'sql') return check;
  try {
    return { ...check, measure: { ...check.measure, query: fillQuery(check.measure.query, check.arguments, quoting) } };
  } catch (error) {
    return { head: check.head, verdict: { result: 'error', reason: describeError(error) } };
  }
}
