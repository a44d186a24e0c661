// Checks the calls in an expression.

import { didYouMean } from '../../support/suggest.ts';
import { type CallName, callArities, type Expression } from './syntax.ts';
import { syntaxError } from './tokens.ts';

/** A list is an argument only of `isin`, `startswith` and `endswith`. */
export type Argument = Expression | Expression[];

export interface Call {
  name: string;
  /** The receiver of a method comes first. */
  args: Argument[];
  keywords: Map<string, Argument>;
  offset: number;
}

const synonyms = new Map([
  ['isna', 'isnull'],
  ['notna', 'notnull'],
]);

/** Called as `abs(x)`. Everything else is a method. */
export const functionNames = ['abs', 'sqrt', 'exp', 'log', 'log10', 'floor', 'ceil', 'sin', 'cos', 'tan'];

export function isAttribute(name: string): boolean {
  return name.startsWith('dt.') && name !== 'dt.total_seconds';
}

const either = (left: Expression, right: Expression): Expression => ({ node: 'logic', operator: 'or', left, right });

/** Checks a call's name and arguments, and spells out what its keyword arguments mean. */
export function buildCall({ name: written, args, keywords, offset }: Call): Expression {
  const name = synonyms.get(written) ?? written;
  const [receiver, first] = args;
  if (!receiver || Array.isArray(receiver)) throw syntaxError(`${written} needs a column`, offset);
  if (name === 'isin') {
    if (!Array.isArray(first) || args.length > 2 || keywords.size > 0) throw syntaxError('isin takes one list', offset);
    return { node: 'in', operand: receiver, values: first };
  }
  if (!Object.hasOwn(callArities, name)) {
    throw syntaxError(`Unknown method ${written}`, offset, didYouMean(name, [...Object.keys(callArities), 'isin']));
  }
  if (/^str\.(starts|ends)with$/.test(name) && Array.isArray(first) && first.length > 0 && args.length === 2) {
    return first.map((one) => buildCall({ name, args: [receiver, one], keywords, offset })).reduce(either);
  }
  const [fewest, most] = callArities[name as CallName];
  const values = args.filter((argument): argument is Expression => !Array.isArray(argument));
  if (values.length !== args.length || args.length < fewest || args.length > most) {
    throw syntaxError(`Wrong arguments for ${written}`, offset);
  }
  return applyKeywords({ node: 'call', name: name as CallName, args: values }, keywords, offset);
}

function applyKeywords(
  call: Extract<Expression, { node: 'call' }>,
  keywords: Call['keywords'],
  offset: number,
): Expression {
  const unread = new Map(keywords);
  const take = (keyword: string, applies: boolean): string | boolean | undefined => {
    const argument = unread.get(keyword);
    if (!applies || !argument || !('value' in argument)) return undefined;
    unread.delete(keyword);
    return argument.value;
  };
  const [subject, second, third] = call.args;
  const isSearch = /^str\.(contains|match|fullmatch)$/.test(call.name) && second?.node === 'text';
  const inclusive = take('inclusive', call.name === 'between');
  const isLiteral = take('regex', isSearch && call.name === 'str.contains') === false;
  const ignoresCase = take('case', isSearch) === false;
  const nullPasses = take('na', /^str\.(contains|match|fullmatch|startswith|endswith)$/.test(call.name)) === true;
  const [unknown] = unread.keys();
  if (unknown !== undefined) throw syntaxError(`${call.name} does not take this ${unknown}=`, offset);

  if (inclusive !== undefined && inclusive !== 'both' && subject && second && third) {
    if (!['left', 'right', 'neither'].includes(String(inclusive))) {
      throw syntaxError('inclusive must be both, left, right or neither', offset);
    }
    const left: Expression = {
      node: 'compare',
      operator: inclusive === 'left' ? '>=' : '>',
      left: subject,
      right: second,
    };
    const right: Expression = {
      node: 'compare',
      operator: inclusive === 'right' ? '<=' : '<',
      left: subject,
      right: third,
    };
    return { node: 'logic', operator: 'and', left, right };
  }
  if (second?.node === 'text' && (isLiteral || ignoresCase)) {
    const pattern = isLiteral ? second.value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') : second.value;
    call.args[1] = { node: 'text', value: ignoresCase ? `(?i)${pattern}` : pattern };
  }
  return nullPasses && subject ? either({ node: 'call', name: 'isnull', args: [subject] }, call) : call;
}
