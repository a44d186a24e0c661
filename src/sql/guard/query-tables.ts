// Finds the tables that a query reads.

import { refuseQuery, type Token } from './tokens.ts';

/** How one database finds the table that a query names. */
export interface TableNaming {
  /**
   * `ignored`: names match in any case. `lower`, `upper`: a name is folded so unless it is quoted. `exact`: it is taken
   * as written.
   */
  tableCase: 'ignored' | 'lower' | 'upper' | 'exact';
  /** Set where the names of common table expressions match in any case, though those of tables do not. */
  ignoresAliasCase?: boolean;
  /** Set where one pair of quotes may hold a whole path. */
  quotesPaths?: boolean;
  /** As in SQLite, where `x IN t` reads `t`. */
  inTakesTable?: boolean;
  /** Set where CROSS APPLY and OUTER APPLY are joins. */
  hasApply?: boolean;
}

/** Only ASCII letters are folded: some databases fold no others, and would take `É` and `é` for two tables. */
export const lowerAscii = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
const upperAscii = (name: string): string => name.replace(/[a-z]+/g, (letters) => letters.toUpperCase());

function resolvedName(token: Token, tableCase: TableNaming['tableCase']): string {
  const name = token.kind === 'name' ? token.value : token.written;
  if (tableCase === 'ignored') return lowerAscii(name);
  if (tableCase === 'exact' || token.kind === 'name') return name;
  return tableCase === 'lower' ? lowerAscii(name) : upperAscii(name);
}

/** What is known inside one pair of brackets. */
interface Scope {
  clause: 'none' | 'with' | 'select' | 'from';
  expectsTable: boolean;
  /** Common table expressions that are visible here. */
  defined: string[];
  /** The one whose body is being read, which cannot see itself unless the WITH is recursive. */
  defining?: string | undefined;
  /** These brackets follow an AS, as a common table expression's body does. */
  isBody?: boolean;
  isRecursive?: boolean;
  /** Among the rows of a VALUES list, whose commas do not part tables. */
  inRows?: boolean;
}

/** Functions in a FROM clause that only spread out their arguments. */
const spreadingFunctions =
  /^(unnest|generate_(series|subscripts)|range|(pos|variant_)?explode(_outer)?|inline(_outer)?|stack|json_tuple|openjson|string_split|numbers|flatten|generator|split_to_table|string_to_table|regexp_(matches|split_to_table)|jsonb?_(each|tree|table|array_elements|object_keys|to_record(set)?|path_query)(_text)?)$/;

const isName = (token: Token | undefined): token is Token => token?.kind === 'word' || token?.kind === 'name';
const startsRow = (token: Token | undefined, next: Token | undefined): boolean =>
  token?.kind === 'number' || token?.kind === 'text' || (token?.value === 'row' ? next : token)?.written === '(';

/** The dotted name that starts at `start`, and the position after it. BigQuery's projects may hold hyphens. */
export function readPath(tokens: Token[], start: number, naming: TableNaming): { path: string[]; end: number } {
  const resolved = (token: Token | undefined): string => (token ? resolvedName(token, naming.tableCase) : '');
  const path = [''];
  for (let end = start; ; end++) {
    const token = tokens[end];
    const follows = end === start || tokens[end - 1]?.written === '.';
    const isHyphenated = token?.gap === '' && (token.written === '-' || tokens[end - 1]?.written === '-');
    if (token?.written === '.') path.push('');
    else if (token && ((follows && isName(token)) || isHyphenated)) {
      const [part = '', ...more] =
        token.kind === 'number' || naming.quotesPaths ? resolved(token).split('.') : [resolved(token)];
      path[path.length - 1] += part;
      path.push(...more);
      if (token.kind === 'number' && more.length > 0 && isName(tokens[end + 1]))
        path[path.length - 1] += resolved(tokens[++end]);
    } else return { path, end };
  }
}

