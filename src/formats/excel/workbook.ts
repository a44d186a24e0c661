// Opens an .xlsx workbook: its sheets, styles and shared texts.

import { posix } from 'node:path';
import { decodeXml, type XmlVisitor, xmlParser } from '../../support/xml.ts';
import type { ZipEntry } from '../zip-archive.ts';
import { meaningOf, type NumberMeaning, unescapeText } from './cell-text.ts';

export interface Sheet {
  name: string;
  isHidden: boolean;
  entry: ZipEntry;
}

export interface Workbook {
  sheets: Sheet[];
  sharedStrings: string[];
  /** By style number. */
  meanings: NumberMeaning[];
  countsFrom1904: boolean;
}

// Shared strings stay in memory while a sheet is read.
const mostSharedCharacters = 500_000_000;
const mostSharedStrings = 20_000_000;

/** Streams one part of a workbook through `visitor`, until its end or until `isDone`. */
export async function visitPart(
  entry: ZipEntry | undefined,
  visitor: XmlVisitor,
  isDone?: () => boolean,
): Promise<void> {
  if (!entry) return;
  const parser = xmlParser(visitor);
  const decoder = new TextDecoder('utf-8', { fatal: true });
  for await (const chunk of entry.read()) {
    parser.write(decoder.decode(chunk, { stream: true }));
    if (isDone?.()) return;
  }
  parser.end();
}

/** Gathers the text of `<t>` and `<v>` elements, without the pronunciation hints of East Asian text. */
export class TextGatherer {
  #text = '';
  #isInText = false;
  #isInHint = false;

  open(name: string): void {
    if (name === 'rPh') this.#isInHint = true;
    this.#isInText = (name === 'v' || name === 't') && !this.#isInHint;
  }

  add(text: string): void {
    if (this.#isInText) this.#text += text;
  }

  close(name: string): void {
    if (name === 'rPh') this.#isInHint = false;
    this.#isInText = false;
  }

  take(): string {
    const text = this.#text;
    this.#text = '';
    return unescapeText(text);
  }
}

async function readSharedStrings(entry: ZipEntry | undefined): Promise<string[]> {
  const strings: string[] = [];
  const gatherer = new TextGatherer();
  let characters = 0;
  await visitPart(entry, {
    open: (name) => gatherer.open(name),
    text(text) {
      characters += text.length;
      gatherer.add(text);
    },
    close(name) {
      gatherer.close(name);
      if (name === 'si') strings.push(gatherer.take());
      if (characters > mostSharedCharacters || strings.length > mostSharedStrings) {
        throw new Error(`it holds more than ${mostSharedStrings} distinct texts or ${mostSharedCharacters} characters`);
      }
    },
  });
  return strings;
}

/** The attributes of each element, listed under `parent/name`. */
async function readElements(entry: ZipEntry | undefined): Promise<(path: string) => Record<string, string>[]> {
  const elements = new Map<string, Record<string, string>[]>();
  const ancestors: string[] = [];
  await visitPart(entry, {
    open(name, attributes) {
      const path = `${ancestors.at(-1)}/${name}`;
      const pairs = Object.entries(attributes()).map(([key, value]) => [key.split(':').at(-1), decodeXml(value)]);
      if (!elements.has(path)) elements.set(path, []);
      elements.get(path)?.push(Object.fromEntries(pairs));
      ancestors.push(name);
    },
    close: () => ancestors.pop(),
  });
  return (path) => elements.get(path) ?? [];
}

export async function openWorkbook(entries: ZipEntry[]): Promise<Workbook> {
  const parts = new Map(entries.map((entry) => [`/${entry.name.toLowerCase()}`, entry]));
  const part = (target = ''): ZipEntry | undefined => parts.get(posix.resolve('/xl', target).toLowerCase());
  if (!part('workbook.xml')) throw new Error('it has no xl/workbook.xml');
  const main = await readElements(part('workbook.xml'));
  const links = (await readElements(part('_rels/workbook.xml.rels')))('Relationships/Relationship');
  const linked = (kind: string, id?: string): ZipEntry | undefined =>
    part(links.find(({ Type, Id }) => Type?.endsWith(`/${kind}`) && (id === undefined || Id === id))?.Target);

  const styles = await readElements(linked('styles'));
  const codes = new Map(styles('numFmts/numFmt').map(({ numFmtId, formatCode }) => [numFmtId, formatCode]));
  return {
    sheets: main('sheets/sheet').flatMap(({ name = '', state = 'visible', id = '' }) => {
      const entry = linked('worksheet', id);
      return entry ? [{ name, isHidden: state !== 'visible', entry }] : [];
    }),
    sharedStrings: await readSharedStrings(linked('sharedStrings')),
    meanings: styles('cellXfs/xf').map(({ numFmtId }) => meaningOf(Number(numFmtId), codes.get(numFmtId))),
    countsFrom1904: /^(1|true)$/.test(main('workbook/workbookPr')[0]?.date1904 ?? ''),
  };
}
