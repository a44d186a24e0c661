import type { Column, Constraints, Table } from '../../contract/model.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { TrothError } from '../../support/errors.ts';
import { draftColumn, rowCondition, uniqueTogether } from '../draft.ts';
import { checkAsConstraints } from './sql-check.ts';
import { after, dottedName, nameList, placeIn, type SqlText, type Token, written } from './sql-tokens.ts';
import { columnOfType } from './sql-type.ts';

export interface Reference {
  columns: string[];
  table: string[];
  /** Empty means the primary key. */
  targets: string[];
}

export interface Script extends SqlText {
  /** The values of each `CREATE TYPE … AS ENUM`, by its name in lower case. */
  enums: Map<string, Scalar[]>;
  /** As in ClickHouse, where only a `Nullable(…)` column holds nulls. */
  nullableByType: boolean;
  note(table: Table, message: string): void;
}

const endsType =
  /^(NOT|NULL|PRIMARY|UNIQUE|REFERENCES|FOREIGN|CHECK|CONSTRAINT|DEFAULT|COMMENT|OPTIONS|COLLATE|CHARSET|GENERATED|AS|IDENTITY|AUTO_?INCREMENT|ON|ENCODE|DISTKEY|SORTKEY|CODEC|MATERIALIZED|ALIAS|TTL|SPARSE|ROWGUIDCOL|MASKED|MASKING|MASK|STORAGE|COMPRESSION|INVISIBLE|VISIBLE|ZEROFILL|KEY)$/;

/** A table as its statements build it up. */
export class TableDefinition {
  readonly table: Table;
  readonly qualifiedName: string[];
  readonly references: Reference[] = [];
  readonly #script: Script;
  readonly #columns = new Map<string, Column>();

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
    if (this.#columns.has(name.value)) this.#refuse(`The column "${name.value}" is declared twice`, name);
    const end = rest.findIndex(
      ({ key }, index) =>
        endsType.test(key) || /^(CHARACTER SET|WITH (MASKING|TAG))$/.test(`${key} ${rest[index + 1]?.key}`),
    );
    const type = end < 0 ? rest : rest.slice(0, end);
    const values = this.#script.enums.get(dottedName(type)[0].at(-1)?.toLowerCase() ?? '');
    const isList = type.at(-1)?.value === '[';
    const ofEnum: Partial<Column> = { logicalType: 'string', allowedValues: values };
    const typed = !values
      ? columnOfType(written(this.#script, type))
      : isList
        ? { logicalType: 'array' as const, items: draftColumn('items', ofEnum) }
        : ofEnum;
    const column = draftColumn(name.value, typed);
    if (this.#script.nullableByType && !/^(LowCardinality\()?Nullable\(/i.test(written(this.#script, type)))
      column.required = true;
    if (type.length > 0 && !column.logicalType && !/json|variant|super/i.test(column.physicalType ?? '')) {
      this.#script.note(
        this.table,
        `${column.name} has no logical type: ODCS has none for ${written(this.#script, type)}`,
      );
    }
    this.#columns.set(column.name, column);
    this.table.columns.push(column);
    return column;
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
    for (const [index, token] of tokens.entries()) {
      const condition = tokens[index + 1];
      if (token.key === 'CHECK' && condition?.kind === 'group') this.#addCheck(condition.children);
    }
    if (!column && tokens.some(({ key }) => key === 'EXCLUDE' || key === 'LIKE')) {
      this.#script.note(this.table, written(this.#script, tokens));
    }
  }

  #addCheck(condition: Token[]): void {
    const findings = checkAsConstraints(condition, this.findColumn);
    const isUnset = ([column, constraints]: [Column, Constraints]): boolean =>
      (Object.keys(constraints) as (keyof Constraints)[]).every(
        (key) => column[key] === undefined || column[key] === constraints[key],
      );
    // Two limits of one kind on a column stay a query, so that neither replaces the other.
    if (findings?.every((finding) => isUnset(finding) && Object.assign(...finding))) return;
    this.table.rules.push(rowCondition(written(this.#script, condition)));
  }
}

/** `key`, `index` and the like are also legal column names, which a type then follows. */
function isTableConstraint([first, second, third]: Token[]): boolean {
  const key = first?.key ?? '';
  if (/^(CONSTRAINT|UNIQUE|CHECK|LIKE)$/.test(key)) return true;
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