/** The tables that a query reads, each as its dotted parts in the letter case that the database looks for. */
export function tablesReadBy(tokens: Token[], naming: TableNaming): string[][] {
  const spelling = (token: Token): string =>
    resolvedName(token, naming.ignoresAliasCase ? 'ignored' : naming.tableCase);
  const tables: string[][] = [];
  const outer: Scope[] = [];
  let scope: Scope = { clause: 'none', expectsTable: false, defined: [] };
  const wordAt = (index: number): string | undefined =>
    tokens[index]?.kind === 'word' ? tokens[index].value : undefined;
  // Many keywords may also name a table, a column or an alias. One that does must not hide the tables after it.
  let lastTableAt = -1;
  const keywordAt = (index: number): string =>
    index === lastTableAt || tokens[index - 1]?.written === '.' ? '' : (wordAt(index) ?? '');
  const startsQuery = (index: number): boolean =>
    scope.clause !== 'from' ||
    ['(', '>'].includes(tokens[index - 1]?.written ?? '') ||
    /^(union|except|intersect|minus|all|distinct|corresponding)$/.test(keywordAt(index - 1)) ||
    (keywordAt(index - 1) === 'name' && keywordAt(index - 2) === 'by');

  for (const [index, token] of tokens.entries()) {
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    // After a dot, or before a comma, a word is a name however it is spelt.
    const word = before?.written === '.' || after?.written === ',' ? undefined : wordAt(index);
    const expectedTable: boolean = scope.expectsTable;
    scope.expectsTable = false;
    if (isName(token) && word !== 'row') scope.inRows = false;

    if (token.kind === 'symbol' && '([{'.includes(token.value)) {
      outer.push(scope);
      scope = {
        clause: expectedTable ? 'from' : 'none',
        expectsTable: expectedTable,
        defined: [...scope.defined],
        isBody: /^(as|materialized)$/.test(wordAt(index - 1) ?? ''),
      };
    } else if (token.kind === 'symbol' && ')]}'.includes(token.value)) {
      const { isBody } = scope;
      scope = outer.pop() ?? refuseQuery('its brackets do not match');
      if (scope.defining && isBody) scope.defined.push(scope.defining);
    } else if (word === 'select' && startsQuery(index)) {
      Object.assign(scope, { clause: 'select', defining: undefined });
    } else if (word === 'values' && (expectedTable || startsQuery(index)) && startsRow(after, tokens[index + 2])) {
      Object.assign(scope, { inRows: true, defining: undefined }, scope.clause === 'with' && { clause: 'select' });
    } else if (word === 'with' && (!before || before.written === '(')) {
      Object.assign(scope, { clause: 'with', isRecursive: wordAt(index + 1) === 'recursive' });
    } else if (word === 'from') {
      const isComparison = keywordAt(index - 1) === 'distinct' && /^(is|not)$/.test(keywordAt(index - 2));
      const isQuery =
        scope.clause !== 'none' ||
        !before ||
        before.written === '(' ||
        /^(all|distinct|union|except|intersect)$/.test(before.value);
      if (isQuery && !isComparison) Object.assign(scope, { clause: 'from', expectsTable: true, defining: undefined });
    } else if (
      word === 'join' ||
      word === 'table' ||
      (word === 'apply' && naming.hasApply && /^(cross|outer)$/.test(wordAt(index - 1) ?? '')) ||
      (word === 'straight_join' && scope.clause === 'from')
    ) {
      scope.expectsTable = true;
    } else if (expectedTable && (word === 'lateral' || word === 'only')) {
      scope.expectsTable = true;
    } else if (expectedTable && isName(token)) {
      lastTableAt = index;
      const { path, end } = readPath(tokens, index, naming);
      if (tokens[end]?.written === '(' && !spreadingFunctions.test(lowerAscii(path.join('.'))))
        refuseQuery(`it reads from the function ${path.join('.')}`);
      const isDefined = path.length === 1 && (scope.defined.includes(spelling(token)) || word === 'dual');
      if (tokens[end]?.written !== '(' && !isDefined) tables.push(path);
    } else if (expectedTable && token.kind !== 'number') {
      refuseQuery(`it reads from ${token.written}, which is not a table`);
    } else if (
      scope.clause === 'with' &&
      isName(token) &&
      word !== 'recursive' &&
      /^(with|recursive|,)$/i.test(before?.written ?? '')
    ) {
      scope.defining = spelling(token);
      if (scope.isRecursive) scope.defined.push(scope.defining);
    } else if (scope.clause === 'from' && (word === 'by' || (word === 'window' && wordAt(index + 2) === 'as'))) {
      if (word === 'window' || /^(group|order|sort|cluster|distribute)$/.test(keywordAt(index - 1)))
        scope.clause = 'select';
    } else {
      scope.expectsTable =
        (token.written === ',' && scope.clause === 'from' && !(scope.inRows && startsRow(after, tokens[index + 2]))) ||
        (naming.inTakesTable === true && word === 'in' && after?.written !== '(');
    }
  }
  if (outer.length > 0) refuseQuery('its brackets do not match');
  return tables;
}
