// Changes a YAML file in place. Whatever did not change keeps its bytes, and so its comments and layout.

import { isDeepStrictEqual } from 'node:util';
import { COLLECTION_STYLE, EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE } from 'js-yaml';
import { TrothError } from '../errors.ts';
import { present } from '../present.ts';
import { isRecord } from '../records.ts';
import { parseYaml } from './parse.ts';

type Mapping = Record<string, unknown>;

/** Gives a mapping as block YAML. When it is one entry, `holder` is the mapping that the entry is from. */
export type WriteYaml = (mapping: Mapping, holder?: Mapping) => string;

/** A mapping's entry from its key, or a list's from its dash, to the end of its value. */
interface Entry {
  key?: string;
  start: number;
  value: Span;
}

interface Span {
  end: number;
  /** Set for a block mapping or list, whose entries can be changed one by one. */
  entries?: Entry[];
}

function readSpans(text: string): Span {
  const events = parseEvents(text, {});
  let next = events.findIndex(({ type }) => type === EVENT_ID.MAPPING || type === EVENT_ID.SEQUENCE);
  /** Just past the next of these signs that is not in a comment. */
  function past(signs: string, from: number): number {
    let at = from;
    while (at < text.length && !signs.includes(text.charAt(at))) at = text[at] === '#' ? lineEnd(text, at) : at + 1;
    return at + 1;
  }
  function read(from: number): Span {
    const event = events[next++] as Event;
    if (event.type === EVENT_ID.ALIAS) return { end: event.anchorEnd };
    if (event.type === EVENT_ID.SCALAR) {
      if (event.valueStart < 0) return { end: Math.max(from, event.anchorEnd, event.tagEnd) };
      if (event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED)
        return { end: event.valueEnd + 1 };
      let end = event.valueEnd;
      while (/\s/.test(text.charAt(end - 1))) end--;
      return { end };
    }
    if (event.type !== EVENT_ID.MAPPING && event.type !== EVENT_ID.SEQUENCE) return { end: from };
    const isFlow = event.style === COLLECTION_STYLE.FLOW;
    const entries: Entry[] = [];
    let end = event.start + Number(isFlow);
    for (let first = events[next]; first && first.type !== EVENT_ID.POP; first = events[next]) {
      if (isFlow) end = read(end).end;
      else {
        const start = startAfter(text, end);
        const key = event.type === EVENT_ID.MAPPING && first.type === EVENT_ID.SCALAR && getScalarValue(text, first);
        const value = read(event.type === EVENT_ID.MAPPING ? past(':', read(start).end) : start + 1);
        entries.push({ start, value, ...(key !== false && { key }) });
        end = value.end;
      }
    }
    next++;
    if (!isFlow) return { end, entries };
    // A pair in a flow list, as in `[a: 1]`, has no brackets of its own.
    return { end: '[{'.includes(text.charAt(event.start)) ? past(']}', end) : end };
  }
  return read(0);
}

function lineEnd(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1);

