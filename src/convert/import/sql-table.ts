// Builds a table from its DDL.

import { isDeepStrictEqual } from 'node:util';
import type { Column, Constraints, Table } from '../../contract/model.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { quoteName } from '../../support/sql-text.ts';
import { draftColumn, rowCondition, uniqueTogether } from '../draft.ts';
import { checkAsConstraints } from './sql-check.ts';
import { after, asQueryText, dottedName, nameList, placeIn, type SqlText, type Token, written } from './sql-tokens.ts';
import { columnOfType } from './sql-type.ts';

export interface Reference {
  columns: string[];
  table: string[];
  /** Empty means the primary key. */
  targets: string[];
}

/** An enum, or a domain: a type with constraints, in which `VALUE` is the column. */
export type UserType = { values: Scalar[] } | { base: Token[]; constraints: Token[]; isUsed?: boolean };

export interface Script extends SqlText {
  dialect: string | undefined;
  /** By the last part of the name, in lower case. */
  types: Map<string, UserType>;
  note(table: Table, message: string): void;
}

const endsType =
  /^(NOT|NULL|PRIMARY|UNIQUE|REFERENCES|FOREIGN|CHECK|CONSTRAINT|DEFAULT|COMMENT|OPTIONS|COLLATE|CHARSET|GENERATED|AS|IDENTITY|AUTO_?INCREMENT|ON|ENCODE|DISTKEY|SORTKEY|CODEC|MATERIALIZED|ALIAS|TTL|SPARSE|ROWGUIDCOL|MASKED|MASKING|MASK|STORAGE|COMPRESSION|INVISIBLE|VISIBLE|ZEROFILL|KEY)$/;

/** A column's definition after its name, as the type and the constraints that follow it. */
export function splitType(tokens: Token[]): [type: Token[], constraints: Token[]] {
  const end = tokens.findIndex(
    ({ key }, index) =>
      endsType.test(key) || /^(CHARACTER SET|WITH (MASKING|TAG))$/.test(`${key} ${tokens[index + 1]?.key}`),
  );
  return end < 0 ? [tokens, []] : [tokens.slice(0, end), tokens.slice(end)];
}

function withValueAs(name: string, tokens: Token[]): Token[] {
  return tokens.map((token) =>
    token.key === 'VALUE'
      ? { ...token, kind: 'name', key: '', value: name, rewritten: quoteName(name) }
      : { ...token, children: withValueAs(name, token.children) },
  );
}

export const checksIn = (tokens: Token[]): Token[][] =>
  tokens.flatMap((token, index) =>
    token.kind === 'group' && tokens[index - 1]?.key === 'CHECK' ? [token.children] : [],
  );

/** A table as its statements build it up. */
export class TableDefinition {
  readonly table: Table;
  readonly qualifiedName: string[];
  readonly references: Reference[] = [];
  /** The tables that inherit from this one. */
  readonly heirs: TableDefinition[] = [];
  readonly #script: Script;
  readonly #columns = new Map<string, Column>();
  /** Columns that the table may declare once more. */
  readonly #inherited = new Set<string>();
  /** Each column as its type alone describes it, and each CHECK, for the tables that are made from this one. */
  readonly #typed = new Map<string, Column>();
  readonly #checks: Token[][] = [];

  constructor(table: Table, qualifiedName: string[], script: Script) {
    this.table = table;
    this.qualifiedName = qualifiedName;
    this.#script = script;
  }

  readonly findColumn = (name: string): Column | undefined =>
    this.#columns.get(name) ?? this.table.columns.find((column) => column.name.toLowerCase() === name.toLowerCase());

