/**
 * Compiles the SQL conditions whose result can be had exactly in doubles: comparisons and arithmetic of columns and
 * literals. Null is NaN, and true is 1. Wherever DuckDB might round, overflow or fail, the row is not cleared.
 */
import type { DataType } from '../../contract/physical-type.ts';
import { isSingleFloat } from '../../sql/standard-dialect.ts';
import { parseDecimal } from '../../support/decimal.ts';
import type { Formula, Subject } from './prefilter-plan.ts';
import { parseSimpleSql, type SqlNode } from './simple-sql.ts';
import { microsecondsOf } from './value-tests.ts';

/** By its name in lower case. Unset for a column whose values the prefilter does not have. */
export type FindOperand = (name: string) => { subject: Subject; type: DataType } | undefined;

/** An exact number is held as a whole count of its last decimal place. `bits` is 0 for a literal, which fits any width. */
type Term =
  | { kind: 'exact'; code: string; scale: number; bits: number }
  | { kind: 'float' | 'boolean' | 'date' | 'timestamp' | 'opaque'; code: string }
  | { kind: 'text'; code: string; column: Subject }
  | { kind: 'string'; code: '0'; text: string };
type Exact = Extract<Term, { kind: 'exact' }>;

class NotExact extends Error {}

function refuse(): never {
  throw new NotExact();
}

const largest = 1e15;
const largestScale = 18;
const comparisons: Record<string, string> = {
  '=': '===',
  '<>': '!==',
  '!=': '!==',
  '<': '<',
  '<=': '<=',
  '>': '>',
  '>=': '>=',
};
const isTime = ({ kind }: Term): boolean => kind === 'date' || kind === 'timestamp';

function timeTerm(text: string, kind: Term['kind']): Term {
  const value = (kind === 'date'
    ? /^\d{4}-\d\d-\d\d$/
    : /^\d{4}-\d\d-\d\d( [01]\d:\d\d:\d\d| 2[0-3]:\d\d:\d\d)?$/
  ).test(text)
    ? microsecondsOf(text)
    : undefined;
  return value === undefined || (kind !== 'date' && kind !== 'timestamp') ? refuse() : { kind, code: `(${value})` };
}

class Compiler {
  readonly formula: Formula = { columns: [], textSets: [], statements: [] };
  readonly #find: FindOperand;

  constructor(find: FindOperand) {
    this.#find = find;
  }

