// What the translators of other tools' checks share. They write Troth's own rules, which the one reader then reads.

import { isRecord } from '../../support/records.ts';
import type { Column, LogicalType } from '../model.ts';

export type Mapping = Record<string, unknown>;

export type DeclaredType = Pick<Column, 'logicalType' | 'physicalType'>;

/** One of another tool's checks. */
export type Translation = {
  /** The table that the check names, if it does. */
  table?: string | undefined;
  /** The check as its author would recognise it. */
  label: string;
} & (
  | {
      /** Each has the `implementation` of a Troth rule, or a `query` with an operator in its place, and may have a name, description and severity. */
      entries: Mapping[];
      /** The columns that it needs, each with the type that it takes the column for. */
      columns: Map<string, LogicalType | undefined>;
      /** The types that it demands. Only a column's declaration can state those. */
      types: Map<string, DeclaredType>;
      /** The other tables that it reads, with their columns. */
      tables: Map<string, string[]>;
    }
  /** Why it has no equivalent. */
  | { obstacle: string }
);

export class Untranslatable extends Error {}

/** Gathers what one check comes to. */
export class CheckWriter {
  readonly #entries: Mapping[] = [];
  readonly #columns = new Map<string, LogicalType | undefined>();
  readonly #types = new Map<string, DeclaredType>();
  readonly #tables = new Map<string, string[]>();
  readonly #keys: Mapping;
  readonly #unread: Set<string>;
  readonly #keepsVariables: boolean;

  /** `keys` are the check's arguments. One that is never taken stops the translation, as it may change the meaning. */
  constructor(keys: unknown, keepsVariables = false) {
    this.#keepsVariables = keepsVariables;
    this.#keys = isRecord(keys) ? keys : {};
    this.#unread = new Set(Object.keys(this.#keys).filter((key) => this.#keys[key] !== null));
  }

  take(key: string): unknown {
    this.#unread.delete(key);
    return this.#keys[key] ?? undefined;
  }

  column(name: unknown, type?: LogicalType): string {
    if (typeof name !== 'string' || name === '') throw new Untranslatable('it names no column');
    this.#columns.set(name, type ?? this.#columns.get(name));
    return name;
  }

  /** The column as an expression writes it. */
  operand(name: unknown, type?: LogicalType): string {
    return `\`${this.column(name, type).replaceAll('`', '``')}\``;
  }

  declareType(name: unknown, type: DeclaredType): void {
    this.#types.set(this.column(name), type);
  }

  otherTable(name: string, columns: string[] = []): void {
    this.#tables.set(name, columns);
  }

  addTrothRule(implementation: Mapping, info: Mapping): void {
    this.#entries.push({ ...info, implementation });
  }

  translate(head: Pick<Translation, 'table' | 'label'>, write: () => void): Translation {
    try {
      write();
      const [unread] = this.#unread;
      if (unread !== undefined) throw new Untranslatable(`"${unread}" has no equivalent`);
      if (!this.#keepsVariables && /\$\{\s*[\w.]+\s*\}/.test(JSON.stringify(this.#entries)))
        throw new Untranslatable('it has a variable');
      return { ...head, entries: this.#entries, columns: this.#columns, types: this.#types, tables: this.#tables };
    } catch (error) {
      if (error instanceof Untranslatable) return { ...head, obstacle: error.message };
      throw error;
    }
  }
}

/** A value, or a list of them, as an expression writes it. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.flatMap((item) => (item === null ? [] : literal(item))).join(', ')}]`;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'string' || typeof value === 'number') return JSON.stringify(value);
  throw new Untranslatable('one of its values is computed, or missing');
}

/** A file's column holds text unless it is declared, so a check that compares it with numbers must declare it. */
export function typeFor(...values: unknown[]): LogicalType | undefined {
  const given = values.flat().filter((value) => value !== undefined && value !== null);
  return given.length > 0 && given.every((value) => typeof value === 'number') ? 'number' : undefined;
}
