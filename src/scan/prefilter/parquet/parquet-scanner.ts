// Runs the prefilter over ranges of rows in Parquet files, a batch of each column at a time.
import { closeSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { type ColumnChunk, type Footer, type FooterColumn, readFooter } from '../../../formats/parquet/footer.ts';
import type { PartPlan, PrefilterPlan } from '../../plan/prefilter-plan.ts';
import { Batch, type BatchColumn, batchRows } from '../batch.ts';
import type { DoubtedValue } from '../candidates.ts';
import { Code, codeMaker, fewColumns, testCode } from '../code.ts';
import type { Split, Task, TaskOutcome } from '../task.ts';
import { loadCodec } from './codecs.ts';
import { type ColumnReader, columnReader, isAlwaysRead } from './columns.ts';
import { nowhere, TestedDictionary } from './dictionary.ts';
import { PageWriter, placeColumns } from './excerpt.ts';
import { type ChunkSource, isReadableChunk, PageReader, type Values } from './pages.ts';

/** A file this small is read in one call. */
const smallFileBytes = 2 ** 16;
/** A doubted value that so many rows have had is worth a pass of its own. */
const commonFrom = 1000;

function countOf(place: number, starts: Int32Array, from: number, to: number): number {
  let count = 0;
  for (let row = from; row < to; row++) count = (count + +(starts[row] === place)) | 0;
  return count;
}

interface ScannedColumn {
  /** Among the file's columns. */
  index: number;
  column: BatchColumn;
  width: number;
  pages: PageReader;
  excerpt: PageWriter;
  read: ColumnReader;
  /** Only its nulls matter. */
  takesAnyValue: boolean;
  tested?: TestedDictionary | undefined;
  /** A null or an entry of the dictionary that many rows have, and that is counted by its place alone. */
  common?: { value: DoubtedValue; place: number; dictionary: Values | undefined } | undefined;
}

export class ParquetScanner {
  readonly #batch: Batch;
  readonly #columns: ScannedColumn[];
  readonly #places = placeColumns.map((column) => new PageWriter(column)) as [PageWriter, PageWriter];
  readonly #doubted = new Int32Array(batchRows);
  #latest: { path: string; footer: Footer | undefined } | undefined;
  #stored = Buffer.allocUnsafeSlow(smallFileBytes);

  constructor(plan: PrefilterPlan, part: PartPlan, stored: FooterColumn[]) {
    this.#batch = new Batch(plan, part);
    const newCode = plan.columns.length > fewColumns ? codeMaker() : (): Code => new Code();
    this.#columns = part.cells.flatMap(({ subject }, index) => {
      if (subject === undefined) return [];
      const [column, own] = [this.#batch.column(subject), stored[index] as FooterColumn];
      return {
        index,
        column,
        width: own.width,
        pages: new PageReader(own, column.test.kind === 'text'),
        excerpt: new PageWriter(own),
        read: columnReader(newCode(), own, column),
        takesAnyValue: !column.values && isAlwaysRead(column.test) && testCode(new Code(), column.test, '') === '',
      };
    });
  }

  async scan(task: Task, isStopped: () => boolean): Promise<TaskOutcome> {
    const writers = [...this.#places, ...this.#columns.map(({ excerpt }) => excerpt)];
    for (const writer of writers) writer.take();
    for (const scanned of this.#columns) [scanned.common, scanned.tested] = [undefined, undefined];
    this.#batch.startTask(task);
    try {
      for (const [index, split] of task.splits.entries()) {
        this.#batch.startSplit(index);
        if (isStopped() || !(await this.#scanSplit(split))) return undefined;
        if (this.#batch.state.isCut) break;
      }
    } catch {
      // Decoders throw all kinds of things for damaged bytes, and the table's reader says what is wrong with them.
      return undefined;
    }
    return this.#batch.finishTask(writers.map((writer) => writer.take()));
  }

  #reader({ size: fileSize }: Split, descriptor: number): ChunkSource['read'] {
    const read: ChunkSource['read'] = (position, size) => {
      if (size > this.#stored.length) this.#stored = Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
      return this.#stored.subarray(0, readSync(descriptor, this.#stored, 0, size, position));
    };
    if (fileSize > smallFileBytes) return read;
    const whole = read(0, fileSize);
    return (position, size) => whole.subarray(position, position + size);
  }

  async #scanSplit(split: Split): Promise<boolean> {
    if (this.#latest?.path !== split.path) this.#latest = { path: split.path, footer: readFooter(split) };
    const { footer } = this.#latest;
    if (!footer) return false;
    const descriptor = openSync(split.path, 'r');
    try {
      const read = this.#reader(split, descriptor);
      let firstRow = 0;
      for (const { rowCount, chunks } of footer.rowGroups) {
        const [from, to] = [Math.max(split.start - firstRow, 0), Math.min(split.end - firstRow, rowCount)];
        firstRow += rowCount;
        if (from >= to) continue;
        for (const { index, pages } of this.#columns) {
          const chunk = chunks[footer.columns[index]?.chunk as number] as ColumnChunk;
          if (!isReadableChunk(chunk)) return false;
          pages.open({ chunk, read, decompress: await loadCodec(chunk.codec), checksum: crc32 });
        }
        for (let row = from; row < to && !this.#batch.state.isCut; ) row += this.#scanBatch(split, row, to);
      }
      return true;
    } finally {
      closeSync(descriptor);
    }
  }

  /** Gives the number of rows, which all lie in one page of each column. */
  #scanBatch({ file }: Split, row: number, end: number): number {
    const batch = this.#batch;
    let count = Math.min(batchRows, end - row);
    for (const { pages } of this.#columns) {
      pages.seek(row);
      count = Math.min(count, pages.endRow - row);
    }
    for (const scanned of batch.isPicking ? [] : this.#columns)
      this.#readColumn(scanned, row - scanned.pages.firstRow, count);
    const chosen = batch.choose(count);
    for (const scanned of this.#columns) this.#countCommon(scanned, row - scanned.pages.firstRow, count, chosen);
    let size = this.#places[0].size;
    for (const each of chosen) {
      this.#places[0].addNumber(file);
      this.#places[1].addNumber(batch.positionOf(each));
    }
    for (const { pages, excerpt } of this.#columns) {
      for (const each of chosen) excerpt.add(pages.values, pages.startOf(row - pages.firstRow + each));
      size += excerpt.size;
    }
    batch.advance(count, chosen.length, size);
    return count;
  }

  #countCommon(scanned: ScannedColumn, first: number, count: number, chosen: number[]): void {
    const { common, pages, column, width } = scanned;
    if (common) {
      const { starts } = pages.values;
      common.value.count +=
        countOf(common.place, starts, first, first + count) -
        chosen.filter((row) => starts[first + row] === common.place).length;
      return;
    }
    const value = column.values ? undefined : this.#batch.candidates.foldedValue(column.subject);
    if (!value || value.count < commonFrom) return;
    const { dictionary } = pages;
    if (value.bytes.length === 0) scanned.common = { value, place: -1, dictionary: undefined };
    else if (dictionary)
      scanned.common = { value, place: dictionary.starts.indexOf(value.start + (width ? 0 : 4)), dictionary };
  }

  #readColumn(scanned: ScannedColumn, first: number, count: number): void {
    const { pages, column, read } = scanned;
    const { dictionary } = pages;
    if (scanned.common?.dictionary && scanned.common.dictionary !== dictionary) scanned.common = undefined;
    if (dictionary && scanned.tested?.entries !== dictionary)
      scanned.tested = new TestedDictionary(dictionary, column, read);
    const tested = dictionary && scanned.tested;
    const passedOver = scanned.common?.place ?? nowhere;
    if (!tested && !scanned.takesAnyValue) {
      const { values } = pages;
      for (let row = read(values, first, 0, count, passedOver); row < count; ) {
        this.#doubt(scanned, first, row);
        row = read(values, first, row + 1, count, passedOver);
      }
      return;
    }
    const indexes = (): Int32Array => pages.values.starts.subarray(first, first + count);
    const nullRows = pages.nullRows(first, first + count);
    if (column.test.nulls === 'count') (column.nulls[0] as number) += nullRows.length;
    if (column.isWanted[0] === 1 || column.isTallied) tested?.keep(indexes());
    if (tested?.hasDoubts) {
      const doubts = tested.findDoubts(indexes(), passedOver, this.#doubted);
      for (let at = 0; at < doubts; at++) this.#doubt(scanned, first, this.#doubted[at] as number);
    } else if (column.test.nulls === 'doubt' && passedOver !== -1)
      for (const row of nullRows) this.#doubt(scanned, first, row - first);
  }

  #doubt({ pages, column: { subject }, width }: ScannedColumn, first: number, row: number): void {
    const { candidates, sources } = this.#batch;
    const { bytes, view } = pages.values;
    const start = pages.startOf(first + row);
    sources[subject] = bytes;
    // A null has no bytes, and empty text those of its length.
    if (start < 0) candidates.doubt(row, subject, 0, 0);
    else if (width > 0) candidates.doubt(row, subject, start, start + width);
    else candidates.doubt(row, subject, start - 4, start + view.getInt32(start - 4, true));
  }
}
