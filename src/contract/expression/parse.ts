// The parser of business-rule expressions.

import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import { type Argument, buildCall, type Call, functionNames, isAttribute } from './calls.ts';
import type { Expression } from './syntax.ts';
import { syntaxError, type Token, tokenize } from './tokens.ts';
import { columnsOf, operandsOf } from './walk.ts';

const limits = { characters: 100_000, depth: 100, operations: 1000, nodes: 100_000 };

const reserved = new Set(['and', 'or', 'not', 'in', 'is', 'if', 'else', 'lambda', 'for']);
const hints = new Map([
  ['=', 'Compare with ==.'],
  ['<>', 'Write !=.'],
  ['&&', 'Write and.'],
  ['||', 'Write or.'],
  ['is', 'Use .isnull() or .notnull().'],
  ['if', 'Write "not condition or consequence".'],
  ['between', 'Use .between(low, high).'],
  ['len', 'Use .str.len().'],
  ['round', 'Use .round().'],
  ['like', 'Use .str.match() or .str.contains().'],
  ...['and', 'or', 'not', 'in'].map((word) => [word, 'Write and, or, not and in in lower case.'] as const),
]);

/** Parses a business rule, written as for pandas' `DataFrame.eval`, or throws a `TrothError` that says where it fails. */
export function parseExpression(text: string): Expression {
  if (text.length > limits.characters) throw tooLarge(`${limits.characters} characters`);
  const expression = new Parser(tokenize(text)).parseAll();
  // `a < b < c` uses `b` twice, so nesting it doubles the tree at each level.
  const pending = [expression];
  for (const node of pending) {
    for (const operand of operandsOf(node)) pending.push(operand);
    if (pending.length > limits.nodes) throw tooLarge(`${limits.nodes} parts`);
  }
  if (columnsOf(expression).length === 0) throw new TrothError('invalid-expression', 'The expression reads no column');
  if (expression.node === 'arithmetic' || expression.node === 'negate') {
    throw new TrothError('invalid-expression', 'The expression gives a number, not true or false');
  }
  return expression;
}

function tooLarge(limit: string): TrothError {
  return new TrothError('invalid-expression', `The expression has more than ${limit}`);
}

class Parser {
  readonly #tokens: Token[];
  #position = 0;
  #depth = 0;
  #operations = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  parseAll(): Expression {
    const expression = this.#or();
    if (this.#peek().kind !== 'end') throw this.#unexpected();
    return expression;
  }

