// Runs the prefilter over splits of text, a block at a time.
import { isAscii, isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { TrothError } from '../../../support/errors.ts';
import type { PartPlan, PrefilterPlan } from '../../plan/prefilter-plan.ts';
import { Batch, batchRows } from '../batch.ts';
import { ByteWriter } from '../candidates.ts';
import { mixedLineEnds, type Split, type Task, type TaskOutcome } from '../task.ts';
import { Block, type RowReader } from './block.ts';
import { csvRows } from './csv-rows.ts';
import { jsonRows } from './json-rows.ts';

const blockBytes = 2 ** 18;
/** A batch of few bytes stays in the processor's cache, and a row is soon found again from the batch's start. */
const batchBytes = 2 ** 16;
/** Longer rows are for SQL, which has the limit and its message. */
const rowBytes = { atFirst: 2 ** 15, most: 2 ** 21 };

type Progress = 'done' | 'irregular' | 'needs-room';

interface ByteSource {
  /** Fills `into`, unless the file ends first. */
  read(into: Buffer): number | Promise<number>;
  close(): unknown;
}

function plainBytes({ path }: Split, start: number): ByteSource {
  const descriptor = openSync(path, 'r');
  let position = start;
  const read = (into: Buffer): number => {
    let filled = 0;
    for (let count = -1; count !== 0 && filled < into.length; filled += count)
      count = readSync(descriptor, into, filled, into.length - filled, position + filled);
    position += filled;
    return filled;
  };
  return { read, close: () => closeSync(descriptor) };
}

async function packedBytes(split: Split): Promise<ByteSource> {
  const { unpackedBytes } = await import('../../../storage/compression.ts');
  const pieces = unpackedBytes(
    { ...split, name: split.path, partition: {} },
    Math.min(2 ** 20, Math.max(2 ** 14, 4 * split.size)),
  );
  let piece: Uint8Array = new Uint8Array(0);
  const read = async (into: Buffer): Promise<number> => {
    let filled = 0;
    while (filled < into.length) {
      if (piece.length === 0) {
        const next = await pieces.next();
        if (next.done) break;
        piece = next.value;
      }
      const count = Math.min(piece.length, into.length - filled);
      into.set(piece.subarray(0, count), filled);
      [piece, filled] = [piece.subarray(count), filled + count];
    }
    return filled;
  };
  return { read, close: () => pieces.return(undefined) };
}

export class TextScanner {
  readonly #part: PartPlan;
  readonly #batch: Batch;
  readonly #excerpt = new ByteWriter();
  readonly #starts = new Int32Array(batchRows);
  readonly #ends = new Int32Array(batchRows);
  #rowCount = 0;
  #longestRow = rowBytes.atFirst;
  #block!: Block;
  #rows!: RowReader;

  constructor(plan: PrefilterPlan, part: PartPlan) {
    this.#part = part;
    this.#batch = new Batch(plan, part);
    this.#compile();
  }

  #compile(): void {
    const { layout, cells } = this.#part;
    this.#block = new Block(blockBytes, this.#longestRow);
    this.#batch.sources.fill(this.#block.bytes);
    if (layout.format === 'parquet') throw new Error('Parquet is not text');
    this.#rows =
      layout.format === 'csv'
        ? csvRows(layout, cells, this.#block, this.#batch)
        : jsonRows(layout, cells, this.#block, this.#batch);
  }

  async scan(task: Task, isStopped: () => boolean): Promise<TaskOutcome> {
    this.#batch.startTask(task);
    this.#batch.state.hasOddRows = this.#longestRow > blockBytes;
    this.#excerpt.take();
    for (const [index, split] of task.splits.entries()) {
      this.#batch.startSplit(index);
      const progress = await this.#scanSplit(split, index, isStopped).catch((error) => {
        // The table's reader reports a file that is damaged or gone.
        if (error instanceof TrothError || error?.syscall) return 'irregular';
        throw error;
      });
      this.#batch.state.lineEnds = this.#rows.takeLineEnds?.() ?? 0;
      if (progress === 'needs-room' && this.#longestRow < rowBytes.most) {
        this.#longestRow *= 8;
        this.#compile();
        return this.scan(task, isStopped);
      }
      if (progress !== 'done' || this.#batch.state.lineEnds === mixedLineEnds) return undefined;
      if (this.#batch.state.isCut) break;
    }
    return this.#batch.finishTask([this.#excerpt.take()]);
  }

  async #scanSplit(split: Split, index: number, isStopped: () => boolean): Promise<Progress> {
    const [block, rows, { state }] = [this.#block, this.#rows, this.#batch];
    const { bytes } = block;
    // A guess needs the byte before the split, which may end a line.
    let offset = split.isGuess ? split.start - 1 : split.start;
    const source = split.compression ? await packedBytes(split) : plainBytes(split, offset);
    try {
      for (let kept = 0, isFirst = true; !isStopped(); isFirst = false) {
        const read = source.read(bytes.subarray(kept, block.capacity));
        block.end = kept + (typeof read === 'number' ? read : await read);
        block.isLast = block.end < block.capacity;
        block.addedEnd = block.isLast && block.end > 0 && bytes[block.end - 1] !== 0x0a ? ++block.end : -1;
        if (block.addedEnd > 0) bytes[block.end - 1] = 0x0a;
        bytes.fill(0, block.end, block.end + 16);
        block.isAscii[0] = Number(isAscii(bytes.subarray(0, block.end)));
        rows.refresh();

        const first = !isFirst ? 0 : split.isGuess ? rows.guessRow() : split.start === 0 ? rows.firstRow() : 0;
        if (isFirst) state.start = offset + first;
        const limit = Math.min(block.isLast ? block.end : block.size, split.end - offset);
        let at = first;
        while (at >= 0 && at < limit && !state.isCut) {
          if (!split.compression) state.marks.push({ split: index, start: offset + at, row: this.#batch.firstRow });
          at = this.#readBatch(at, Math.min(limit, at + batchBytes));
          if (at >= 0) this.#finishBatch(split);
        }
        if (at < 0) return block.isNearEnd(~at) ? 'needs-room' : 'irregular';
        if (block.isAscii[0] === 0 && !isUtf8(bytes.subarray(split.isGuess ? first : 0, at))) return 'irregular';
        offset += at;
        state.end = offset;
        if (offset >= split.end || block.isLast || state.isCut) return 'done';
        kept = bytes.copy(bytes, 0, at, block.end);
      }
      return 'irregular';
    } finally {
      await source.close();
    }
  }

  #readBatch(start: number, limit: number): number {
    const [rows, starts, ends] = [this.#rows, this.#starts, this.#ends];
    let at = start;
    let row = 0;
    while (at >= 0 && at < limit && row < starts.length) {
      const first = rows.skipBlank(at);
      if (first !== at) {
        at = first;
        continue;
      }
      const end = rows.readRow(first, row);
      starts[row] = first;
      ends[row++] = end;
      at = end < 0 ? end : rows.endRow(first, end);
    }
    this.#rowCount = row;
    return at;
  }

  #finishBatch({ file }: Split): void {
    const batch = this.#batch;
    const chosen = batch.choose(this.#rowCount);
    for (const row of chosen)
      this.#rows.excerpt(
        this.#starts[row] as number,
        this.#ends[row] as number,
        file,
        batch.positionOf(row),
        this.#excerpt,
      );
    batch.advance(this.#rowCount, chosen.length, this.#excerpt.length);
  }
}
