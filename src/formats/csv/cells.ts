import { mostTexts, nullLength, type Texts } from '../texts.ts';

/** A column to be shown each row's cell of, without its outer quotes. It must not be the last. */
export interface WatchedColumn {
  index: number;
  take(cells: Texts): void;
}

/** The bytes of `text` start so far into the view. */
export const margin = 4;
const quote = 34;

/** Gathers the cells of rows that are known to be well formed. */
export class CellGatherer {
  readonly #column: WatchedColumn;
  readonly #delimiter: string;
  readonly #cells: Texts;
  #count = 0;

  constructor(column: WatchedColumn, delimiter: string, view: DataView) {
    this.#column = column;
    this.#delimiter = delimiter;
    this.#cells = { view, starts: new Int32Array(mostTexts), lengths: new Int32Array(mostTexts) };
  }

  add(text: string, rowStart: number): void {
    let start = rowStart;
    for (let index = 0; index < this.#column.index; index++) start = this.#endOf(text, start) + 1;
    const quotes = text.charCodeAt(start) === quote ? 1 : 0;
    this.#cells.starts[this.#count] = margin + start + quotes;
    this.#cells.lengths[this.#count] = this.#endOf(text, start) - start - 2 * quotes || nullLength;
    if (++this.#count === mostTexts) this.flush();
  }

  /** Due before the view's bytes change. */
  flush(): void {
    this.#column.take({ ...this.#cells, lengths: this.#cells.lengths.subarray(0, this.#count) });
    this.#count = 0;
  }

  #endOf(text: string, start: number): number {
    let from = start;
    while (text.charCodeAt(from) === quote) from = text.indexOf('"', from + 1) + 1;
    return text.indexOf(this.#delimiter, from);
  }
}