  /** The comma-separated parts of `CREATE TABLE` or `ALTER TABLE … ADD`. A constraint may name a later column. */
  addParts(parts: Token[][]): void {
    const added = parts.map((part) => (isTableConstraint(part) ? undefined : this.#addColumn(part)));
    for (const [index, part] of parts.entries()) {
      const column = added[index];
      this.#addConstraints(column ? part.slice(1) : part, column);
    }
  }

  /** Takes another table's columns with their NOT NULL, as `INHERITS` and `LIKE` do. */
  copy(source: TableDefinition, { checks, keys }: { checks: boolean; keys: boolean }): void {
    for (const { name, required, unique } of source.table.columns) {
      const column = this.#columns.get(name) ?? this.#keep(structuredClone(present(source.#typed.get(name))));
      Object.assign(column, required && { required }, keys && unique && { unique });
      this.#inherited.add(name);
    }
    if (checks) for (const condition of source.#checks) this.#addCheck(condition);
    if (!keys) return;
    this.table.primaryKey = source.table.primaryKey;
    this.table.rules.push(...source.table.rules.filter(({ kind }) => kind === 'duplicateValues'));
  }

  removeColumn(column: Column): void {
    this.#columns.delete(column.name);
    this.table.columns = this.table.columns.filter((own) => own !== column);
  }

  addUnique(names: string[], at: Token | undefined): void {
    const [only, ...others] = this.#resolve(names, at);
    if (only && others.length === 0) only.unique = true;
    else if (only) this.table.rules.push(uniqueTogether([only, ...others].map((column) => column.name)));
  }

  #resolve(names: string[], at: Token | undefined): Column[] {
    return names.map((name) => this.findColumn(name) ?? this.#refuse(`${this.table.name} has no column "${name}"`, at));
  }

  #refuse(message: string, at: Token | undefined): never {
    throw new TrothError('sql-invalid', message, { place: placeIn(this.#script, at?.start ?? 0) });
  }

  #addColumn([name, ...rest]: Token[]): Column {
    if (!name || name.kind === 'symbol' || name.kind === 'group') this.#refuse('A column name is missing here', name);
    const inherited = this.#inherited.delete(name.value) && this.#columns.get(name.value);
    if (inherited) return inherited;
    if (this.#columns.has(name.value)) this.#refuse(`The column "${name.value}" is declared twice`, name);
    const [type] = splitType(rest);
    const typeText = written(this.#script, type);
    const { parts, constraints } = this.#resolveType(name.value, type);
    const column = this.#keep(draftColumn(name.value, parts));
    this.#addConstraints(withValueAs(column.name, constraints), column);
    if (this.#script.dialect === 'clickhouse' && !/^(LowCardinality\()?Nullable\(/i.test(typeText))
      column.required = true;
    if (type.length > 0 && !column.logicalType && !/json|variant|super/i.test(column.physicalType ?? '')) {
      this.#script.note(this.table, `${column.name} has no logical type: ODCS has none for ${typeText}`);
    }
    return column;
  }

  #keep(column: Column): Column {
    this.#typed.set(column.name, structuredClone(column));
    this.#columns.set(column.name, column);
    this.table.columns.push(column);
    return column;
  }

  /** Follows domains down to a built-in type, and gathers their constraints. */
  #resolveType(name: string, type: Token[], seen: UserType[] = []): { parts: Partial<Column>; constraints: Token[] } {
    const [path, [brackets]] = dottedName(type);
    const own = this.#script.types.get(String(path.at(-1)).toLowerCase());
    if (!own || seen.includes(own)) {
      return { parts: columnOfType(written(this.#script, type), this.#script.dialect), constraints: [] };
    }
    if (brackets?.value === '[') {
      const { parts, constraints } = this.#resolveType(name, type.slice(0, type.indexOf(brackets)), seen);
      const items = draftColumn('items', { ...parts, required: after(constraints, 'NOT', 'NULL') && true });
      for (const condition of checksIn(constraints)) {
        if (applyCheck(withValueAs(items.name, condition), () => items)) continue;
        this.#script.note(this.table, `CHECK (${written(this.#script, condition)}) on the items of ${name}`);
      }
      return { parts: { logicalType: 'array', items }, constraints: [] };
    }
    if ('values' in own) return { parts: { logicalType: 'string', allowedValues: own.values }, constraints: [] };
    own.isUsed = true;
    const base = this.#resolveType(name, own.base, [...seen, own]);
    return { parts: base.parts, constraints: [...base.constraints, ...own.constraints] };
  }

  #addConstraints(tokens: Token[], column: Column | undefined): void {
    const subjects = (rest: Token[]): string[] => (column ? [column.name] : nameList(rest));
    if (column) {
      if (after(tokens, 'NOT', 'NULL')) column.required = true;
      column.description = descriptionIn(tokens) ?? column.description;
    }
    const primary = after(tokens, 'PRIMARY', 'KEY');
    if (primary) {
      const key = this.#resolve(subjects(primary), tokens[0]);
      this.table.primaryKey = key.map(({ name }) => name);
      for (const part of key) part.required = true;
    }
    const unique = after(tokens, 'UNIQUE');
    if (unique) this.addUnique(subjects(unique), tokens[0]);
    const target = after(tokens, 'REFERENCES');
    if (target) {
      const [table, rest] = dottedName(target);
      const columns = this.#resolve(subjects(tokens), tokens[0]).map(({ name }) => name);
      this.references.push({ columns, table, targets: nameList(rest.slice(0, 1)) });
    }
    for (const condition of checksIn(tokens)) this.#addCheck(condition);
    if (!column && tokens.some(({ key }) => key === 'EXCLUDE')) {
      this.#script.note(this.table, written(this.#script, tokens));
    }
  }

  #addCheck(condition: Token[]): void {
    this.#checks.push(condition);
    if (applyCheck(condition, this.findColumn)) return;
    const rule = rowCondition(asQueryText(this.#script, condition));
    // A dump repeats a parent's CHECK in the table that inherits it.
    if (!this.table.rules.some(({ description }) => description === rule.description)) this.table.rules.push(rule);
  }
}

/** Sets the constraints that a CHECK amounts to. False when it must stay a query. */
export function applyCheck(condition: Token[], findColumn: (name: string) => Column | undefined): boolean {
  const isUnset = ([column, constraints]: [Column, Constraints]): boolean =>
    (Object.keys(constraints) as (keyof Constraints)[]).every(
      (key) => column[key] === undefined || isDeepStrictEqual(column[key], constraints[key]),
    );
  // Two limits of one kind on a column stay a query, so that neither replaces the other.
  const findings = checkAsConstraints(condition, findColumn);
  return findings?.every((finding) => isUnset(finding) && Object.assign(...finding)) ?? false;
}

/** `key`, `index` and the like are also legal column names, which a type then follows. */
function isTableConstraint([first, second, third]: Token[]): boolean {
  const key = first?.key ?? '';
  if (/^(CONSTRAINT|UNIQUE|CHECK)$/.test(key)) return true;
  if (
    /^(PRIMARY KEY|FOREIGN KEY|PERIOD FOR|EXCLUDE USING|(FULLTEXT|SPATIAL) (KEY|INDEX))$/.test(`${key} ${second?.key}`)
  )
    return true;
  if (!/^(KEY|INDEX|FULLTEXT|SPATIAL|EXCLUDE)$/.test(key)) return false;
  const listsColumns =
    third?.kind === 'group' && /^(word|name)$/.test(third.children[0]?.kind ?? '') && third.children[0]?.key !== 'MAX';
  return second?.kind === 'group' || listsColumns || /^(USING|CLUSTERED|NONCLUSTERED)$/.test(third?.key ?? '');
}

/** `COMMENT 'x'`, `COMMENT = 'x'` or `OPTIONS (description = 'x')`. */
export function descriptionIn(tokens: Token[]): string | undefined {
  const rest = after(tokens, 'COMMENT') ?? after(after(tokens, 'OPTIONS')?.[0]?.children ?? [], 'DESCRIPTION');
  const value = rest?.find((token) => token.key !== '=');
  return value?.kind === 'text' || value?.kind === 'name' ? value.value : undefined;
}