  #peek(ahead = 0): Token {
    return this.#tokens[Math.min(this.#position + ahead, this.#tokens.length - 1)] as Token;
  }

  #sees(word: string, ahead = 0): boolean {
    const { kind, value } = this.#peek(ahead);
    return value === word && (kind === 'symbol' || kind === 'name');
  }

  #take<Word extends string>(...words: Word[]): Word | undefined {
    const word = words.find((candidate) => this.#sees(candidate));
    if (word === undefined) return undefined;
    if (word !== ',' && ++this.#operations > limits.operations) throw tooLarge(`${limits.operations} operations`);
    this.#position++;
    return word;
  }

  #expect(word: string): void {
    if (!this.#take(word)) throw this.#unexpected();
  }

  #unexpected(): TrothError {
    const { kind, value, offset } = this.#peek();
    if (kind === 'end') return syntaxError('The expression ends too soon', offset);
    return syntaxError(`Unexpected ${kind === 'text' ? 'text' : value}`, offset, hints.get(value.toLowerCase()));
  }

  #or(): Expression {
    if (++this.#depth > limits.depth) throw tooLarge(`${limits.depth} levels of nesting`);
    let left = this.#and();
    while (this.#take('or', '|')) left = { node: 'logic', operator: 'or', left, right: this.#and() };
    this.#depth--;
    return left;
  }

  #and(): Expression {
    let left = this.#not();
    while (this.#take('and', '&')) left = { node: 'logic', operator: 'and', left, right: this.#not() };
    return left;
  }

  #not(): Expression {
    return this.#take('not') ? { node: 'not', operand: this.#not() } : this.#comparison();
  }

  #comparison(): Expression {
    let left = this.#sum();
    let chain: Expression | undefined;
    for (;;) {
      const isNotIn = this.#sees('in', 1) && this.#take('not') !== undefined;
      const operator = this.#take('==', '!=', '<=', '>=', '<', '>', 'in');
      if (!operator) return chain ?? left;
      let link: Expression;
      if (operator === 'in' || (this.#sees('[') && (operator === '==' || operator === '!='))) {
        link = { node: 'in', operand: left, values: this.#list() };
        if (isNotIn || operator === '!=') link = { node: 'not', operand: link };
      } else {
        link = { node: 'compare', operator, left, right: this.#sum() };
        left = link.right;
      }
      chain = chain ? { node: 'logic', operator: 'and', left: chain, right: link } : link;
    }
  }

  #sum(): Expression {
    let left = this.#product();
    for (let operator = this.#take('+', '-'); operator; operator = this.#take('+', '-')) {
      left = { node: 'arithmetic', operator, left, right: this.#product() };
    }
    return left;
  }

  #product(): Expression {
    let left = this.#unary();
    for (let operator = this.#take('*', '/', '//', '%'); operator; operator = this.#take('*', '/', '//', '%')) {
      left = { node: 'arithmetic', operator, left, right: this.#unary() };
    }
    return left;
  }

  #unary(): Expression {
    // A long list of negative numbers does not count against the limit on operations.
    if (this.#sees('-') && this.#peek(1).kind === 'number' && (this.#sees(',', 2) || this.#sees(']', 2))) {
      this.#position++;
      return { node: 'negate', operand: this.#atom() };
    }
    const sign = this.#take('-', '+', '~');
    if (sign) return sign === '+' ? this.#unary() : { node: sign === '-' ? 'negate' : 'not', operand: this.#unary() };
    let base = this.#atom();
    while (this.#take('.')) base = this.#member(base);
    return this.#take('**') ? { node: 'arithmetic', operator: '**', left: base, right: this.#unary() } : base;
  }

  #member(receiver: Expression): Expression {
    const { offset } = this.#peek();
    let name = this.#name();
    if ((name === 'str' || name === 'dt') && this.#take('.')) name += `.${this.#name()}`;
    if (this.#sees('(') === isAttribute(name) && /^(dt\.|is|not)/.test(name)) {
      throw syntaxError(isAttribute(name) ? `${name} takes no parentheses` : `${name} needs parentheses`, offset);
    }
    const call: Call = { name, args: [receiver], keywords: new Map(), offset };
    return buildCall(isAttribute(name) ? call : this.#withArguments(call));
  }

  #name(): string {
    const { kind, value } = this.#peek();
    if (kind !== 'name') throw this.#unexpected();
    this.#position++;
    return value;
  }

  #withArguments(call: Call): Call {
    this.#expect('(');
    this.#commaSeparated(')', () => {
      const keyword = this.#sees('=', 1) ? this.#name() : undefined;
      if (keyword) this.#expect('=');
      const takesTuple = /isin|swith$/.test(call.name) && this.#sees('(');
      const argument: Argument = takesTuple || this.#sees('[') ? this.#list() : this.#or();
      if (keyword) call.keywords.set(keyword, argument);
      else call.args.push(argument);
    });
    return call;
  }

  #list(): Expression[] {
    const opening = this.#take('[', '(');
    if (!opening) throw syntaxError('A list is expected', this.#peek().offset, "Write it as ['A', 'B'].");
    const values: Expression[] = [];
    this.#commaSeparated(opening === '[' ? ']' : ')', () => values.push(this.#or()));
    return values;
  }

  #commaSeparated(closing: string, readOne: () => void): void {
    while (!this.#sees(closing)) {
      readOne();
      if (!this.#take(',')) break;
    }
    this.#expect(closing);
  }

  #atom(): Expression {
    if (this.#take('(')) {
      const inner = this.#or();
      this.#expect(')');
      return inner;
    }
    const { kind, value, offset } = this.#peek();
    if (kind === 'end' || kind === 'symbol' || (kind === 'name' && reserved.has(value))) throw this.#unexpected();
    this.#position++;
    if (kind === 'number') return { node: 'number', text: value };
    if (kind === 'text') return { node: 'text', value };
    if (kind === 'quotedName') return { node: 'column', name: value };
    if (value === 'True' || value === 'False') return { node: 'boolean', value: value === 'True' };
    if (value === 'None') return { node: 'none' };
    if (!this.#sees('(')) return { node: 'column', name: value };
    if (!functionNames.includes(value)) {
      throw syntaxError(`Unknown function ${value}`, offset, hints.get(value) ?? didYouMean(value, functionNames));
    }
    return buildCall(this.#withArguments({ name: value, args: [], keywords: new Map(), offset }));
  }
}
