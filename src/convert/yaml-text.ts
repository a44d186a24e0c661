// Writes YAML with comments.

import { dump } from 'js-yaml';
import { isRecord } from '../support/records.ts';
import { singleLine } from './note.ts';
import { exactNumber, isNumeral, type Mapping } from './plain-data.ts';

/** Comments by the mapping that they are about, then by its key. */
export type YamlComments = Map<Mapping, Record<string, string | undefined>>;

/** The key of a comment on a list's whole item, which is then written on one line. */
export const wholeLine = '\n';

const lineWidth = 100;
const holdsNumber = /^(minimum|maximum|exclusiveM(in|ax)imum|multipleOf|must\w+|m(in|ax)_value)$/;

/** Block YAML with comments, which the library cannot write. It reads the same under YAML 1.1 and 1.2. */
export function yamlText(document: Mapping, heading: string[] = [], comments: YamlComments = new Map()): string {
  const mappingLines = (mapping: Mapping): string[] =>
    Object.entries(mapping).flatMap(([key, value]) => {
      if (value === undefined) return [];
      const own = comments.get(mapping);
      const comment = own && Object.hasOwn(own, key) ? own[key] : undefined;
      const [start, end] = [`${scalarText(key)}:`, comment ? `  # ${singleLine(comment)}` : ''];
      const inline = holdsNumber.test(key) && isWideNumber(value) ? value : inlineText(value);
      if (inline !== undefined) return [`${start} ${inline}${end}`];
      if (typeof value === 'string')
        return [`${start} ${value.endsWith('\n') ? '|' : '|-'}${end}`, ...textBlock(value)];
      return [start + end, ...blockLines(value).map(indented)];
    });
  const blockLines = (value: unknown): string[] =>
    Array.isArray(value)
      ? value.flatMap((item) => {
          const comment = comments.get(item)?.[wholeLine];
          if (comment) return `- ${flowText(item)}  # ${singleLine(comment)}`;
          const inline = typeof item === 'string' ? scalarText(item) : inlineText(item);
          const [first, ...rest] = inline === undefined ? blockLines(item) : [inline];
          return [`- ${first}`, ...rest.map(indented)];
        })
      : mappingLines(value as Mapping);
  return [...heading.map((line) => `# ${singleLine(line)}`), ...mappingLines(document), ''].join('\n');
}

/** A value on one line. */
export function flowText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flowText).join(', ')}]`;
  if (!isRecord(value)) {
    // Single quotes leave a pattern's backslashes as they are.
    const isPattern = typeof value === 'string' && value.includes('\\') && /^[ -&(-~]*$/.test(value);
    return isPattern ? `'${value}'` : scalarText(value, true);
  }
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${entries.map(([key, item]) => `${scalarText(key, true)}: ${flowText(item)}`).join(', ')}}`;
}

const indented = (line: string): string => (line === '' ? line : `  ${line}`);
const textBlock = (text: string): string[] => text.replace(/\n$/, '').split('\n').map(indented);

/** The model keeps such a number as text; in a file it is a number again. */
function isWideNumber(value: unknown): value is string {
  return typeof value === 'string' && isNumeral(value) && exactNumber(value) === undefined;
}

/** Undefined for a value that needs lines of its own. */
function inlineText(value: unknown): string | undefined {
  if (Array.isArray(value)) {
    if (value.some((item) => typeof item === 'object' && item !== null)) return undefined;
    const list = `[${value.map((item) => scalarText(item, true)).join(', ')}]`;
    return list.length <= lineWidth ? list : undefined;
  }
  if (isRecord(value)) return Object.values(value).some((item) => item !== undefined) ? undefined : '{}';
  return typeof value === 'string' && fitsBlock(value) ? undefined : scalarText(value);
}

function fitsBlock(text: string): boolean {
  return /^\S[^\n]*\n\s*\S/.test(text) && !/\s\n$|[ ]$|[^\P{C}\n]|[\u2028\u2029]/u.test(text);
}

function scalarText(value: unknown, inList = false): string {
  if (typeof value !== 'string') return dump(value ?? null).trimEnd();
  if (!/[\p{C}\u2028\u2029]/u.test(value) && !(inList && /[,:?[\]{}]/.test(value))) {
    return dump(value, { lineWidth: -1 }).trimEnd();
  }
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