/** Where the next thing starts that is not space or a comment. */
function startAfter(text: string, from: number): number {
  let at = from;
  while (at < text.length && /[\s#]/.test(text.charAt(at))) at = text[at] === '#' ? lineEnd(text, at) : at + 1;
  return at;
}

class Editor {
  readonly #text: string;
  readonly #write: WriteYaml;
  readonly #originals: Map<unknown, unknown>;
  readonly #splices: [start: number, end: number, text: string][] = [];

  constructor(text: string, write: WriteYaml, originals: Map<unknown, unknown>) {
    this.#text = text;
    this.#write = write;
    this.#originals = originals;
  }

  get result(): string {
    let [done, result] = [0, ''];
    for (const [start, end, text] of this.#splices.sort(([a], [b]) => a - b)) {
      result += this.#text.slice(done, Math.max(done, start)) + text;
      done = Math.max(done, end);
    }
    return result + this.#text.slice(done);
  }

  /** False when the value has to be written anew. */
  update({ entries }: Span, before: unknown, after: unknown): boolean {
    if (isDeepStrictEqual(before, after)) return true;
    if (entries && Array.isArray(before) && Array.isArray(after)) return this.#updateList(entries, before, after);
    if (!entries || !isRecord(before) || !isRecord(after)) return false;
    const keys = Object.keys(after);
    const written = (key: string): string => this.#write({ [key]: after[key] }, after);
    // What a merge key brings has no entry of its own.
    const isInherited = (key: string): boolean =>
      !entries.some((entry) => entry.key === key) && isDeepStrictEqual(before[key], after[key]);
    const own = [
      ...entries.flatMap(({ key }) => (key === '<<' ? key : [])),
      ...keys.filter((key) => !isInherited(key)),
    ];
    return this.#updateEntries(
      entries,
      own.map((key) => {
        const entry = entries.find((each) => each.key === key);
        return { entry, before: before[key], after: after[key], written: () => written(key) };
      }),
    );
  }

  #updateList(entries: Entry[], before: unknown[], after: unknown[]): boolean {
    let from = 0;
    const wanted = after.map((item) => {
      const original = this.#originals.get(item);
      const index = before.findIndex(
        (each, at) => at >= from && (original ? each === original : isDeepStrictEqual(each, item)),
      );
      if (index >= 0) from = index + 1;
      const written = (): string => {
        const isBlock = isRecord(item) && Object.keys(item).length > 0;
        const text = isBlock ? this.#write(item) : this.#write({ k: item }).replace(/^k:\s*/, '');
        return `- ${isBlock ? text.trimEnd().replace(/\n(?=.)/g, '\n  ') : text}`;
      };
      return { entry: entries[index], before: before[index], after: item, written };
    });
    return this.#updateEntries(entries, wanted);
  }

  #updateEntries(
    entries: Entry[],
    wanted: { entry: Entry | undefined; before: unknown; after: unknown; written(): string }[],
  ): boolean {
    const text = this.#text;
    const kept = new Set(wanted.flatMap(({ entry }) => entry ?? []));
    const first = entries.find((entry) => kept.has(entry));
    if (wanted.length === 0) return false;
    const head = present(entries[0]).start;
    const margin = ' '.repeat(head - lineStart(text, head));
    const indented = (lines: string): string => lines.trimEnd().replace(/\n(?=.)/g, `\n${margin}`);
    if (!first) {
      const all = wanted.map(({ written }) => written().trimEnd()).join('\n');
      this.#splices.push([head, lineEnd(text, present(entries.at(-1)).value.end), indented(all)]);
      return true;
    }
    // The first entry may share its line with a dash, so the next one moves up to take its place.
    const sharesLine = text.slice(head - margin.length, head) !== margin;
    if (sharesLine) this.#splices.push([head, first.start, '']);
    for (const { start, value } of entries.filter((each) => !kept.has(each))) {
      const [from, to] = [lineStart(text, start), lineEnd(text, value.end)];
      if (start > first.start) this.#splices.push([from - 1, to, '']);
      else if (!sharesLine) this.#splices.push([from, to + 1, '']);
    }

    let previous: Entry | undefined;
    for (const { entry, before, after, written } of wanted) {
      if (entry && !this.update(entry.value, before, after)) this.#replace(entry, indented(written()));
      if (entry) previous = entry;
      else if (!previous) this.#splices.push([first.start, first.start, `${indented(written())}\n${margin}`]);
      else {
        const at = lineEnd(text, previous.value.end);
        this.#splices.push([at, at, `\n${margin}${indented(written())}`]);
      }
    }
    return true;
  }

  /** The comment after the old value stays, unless the new one brings its own. */
  #replace({ start, value: { end } }: Entry, written: string): void {
    const [first = '', ...rest] = written.split('\n');
    const comment = / {2}# /.test(first) ? '' : this.#text.slice(end, lineEnd(this.#text, end));
    this.#splices.push([start, lineEnd(this.#text, end), [first + comment, ...rest].join('\n')]);
  }
}

function copyOf(value: unknown, originals?: Map<unknown, unknown>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  const copy = Array.isArray(value)
    ? value.map((item) => copyOf(item, originals))
    : Object.fromEntries(entries.map(([key, item]) => [key, copyOf(item, originals)]));
  originals?.set(copy, value);
  return copy;
}

function dropUndefined(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    if (item === undefined) delete (value as Mapping)[key];
    else dropUndefined(item);
  }
}

/**
 * The text after `edit` has changed its document. A new key goes after the one before it in its mapping.
 *
 * @example
 * editYaml('a: 1  # why\n', 'a.yaml', (document) => void (document.a = 2), (mapping) => yamlText(mapping)); // 'a: 2  # why\n'
 */
export function editYaml(text: string, file: string, edit: (document: Mapping) => void, write: WriteYaml): string {
  const [mark, source] = [
    text.startsWith('\uFEFF') ? '\uFEFF' : '',
    text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'),
  ];
  const [before, originals] = [parseYaml(source, file).value, new Map<unknown, unknown>()];
  const after = copyOf(before, originals) as Mapping;
  edit(after);
  dropUndefined(after);
  if (isDeepStrictEqual(before, after)) return text;
  const editor = new Editor(source, write, originals);
  const result = editor.update(readSpans(source), before, after) ? editor.result : write(after);
  let isRight = false;
  try {
    isRight = isDeepStrictEqual(copyOf(parseYaml(result, file).value), copyOf(after));
  } catch {}
  if (isRight) return mark + (text.includes('\r\n') ? result.replaceAll('\n', '\r\n') : result);
  throw new TrothError('yaml-uneditable', 'This file cannot be changed in place', {
    place: { file },
    hint: 'A value to change may be shared through an anchor. Write it out in each place.',
  });
}
