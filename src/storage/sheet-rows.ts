// Maps the lines of a converted sheet back to its rows.

/** Where the records of a sheet that became CSV came from. Blank rows and cells of several lines set the two apart. */
export class SheetRows {
  readonly #lines: number[] = [];
  readonly #rows: number[] = [];

  add(line: number, row: number): void {
    this.#lines.push(line);
    this.#rows.push(row);
  }

  /** The sheet's row for a line of the CSV. */
  atLine(line: number): number | undefined {
    return this.#rows[this.#indexAt(line)];
  }

  /** The sheet's row for the `position`th of the `count` records below the header, if that count is the sheet's. */
  belowHeader(headerLine: number, position: number, count: number): number | undefined {
    const header = this.#indexAt(headerLine);
    return header + count === this.#rows.length - 1 ? this.#rows[header + position] : undefined;
  }

  #indexAt(line: number): number {
    let [low, high] = [-1, this.#lines.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.#lines[middle] ?? 0) <= line) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
