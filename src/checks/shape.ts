// A table's stored columns, and how a contract's names find them.

import { type Column, itemsStep, storedName, type Table } from '../contract/model.ts';
import type { DataType } from '../contract/physical-type.ts';
import type { ColumnPath } from '../contract/scalars.ts';
import { findByName } from '../support/names.ts';

/** What an engine knows about a table before it reads a row. */
export interface Shape {
  columns: StoredColumn[];
  /** Set for a database, whose catalog gives the physical types. On files the values must fit them instead. */
  catalog?: TypeEquivalence | undefined;
  /** Some rows of a text file have more or fewer fields than its header. */
  hasRaggedRows?: boolean | undefined;
  /** Stored dates and timestamps may be infinite, and the engine can test for it. */
  hasInfiniteTimes?: boolean | undefined;
  /** The data has not been opened, and is taken to have whichever column a rule names. */
  hasAnyColumn?: boolean | undefined;
  /** When the newest file changed. */
  modifiedAt?: Date | undefined;
}

export interface TypeEquivalence {
  /** `text`, `string` and `varchar` are one type. */
  oneTextType?: boolean;
  /** `CHAR` is one more name for it, and pads nothing. */
  charIsText?: boolean;
  /** All exact numbers are one type, and so are all floats. */
  oneNumberType?: boolean;
  /** All integers are one type. */
  oneIntegerType?: boolean;
}

export interface StoredColumn {
  name: string;
  type: DataType;
  /** The source has no types, as in CSV and JSON: each value is read as the declared type, or is mistyped. */
  readByValue?: boolean | undefined;
  /** The newest file of a set, if it lacks this column. */
  lackedBy?: string | undefined;
  /** Where the files of a set disagree: the type in each kind of file. */
  variants?: { type: DataType; file: string }[] | undefined;
}

/** A column or something nested in one, from the top-level column down. */
export interface Field {
  stored: StoredColumn;
  /** Declared, or made up for a column that only a rule names. */
  column: Column;
  /** The steps from the top-level column, which is not among them. */
  steps: { column: Column; isItem: boolean }[];
  /** Stored names: `lines[].sku`. */
  label: string;
  /** Unset where the source has no types. */
  type: DataType | undefined;
}

export const unknownType: DataType = { family: 'other', name: '', written: '' };

export function childField(parent: Field, column: Column, isItem: boolean): Field | undefined {
  const label = isItem ? `${parent.label}[]` : `${parent.label}.${storedName(column)}`;
  const child = { stored: parent.stored, column, steps: [...parent.steps, { column, isItem }], label };
  if (parent.type === undefined || parent.type.family === 'json') return { ...child, type: undefined };
  if (isItem && parent.type.family !== 'array') return undefined;
  const type =
    isItem || parent.type.family === 'map'
      ? parent.type.element
      : findByName(parent.type.fields ?? [], storedName(column))?.type;
  return type && { ...child, type };
}

/** Finds the stored column for each name that a table's contract uses. */
export class Fields {
  readonly #shape: Shape;
  readonly #table: Table;
  readonly #stored: Map<string, StoredColumn>;
  readonly #declared: Map<string, Column>;
  readonly #declaredAsStored: Set<string>;

  constructor(table: Table, shape: Shape) {
    this.#table = table;
    this.#shape = shape;
    this.#stored = new Map(shape.columns.map((column) => [column.name, column]));
    this.#declared = new Map(table.columns.map((column) => [column.name, column]));
    this.#declaredAsStored = new Set(table.columns.map(storedName));
  }

  declared(name: string): Column | undefined {
    return (
      this.#declared.get(name) ??
      this.#table.columns.find((column) => column.physicalName === name || column.id === name)
    );
  }

  /** Where a contract declares both `id` and `ID`, one stored column does not stand for both. */
  #inOtherCase(column: Column): StoredColumn | undefined {
    const stored = findByName(this.#shape.columns, storedName(column), this.#table.matching === 'dataframe');
    const isTaken = stored && this.#declared.has(column.name) && this.#declaredAsStored.has(stored.name);
    return isTaken ? undefined : stored;
  }

  #assumed(name: string): StoredColumn | undefined {
    return this.#shape.hasAnyColumn ? { name, type: unknownType, readByValue: true } : undefined;
  }

  find([name = '', ...rest]: ColumnPath): Field | undefined {
    const column = this.declared(name) ?? { name, tags: [] };
    const label = storedName(column);
    const stored = this.#stored.get(label) ?? this.#inOtherCase(column) ?? this.#assumed(label);
    if (!stored) return undefined;
    let field: Field | undefined = {
      stored,
      column,
      steps: [],
      label,
      type: stored.readByValue ? undefined : stored.type,
    };
    for (const step of rest) {
      if (!field) return undefined;
      const { items, properties = [] }: Column = field.column;
      const child = step === itemsStep ? items : properties.find(({ name, id }) => name === step || id === step);
      field = childField(field, child ?? { name: step, tags: [] }, step === itemsStep);
    }
    return field;
  }
}
