// The tables, fields and types that records have shown so far.

import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { isDouble } from '../extract/exact-json.ts';
import { looksLikeTimestamp } from './convert.ts';
import { type Cells, Spool } from './spool.ts';
import type { Field, Part } from './staged.ts';

export const flattenLimits = { depth: 100, columns: 4000, tables: 500 } as const;

const partTypes = ['BIGINT', 'DOUBLE', 'VARCHAR', 'BOOLEAN', 'DECIMAL'] as const;
export const [integerKind, doubleKind, textKind, booleanKind, decimalKind] = [0, 1, 2, 3, 4] as const;

export class Table {
  readonly path: string[];
  readonly columns: Part[];
  readonly keys: Key[] = [];
  readonly spool: Spool;
  readonly top: Key;

  constructor(path: string[], bookkeeping: Part[], scratch: Scratch) {
    this.path = path;
    this.columns = bookkeeping;
    this.spool = new Spool(scratch);
    this.top = new Key([]);
  }
}

/** A place in the records. It remembers where its values go, so that no name is worked out twice. */
export class Key {
  readonly path: string[];
  readonly inner = new Map<string, Key>();
  /** For each kind of value, its position in a row; 0 until one comes. */
  readonly positions = [0, 0, 0, 0, 0];
  readonly parts: Part[] = [];
  list: Table | undefined;
  wasNull = false;
  wholeDigits = 0;
  scale = 0;

  constructor(path: string[]) {
    this.path = path;
  }

  child(name: string): Key {
    let key = this.inner.get(name);
    if (key === undefined) {
      key = new Key([...this.path, name]);
      this.inner.set(name, key);
    }
    return key;
  }
}

export function tooMany(what: string, path: string[]): TrothError {
  return new TrothError(
    'records-too-wide',
    `The records need more than ${what}, at "${path.join('.').slice(0, 200)}"`,
    {
      hint: 'Are ids used as keys? Point records_path below them, or reshape the records with resource_normaliser.',
    },
  );
}

export function nullPathsOf(key: Key): string[][] {
  return [...(key.wasNull ? [key.path] : []), ...[...key.inner.values()].flatMap(nullPathsOf)];
}

export function addPart(table: Table, key: Key, kind: number, firstText?: string): number {
  const position = table.columns.length;
  if (position > flattenLimits.columns) throw tooMany(`${flattenLimits.columns} columns`, key.path);
  const startsWithTimestamp = firstText !== undefined && looksLikeTimestamp(firstText);
  const part = { column: `c${position}`, type: partTypes[kind] ?? 'VARCHAR', startsWithTimestamp };
  if (key.parts.length === 0) table.keys.push(key);
  key.parts.push(part);
  table.columns.push(part);
  key.positions[kind] = position;
  return position;
}

export function addWrittenNumber(table: Table, key: Key, text: string, cells: Cells): void {
  const [, whole, fraction] = /^-?(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  let kind: number = decimalKind;
  if (whole !== undefined && fraction === undefined) {
    if (BigInt.asIntN(64, BigInt(text)) === BigInt(text)) kind = integerKind;
  } else if (isDouble(text)) kind = doubleKind;
  if (kind === decimalKind) {
    key.wholeDigits = Math.max(key.wholeDigits, whole?.length ?? Number.POSITIVE_INFINITY);
    key.scale = Math.max(key.scale, fraction?.length ?? 0);
  }
  cells[key.positions[kind] || addPart(table, key, kind)] = text;
}

/** Settles a decimal's type now that all its digits are known, with room for later loads. Past 38 digits it is text. */
export function fieldOf({ path, parts, wholeDigits, scale }: Key): Field {
  const decimal = parts.find((part) => part.type === 'DECIMAL');
  const roomyScale = scale === 0 ? 0 : Math.max(scale, Math.min(18, 38 - wholeDigits));
  if (decimal) decimal.type = wholeDigits + scale > 38 ? 'VARCHAR' : `DECIMAL(38,${roomyScale})`;
  return { path, parts };
}