  /** Every step is taken for every row, since DuckDB may take, and fail on, one that the result does not need. */
  #step(code: string, isUnsure?: (name: string) => string): string {
    const name = `x${this.formula.statements.length}`;
    this.formula.statements.push(`const ${name} = ${code};${isUnsure ? ` if (${isUnsure(name)}) break row;` : ''}`);
    return name;
  }

  #exact(code: string, scale: number, bits: number): Exact {
    if (scale > largestScale) refuse();
    const limit = Math.min(largest, 2 ** ((bits || 32) - 1));
    return { kind: 'exact', code: this.#step(code, (name) => `Math.abs(${name}) >= ${limit}`), scale, bits };
  }

  #float(code: string): Term {
    return { kind: 'float', code: this.#step(code, (name) => `Math.abs(${name}) === Infinity`) };
  }

  #boolean(code: string): Term {
    return { kind: 'boolean', code: this.#step(code) };
  }

  #asFloat(term: Term): string {
    return term.kind === 'exact' ? `(${term.code} / 1e${term.scale})` : term.kind === 'float' ? term.code : refuse();
  }

  /** In the type that DuckDB would give them all. */
  #alike(terms: Term[]): Term[] {
    const exact = terms.filter((term) => term.kind === 'exact');
    if (exact.length === terms.length) {
      const [scale, bits] = [Math.max(...exact.map((each) => each.scale)), Math.max(...exact.map((each) => each.bits))];
      return exact.map((each) =>
        each.scale === scale ? { ...each, bits } : this.#exact(`${each.code} * 1e${scale - each.scale}`, scale, 64),
      );
    }
    if (terms.every(({ kind }) => kind === 'boolean')) return terms;
    const time = terms.find(isTime);
    if (!time) return terms.map((term) => ({ kind: 'float', code: this.#asFloat(term) }));
    return terms.map((term) =>
      term.kind === 'string' ? timeTerm(term.text, time.kind) : isTime(term) ? term : refuse(),
    );
  }

  #column(name: string): Term {
    const { subject, type } = this.#find(name) ?? refuse();
    if (!this.formula.columns.includes(subject)) this.formula.columns.push(subject);
    const [code, { family, scale = 0, bits = 32 }] = [`v${subject}`, type];
    if (family === 'integer' && !type.unsigned) return this.#exact(code, 0, bits);
    if (family === 'decimal') return this.#exact(`Math.round(${code} * 1e${scale})`, scale, 64);
    if (family === 'text') return { kind: 'text', code, column: subject };
    const isPlain =
      family === 'boolean' ||
      family === 'date' ||
      family === 'timestamp' ||
      (family === 'float' && !isSingleFloat(type));
    return { kind: isPlain ? family : 'opaque', code };
  }

  #among(term: Extract<Term, { kind: 'text' }>, others: Term[]): Term {
    const texts = others.map((other) => (other.kind === 'string' ? other.text : refuse()));
    const index = this.formula.textSets.push({ column: term.column, texts }) - 1;
    return this.#boolean(`${term.code} !== ${term.code} ? NaN : t${index}`);
  }

  #compare(operator: string, left: Term, right: Term): Term {
    if (left.kind === 'text' && /^(=|<>|!=)$/.test(operator)) {
      const isEqual = this.#among(left, [right]);
      return operator === '=' ? isEqual : this.#boolean(`1 - ${isEqual.code}`);
    }
    const [a, b] = this.#alike([left, right]).map(({ code }) => code);
    // Times that differ in their nanoseconds, or far from now, may be read as the same double.
    if (isTime(left) || isTime(right))
      this.formula.statements.push(`if (${a} === ${b} && !Number.isSafeInteger(${a})) break row;`);
    return this.#boolean(
      `${a} ${comparisons[operator]} ${b} ? ${a} === ${a} && ${b} === ${b} ? 1 : NaN : ${a} === ${a} && ${b} === ${b} ? 0 : NaN`,
    );
  }

  #logic(decisive: 0 | 1, terms: Term[]): Term {
    const codes = terms.map(({ kind, code }) => (kind === 'boolean' ? code : refuse()));
    const isDecided = codes.map((code) => `${code} === ${decisive}`).join(' || ');
    return this.#boolean(`${isDecided} ? ${decisive} : ${codes.join(decisive ? ' + ' : ' * ')}`);
  }

  #arithmetic(operator: string, left: Term, right: Term): Term {
    if (left.kind === 'exact' && right.kind === 'exact' && operator !== '/') {
      if (operator === '*')
        return this.#exact(`${left.code} * ${right.code}`, left.scale + right.scale, Math.max(left.bits, right.bits));
      const [a, b] = this.#alike([left, right]) as [Exact, Exact];
      return this.#exact(`${a.code} ${operator} ${b.code}`, a.scale, Math.max(a.bits, b.bits));
    }
    const [a, b] = [this.#asFloat(left), this.#asFloat(right)];
    if (operator === '/') this.formula.statements.push(`if (${b} === 0) break row;`);
    return this.#float(`${a} ${operator} ${b}`);
  }

  #cast(type: string, term: Term): Term {
    if (type === 'decimal(38,0)') return term.kind === 'exact' && term.scale === 0 ? { ...term, bits: 64 } : refuse();
    if (type === 'date' || type === 'timestamp') return term.kind === 'string' ? timeTerm(term.text, type) : refuse();
    if (term.kind !== 'string') return { kind: 'float', code: this.#asFloat(term) };
    return /^-?\d+(\.\d+)?$/.test(term.text) ? this.#float(`${Number(term.text)}`) : refuse();
  }

  #number(written: string): Term {
    if (/e/i.test(written)) return this.#float(`${Number(written)}`);
    const { digits, scale } = parseDecimal(written) ?? refuse();
    if (written.length > 16 || digits >= largest) refuse();
    return { kind: 'exact', code: `${digits}`, scale, bits: written.includes('.') || digits >= 2 ** 31 ? 64 : 0 };
  }

  term(node: SqlNode): Term {
    if (node.is === 'column') return this.#column(node.text);
    if (node.is === 'number') return this.#number(node.text);
    if (node.is === 'string') return { kind: 'string', code: '0', text: node.text };
    if (node.is === 'boolean') return { kind: 'boolean', code: node.text === 'true' ? '1' : '0' };
    const all = node.of.map((each) => this.term(each));
    const [first = refuse(), second] = all;
    if (node.is === 'cast') return this.#cast(node.text, first);
    if (second && Object.hasOwn(comparisons, node.text)) return this.#compare(node.text, first, second);
    if (second && /^[-+*/]$/.test(node.text)) return this.#arithmetic(node.text, first, second);
    switch (node.text) {
      case 'and':
      case 'or':
        return this.#logic(node.text === 'or' ? 1 : 0, all);
      case 'not':
        return first.kind === 'boolean' ? this.#boolean(`1 - ${first.code}`) : refuse();
      case 'isnull':
        return this.#boolean(`${first.code} === ${first.code} ? 0 : 1`);
      case 'between':
      case 'in': {
        if (first.kind === 'text' && node.text === 'in') return this.#among(first, all.slice(1));
        const [subject, ...others] = this.#alike(all) as [Term, ...Term[]];
        const operators = node.text === 'in' ? [] : ['>=', '<='];
        return this.#logic(
          node.text === 'in' ? 1 : 0,
          others.map((other, index) => this.#compare(operators[index] ?? '=', subject, other)),
        );
      }
      case 'coalesce': {
        const alike = this.#alike(all) as [Term, ...Term[]];
        if (alike.some(({ kind }) => kind !== alike[0].kind)) refuse();
        const code = alike.map((each) => each.code).reduceRight((rest, own) => `${own} === ${own} ? ${own} : ${rest}`);
        return { ...alike[0], code: this.#step(code) } as Term;
      }
      case 'negate':
      case 'abs': {
        const code = node.text === 'abs' ? `Math.abs(${first.code})` : `-(${first.code})`;
        if (second) refuse();
        return first.kind === 'exact'
          ? this.#exact(code, first.scale, first.bits)
          : first.kind === 'float'
            ? this.#float(code)
            : refuse();
      }
      case 'length':
        return first.kind === 'text' && !second ? this.#exact(first.code, 0, 64) : refuse();
      default:
        return refuse();
    }
  }
}

/** Clears the rows for which `sql` is surely not true. Unset for any other condition, which SQL then counts. */
export function formulaOf(sql: string, table: string, find: FindOperand): Formula | undefined {
  const tree = parseSimpleSql(sql, table);
  if (!tree) return undefined;
  const compiler = new Compiler(find);
  try {
    const { kind, code } = compiler.term(tree);
    compiler.formula.statements.push(`clear = ${code} !== 1;`);
    return kind === 'boolean' ? compiler.formula : undefined;
  } catch (error) {
    if (error instanceof NotExact) return undefined;
    throw error;
  }
}
