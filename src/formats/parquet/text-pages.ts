import { isAscii } from 'node:buffer';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { mostTexts, nullLength, type Texts } from '../texts.ts';
import { type ColumnChunk, dictionaryEncodings } from './column-chunk.ts';
import { type PageBytes, readerOf, readPageBytes, reusedBytes } from './page-bytes.ts';

export interface PageTexts extends Texts {
  /** True when all of `view` is. */
  isAscii: boolean;
  firstRow: number;
}

/** The decoder of runs works in 32 bits. */
const widestIndex = 24;

function nullFor(level: number | undefined): number {
  if (level !== 0) throw new Error('a level is too high');
  return nullLength;
}

/** A level is 1 for a value and 0 for a null. Returns where the next value is. */
function locatePlain({ view, starts, lengths }: Texts, levels: Uint8Array, from: number): number {
  const size = view.byteLength | 0;
  let at = from | 0;
  for (let row = 0; row < levels.length; row++) {
    if (levels[row] !== 1) lengths[row] = nullFor(levels[row]);
    else {
      const length = view.getInt32(at, true);
      at = (at + 4) | 0;
      if (length < 0 || length > size - at) throw new Error('a value runs past its page');
      starts[row] = at;
      lengths[row] = length;
      at = (at + length) | 0;
    }
  }
  return at;
}

/** Returns where the next index is. */
function locateListed(
  { starts, lengths }: Texts,
  levels: Uint8Array,
  from: number,
  dictionary: Texts,
  indexes: Int32Array,
): number {
  let at = from;
  for (let row = 0; row < levels.length; row++) {
    if (levels[row] !== 1) lengths[row] = nullFor(levels[row]);
    else {
      const index = indexes[at++] as number;
      if (index >= dictionary.starts.length) throw new Error('a value is not in its dictionary');
      starts[row] = dictionary.starts[index] as number;
      lengths[row] = dictionary.lengths[index] as number;
    }
  }
  return at;
}

/** Fills `into` with the page's levels, and gives the bytes of its values. */
function takeLevels({ chunk, header, levels, body }: PageBytes, into: Uint8Array): Buffer {
  if (header.data_page_header_v2?.repetition_levels_byte_length) throw new Error('a page has repetition levels');
  const reader = readerOf(header.data_page_header ? body : levels);
  if (!chunk.isOptional) into.fill(1);
  else if (!header.data_page_header) readRleBitPackedHybrid(reader, 1, into, levels.length);
  else if (header.data_page_header.definition_level_encoding === 'RLE') readRleBitPackedHybrid(reader, 1, into);
  else throw new Error('the levels have another encoding');
  return header.data_page_header ? body.subarray(reader.offset) : body;
}

function readIndexes(values: Buffer, levels: Uint8Array, memory: (size: number) => Buffer): Int32Array {
  let count = 0;
  for (let row = 0; row < levels.length; row++) count += levels[row] as number;
  const indexes = new Int32Array(memory(4 * count).buffer, 0, count);
  const width = count === 0 ? 0 : values.readUInt8(0);
  if (width > widestIndex) throw new Error('a dictionary is too large');
  if (width === 0) indexes.fill(0);
  else readRleBitPackedHybrid(readerOf(values.subarray(1)), width, indexes, 0);
  return indexes;
}

function readDictionary({ chunk, header, body }: PageBytes): Texts & { chunk: ColumnChunk; isAscii: boolean } {
  const count = header.dictionary_page_header?.num_values ?? -1;
  if (!(count >= 0 && 4 * count <= body.length)) throw new Error('a dictionary is cut off');
  const places = {
    view: readerOf(Buffer.from(body)).view,
    starts: new Int32Array(count),
    lengths: new Int32Array(count),
  };
  locatePlain(places, new Uint8Array(count).fill(1), 0);
  return { ...places, chunk, isAscii: isAscii(body) };
}

/** The rows of a top-level column. What it gives is good until the next is asked for. Throws on anything unusual. */
export function* readTexts(chunks: ColumnChunk[]): Generator<PageTexts> {
  const [starts, lengths] = [new Int32Array(mostTexts), new Int32Array(mostTexts)];
  const [levelMemory, indexMemory] = [reusedBytes(), reusedBytes()];
  const rowsRead = new Map<ColumnChunk, number>();
  let lastDictionary: ReturnType<typeof readDictionary> | undefined;

  for (const page of readPageBytes(chunks)) {
    const { chunk, header } = page;
    if (header.type === 'DICTIONARY_PAGE') {
      lastDictionary = readDictionary(page);
      continue;
    }
    const { num_values: count = -1, encoding = '' } = header.data_page_header ?? header.data_page_header_v2 ?? {};
    const levels = levelMemory(count);
    const values = takeLevels(page, levels);
    const dictionary = dictionaryEncodings.includes(encoding) && lastDictionary?.chunk === chunk && lastDictionary;
    if (!dictionary && encoding !== 'PLAIN') throw new Error('the values have another encoding');
    const indexes = dictionary && readIndexes(values, levels, indexMemory);
    const source = dictionary || { view: readerOf(values).view, isAscii: isAscii(values) };
    const earlier = rowsRead.get(chunk) ?? 0;
    rowsRead.set(chunk, earlier + count);

    for (let first = 0, at = 0; first < count; first += mostTexts) {
      const some = levels.subarray(first, first + mostTexts);
      const texts = {
        view: source.view,
        isAscii: source.isAscii,
        firstRow: chunk.firstRow + earlier + first,
        starts,
        lengths: lengths.subarray(0, some.length),
      };
      at = dictionary && indexes ? locateListed(texts, some, at, dictionary, indexes) : locatePlain(texts, some, at);
      yield texts;
    }
  }
  if (chunks.some((chunk) => (rowsRead.get(chunk) ?? 0) !== chunk.rowCount))
    throw new Error('a column is not as long as its row group');
}
