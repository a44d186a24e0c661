// Reads the records of JSON and NDJSON files.

import type { DataFile } from '../../storage/data-file.ts';
import { extensionOf } from '../../storage/file-formats.ts';
import { readTextPieces } from '../../storage/text-bytes.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { FileResource, SourceRecord } from '../source-config.ts';
import { type JsonError, parseExactJson } from './exact-json.ts';
import { selectRecords } from './records.ts';
import { largestJsonDocument } from './rest-api.ts';

/** Batches of whole lines. */
export async function* linesOf(file: DataFile, encoding?: string): AsyncIterable<string[]> {
  let rest = '';
  for await (const piece of readTextPieces(file, encoding)) {
    const lines = piece.split(piece.includes('\n') ? '\n' : '\r');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    if (rest.length > largestJsonDocument) throw tooLarge(file);
    yield lines;
  }
  yield [rest];
}

function tooLarge(file: DataFile): TrothError {
  return new TrothError('data-too-large', `${file.name} holds a JSON document of more than 256 MiB`, {
    hint: 'Write one record on each line.',
  });
}

function tryParse(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch {
    return undefined;
  }
}

/** A file holds a record on each line when its first line is a whole JSON object and more lines follow. */
async function* readJsonFile(file: DataFile, resource: FileResource): AsyncIterable<SourceRecord[]> {
  const parse = (text: string, line?: number): unknown => {
    try {
      return parseExactJson(text);
    } catch (cause) {
      const place = { file: file.name, line: line ?? (cause as JsonError).line };
      throw new TrothError('data-unreadable', `This cannot be read: ${describeError(cause)}`, { place });
    }
  };
  const recordsOfLine = (text: string, line: number): SourceRecord[] => {
    const value = parse(text, line);
    return isRecord(value) && !resource.records_path
      ? [value]
      : selectRecords(value, resource.records_path, `${file.name}:${line}`);
  };
  const held: string[] = [];
  const isNamedSo = /^(ndjson|jsonl)$/.test(resource.format ?? extensionOf(file.name));
  let isLineByLine: boolean | undefined;
  let [line, size] = [0, 0];
  for await (const lines of linesOf(file, resource.encoding)) {
    const records: SourceRecord[] = [];
    for (const text of lines) {
      line++;
      if (isLineByLine === undefined && text.trim() !== '') {
        const first = held.find((earlier) => earlier.trim() !== '');
        if (first !== undefined) isLineByLine = tryParse(first) !== undefined;
        else if (isNamedSo && !/^\s*(\[|\{\s*$)/.test(text)) isLineByLine = true;
      }
      if (isLineByLine) {
        for (const whole of [...held.splice(0), text].filter((one) => one.trim() !== ''))
          for (const record of recordsOfLine(whole, line)) records.push(record);
        continue;
      }
      held.push(text);
      size += text.length;
      if (size > largestJsonDocument) throw tooLarge(file);
    }
    yield records;
  }
  if (isNamedSo && held.join('').trim() === '') return;
  if (!isLineByLine) yield selectRecords(parse(held.join('\n')), resource.records_path, file.name);
}

export async function* readJsonFiles(files: DataFile[], resource: FileResource): AsyncIterable<SourceRecord[]> {
  for (const file of files) {
    const partition = Object.entries(file.partition);
    for await (const records of readJsonFile(file, resource)) {
      for (const [name, value] of partition) for (const record of records) if (!(name in record)) record[name] = value;
      yield records;
    }
  }
}
