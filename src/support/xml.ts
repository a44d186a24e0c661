// Reads XML.

/// <reference path="./saxen.d.ts" />
import { Parser } from 'saxen';

/** Names come without their namespace prefix. Attribute values still need `decodeXml`. */
export interface XmlVisitor {
  open?(name: string, attributes: () => Record<string, string>): void;
  text?(text: string): void;
  close?(name: string): void;
}

const namedEntities: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

// The parser's own decoder garbles characters past U+FFFF.
export function decodeXml(text: string): string {
  if (!text.includes('&')) return text;
  return text.replace(
    /&(?:#(\d+|x[\da-fA-F]+)|(amp|lt|gt|quot|apos));/g,
    (_, code: string | undefined, name: string) =>
      code ? String.fromCodePoint(Number(`0${code}`)) : (namedEntities[name] ?? ''),
  );
}

/** Takes a document in pieces, and throws where it is malformed. It expands no entity that a document defines. */
export function xmlParser({ open, text, close }: XmlVisitor): { write(xml: string): { end(): void }; end(): void } {
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  return new Parser()
    .on('openTag', (name, attributes) => open?.(local(name), attributes))
    .on('closeTag', (name) => close?.(local(name)))
    .on('text', (value) => text?.(decodeXml(value)))
    .on('cdata', (value) => text?.(value));
}

export type XmlRecord = Record<string, string | undefined>;

/** For each element named `tag`: its attributes as `@name`, and the text of the elements inside it by their names. */
export function xmlRecords(xml: string, tag: string): XmlRecord[] {
  const records: XmlRecord[] = [];
  let record: XmlRecord | undefined;
  let content = '';
  xmlParser({
    open(name, attributes) {
      content = '';
      if (name !== tag) return;
      const pairs = Object.entries(attributes()).map(([key, value]) => [`@${key.split(':').at(-1)}`, decodeXml(value)]);
      record = Object.fromEntries(pairs);
    },
    text(text) {
      content += text;
    },
    close(name) {
      if (record) record[name] = content;
      if (name !== tag || !record) return;
      records.push(record);
      record = undefined;
    },
  })
    .write(xml)
    .end();
  return records;
}
