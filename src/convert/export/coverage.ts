// Tracks which promises an export kept, so that the rest are listed.

import { allColumns } from '../../contract/columns.ts';
import type { Table } from '../../contract/model.ts';
import { type Column, type Constraints, type Contract, formatPath } from '../../contract/model.ts';
import type { Rule } from '../../contract/rules.ts';
import type { ColumnPath } from '../../contract/scalars.ts';
import type { Note } from '../note.ts';
import { constraintsOf, describeRule } from './describe.ts';

type TablePromise = 'primaryKey' | 'forbidsExtraColumns';

/**
 * Records which promises an exporter wrote. Every other promise is reported as left out, so a constraint that an
 * exporter does not know cannot vanish without a word.
 */
export class Coverage {
  readonly #kept = new Map<Column | Table, Set<string>>();
  readonly #keptRules = new Set<Rule>();
  readonly #changes = new Map<Column | Table, string[]>();
  #complete = false;

  /** Gives the value of a promise that the caller is about to write. */
  keep<Key extends keyof Constraints>(column: Column, key: Key): Column[Key];
  keep<Key extends TablePromise>(table: Table, key: Key): Table[Key];
  keep(owner: Column | Table, key: string): unknown {
    this.#kept.set(owner, (this.#kept.get(owner) ?? new Set<string>()).add(key));
    return owner[key as keyof typeof owner];
  }

  /** Writes a constraint if it is set. When `write` gives undefined, the constraint counts as left out. */
  write<Key extends keyof Constraints, Written>(
    column: Column,
    key: Key,
    write: (value: NonNullable<Column[Key]>) => Written | undefined,
  ): Written | undefined {
    const value = column[key];
    const written = value === undefined || value === null ? undefined : write(value);
    if (written !== undefined) this.keep(column, key);
    return written;
  }

  keepRule(rule: Rule): void {
    this.#keptRules.add(rule);
  }

  /** For a target that holds the whole model, except what it passes to `change`. */
  keepEverything(): void {
    this.#complete = true;
  }

  /** Something was written, but not as the contract has it. */
  change(owner: Column | Table, message: string): void {
    this.#changes.set(owner, [...(this.#changes.get(owner) ?? []), message]);
  }

  notes(contract: Contract): Note[] {
    const at = (path: string, messages: string[]): Note[] => messages.map((message) => ({ path, message }));
    const rulesLeftOut = (rules: Rule[], pathOf: (path?: ColumnPath) => string): Note[] =>
      rules
        .filter((rule) => !this.#complete && !this.#keptRules.has(rule))
        .map((rule) => ({ path: pathOf(rule.column), message: describeRule(rule) }));
    return [
      ...contract.tables.flatMap((table) => {
        const pathOf = (path: ColumnPath = []): string => formatPath([table.name, ...path]);
        return [
          ...at(table.name, this.#leftOut(table, tablePromises(table))),
          ...allColumns(table.columns).flatMap(({ column, path }) =>
            at(pathOf(path), this.#leftOut(column, constraintsOf(column))),
          ),
          ...rulesLeftOut(table.rules, pathOf),
        ];
      }),
      ...rulesLeftOut(contract.rules, () => contract.id),
    ];
  }

  #leftOut(owner: Column | Table, promises: [key: string, text: string][]): string[] {
    const missing = this.#complete ? [] : promises.filter(([key]) => !this.#kept.get(owner)?.has(key));
    return [
      ...(this.#changes.get(owner) ?? []),
      ...(missing.length > 0 ? [missing.map(([, text]) => text).join('; ')] : []),
    ];
  }
}

function tablePromises(table: Table): [TablePromise, string][] {
  const promises: [TablePromise, string][] = [];
  if (table.primaryKey.length > 0) promises.push(['primaryKey', `primary key (${table.primaryKey.join(', ')})`]);
  if (table.forbidsExtraColumns) promises.push(['forbidsExtraColumns', 'no extra columns']);
  return promises;
}
