// Takes the rows out of a JSON document that wraps them, as GeoJSON and API replies do.

import { appendFileSync, statSync } from 'node:fs';
import { unpackedBytes } from '../../storage/compression.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';

const [quote, backslash, colon, comma, openList, closeList, openObject, closeObject] = Buffer.from('"\\:,[]{}');

/**
 * Copies the items of the list at `recordsPath`, such as `data.items`, into one JSON array. The bytes are not parsed,
 * so numbers keep their digits and the document may be of any size. Each document of the file must have the list.
 */
export async function recordsAt(file: DataFile, recordsPath: string, scratch: Scratch): Promise<DataFile> {
  const [steps, path] = [recordsPath.split('.'), scratch.newPath('.json')];
  const refuse = (message: string): never => {
    throw new TrothError('data-unreadable', message, { place: { file: file.name } });
  };
  /** For each open bracket, the key whose value is being read. */
  const keys: (string | undefined)[] = [];
  let text: number[] = [];
  let [isInText, isEscaped, isCopying, hasList, hasItems, owesComma] = [false, false, false, false, false, false];
  appendFileSync(path, '[');
  for await (const bytes of unpackedBytes(file)) {
    let from = 0;
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (isInText) {
        isInText = isEscaped || byte !== quote;
        isEscaped = !isEscaped && byte === backslash;
        if (isInText && !isCopying && text.length < 1024) text.push(byte);
        continue;
      }
      if (byte <= 0x20) continue;
      const isEnd = isCopying && byte === closeList && keys.length === steps.length + 1;
      if (isCopying && !isEnd) {
        if (owesComma) appendFileSync(path, ',');
        [hasItems, owesComma] = [true, false];
      }
      if (byte === quote) [isInText, text] = [true, isCopying ? text : []];
      else if (byte === colon && !isCopying) keys[keys.length - 1] = keyOf(text);
      else if (byte === comma && !isCopying) keys[keys.length - 1] = undefined;
      else if (byte === openList || byte === openObject) {
        if (
          byte === openList &&
          !isCopying &&
          keys.length === steps.length &&
          steps.every((step, depth) => step === keys[depth])
        )
          [isCopying, hasList, owesComma, from] = [true, true, hasItems, at + 1];
        keys.push(undefined);
      } else if (byte === closeList || byte === closeObject) {
        if (isEnd) appendFileSync(path, bytes.subarray(from, at));
        isCopying &&= !isEnd;
        keys.pop();
        if (keys.length === 0 && !hasList) refuse(`The document has no list at the recordsPath "${recordsPath}"`);
        hasList &&= keys.length > 0;
      }
    }
    if (isCopying) appendFileSync(path, bytes.subarray(from));
  }
  if (keys.length > 0 || isInText) refuse('The document is cut short');
  appendFileSync(path, ']');
  return { ...file, path, size: statSync(path).size, compression: undefined };
}

function keyOf(text: number[]): string | undefined {
  try {
    return JSON.parse(`"${Buffer.from(text)}"`);
  } catch {
    return undefined;
  }
}
