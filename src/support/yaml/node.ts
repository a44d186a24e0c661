// A YAML value that knows its place in the file.

import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE } from 'js-yaml';
import { type Place, TrothError } from '../errors.ts';
import { present } from '../present.ts';

export type YamlPath = readonly PropertyKey[];

interface Source {
  file: string;
  text: string;
  lineStarts?: number[];
}

interface Position {
  /** Where a mapping entry's key starts, or else the value. */
  offset: number;
  /** A plain scalar's spelling. */
  written?: string | undefined;
  children?: Map<string | number, Position> | undefined;
  /** How many values and levels it holds once aliases are expanded. */
  size: number;
  depth: number;
}

function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (const lineEnd = /\r\n?|\n/g; lineEnd.test(text); ) starts.push(lineEnd.lastIndex);
  return starts;
}

function placeAt(source: Source, offset: number): Place {
  source.lineStarts ??= lineStartsOf(source.text);
  const starts = source.lineStarts;
  let low = 0;
  let high = starts.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return { file: source.file, line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
}

/** A value of a YAML document that knows where it was written. */
export class YamlNode<Value = unknown> {
  readonly value: Value;
  readonly #source: Source;
  readonly #position: Position | undefined;

  constructor(value: Value, source: Source, position?: Position) {
    this.value = value;
    this.#source = source;
    this.#position = position;
  }

  /** An entry of a mapping or list. One that is absent has the value `undefined` and this node's place. */
  get<Key extends keyof NonNullable<Value>>(key: Key): YamlNode<NonNullable<Value>[Key] | undefined> {
    return this.#child(key) as YamlNode<NonNullable<Value>[Key] | undefined>;
  }

  /** The node at the end of a path, such as a zod issue's. */
  at(path: YamlPath): YamlNode {
    return path.reduce<YamlNode>((node, key) => node.#child(key), this);
  }

  #child(key: PropertyKey): YamlNode {
    const holder = this.value as Record<PropertyKey, unknown> | null;
    const value = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key) ? holder[key] : undefined;
    const own = this.#position;
    const position = own && (own.children?.get(key as string | number) ?? { offset: own.offset, size: 0, depth: 0 });
    return new YamlNode(value, this.#source, position);
  }

  /** A list's elements; none when this is not a list. */
  items(): YamlNode<NonNullable<Value> extends readonly (infer Item)[] ? Item : unknown>[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.#child(index) as never) : [];
  }

  get place(): Place {
    return this.#position ? placeAt(this.#source, this.#position.offset) : { file: this.#source.file };
  }

  /** A scalar as its author spelt it: `1.10`, not `1.1`. */
  get written(): string {
    return this.#position?.written ?? String(this.value);
  }

  /** Turns a number or boolean at this path into its spelling, in the document itself: `keepAsText(['metadata', 'version'])`. */
  keepAsText(path: YamlPath): void {
    const node = this.at(path);
    if (typeof node.value !== 'number' && typeof node.value !== 'boolean') return;
    (this.at(path.slice(0, -1)).value as Record<PropertyKey, unknown>)[present(path.at(-1))] = node.written;
  }
}

/** Finds each value's position, and refuses repeated keys and aliases that loop or blow up. */
export function locateNodes(
  events: Event[],
  text: string,
  file: string,
  limits: { depth: number; values: number },
): { source: Source; roots: Position[] } {
  const source: Source = { file, text };
  const anchors = new Map<string, Position>();
  let next = 0;
  const refusal = (code: string, message: string, offset: number, hint?: string): TrothError =>
    new TrothError(code, message, { place: placeAt(source, offset), hint });

  function read(fallbackOffset: number): Position {
    const event = events[next++];
    if (!event || !('anchorStart' in event)) return { offset: fallbackOffset, size: 1, depth: 0 };
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      const target = anchors.get(anchor ?? '') ?? { size: 1, depth: 0 };
      if (target.size === 0) throw refusal('yaml-alias-loop', `The alias *${anchor} holds itself`, event.anchorStart);
      return { ...target, offset: event.anchorStart - 1 };
    }
    const position: Position = { offset: fallbackOffset, written: undefined, children: undefined, size: 0, depth: 0 };
    if (anchor !== undefined) anchors.set(anchor, position);
    if (event.type === EVENT_ID.SCALAR) {
      if (event.valueStart >= 0) position.offset = event.valueStart;
      if (event.style === SCALAR_STYLE.PLAIN) position.written = getScalarValue(text, event);
      position.size = 1;
      return position;
    }
    position.offset = event.start;
    position.children = event.type === EVENT_ID.MAPPING ? readMapping(event.start) : readList(event.start);
    next++;
    position.size = 1;
    for (const child of position.children.values()) {
      position.size += child.size;
      position.depth = Math.max(position.depth, child.depth + 1);
    }
    if (position.size > limits.values || position.depth > limits.depth) {
      const limit = `${limits.values} values or ${limits.depth} levels`;
      throw refusal('yaml-too-large', `With its aliases expanded, the file has more than ${limit}`, event.start);
    }
    return position;
  }

  function readList(offset: number): Map<number, Position> {
    const items = new Map<number, Position>();
    while (events[next]?.type !== EVENT_ID.POP) items.set(items.size, read(offset));
    return items;
  }

  function readMapping(offset: number): Map<string | number, Position> {
    const entries = new Map<string | number, Position>();
    for (let event = events[next]; event && event.type !== EVENT_ID.POP; event = events[next]) {
      const key = read(offset);
      const name = key.written ?? (event.type === EVENT_ID.SCALAR ? getScalarValue(text, event) : entries.size);
      const earlier = entries.get(name);
      if (earlier) {
        const hint = `Keep this one or the one on line ${placeAt(source, earlier.offset).line}.`;
        throw refusal('yaml-repeated-key', `The key "${name}" is written twice`, key.offset, hint);
      }
      const value = read(key.offset);
      value.offset = key.offset;
      entries.set(name, value);
    }
    const merged = entries.get('<<');
    if (!merged) return entries;
    entries.delete('<<');
    for (const { children } of merged.children?.has(0) ? merged.children.values() : [merged]) {
      for (const [name, value] of children ?? []) if (!entries.has(name)) entries.set(name, value);
    }
    return entries;
  }

  const roots: Position[] = [];
  while (next < events.length) {
    next++;
    roots.push(read(0));
    next++;
  }
  return { source, roots };
}
