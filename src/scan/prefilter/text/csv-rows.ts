// Reads rows of strict CSV: as many cells as the header has, with quotes only around whole cells.
import { looksFolded } from '../../../formats/csv/folded-rows.ts';
import type { CellPlan, Layout } from '../../plan/prefilter-plan.ts';
import type { Batch } from '../batch.ts';
import { Code, codeMaker, fewColumns } from '../code.ts';
import { type Block, byteSet, type RowReader } from './block.ts';
import { type CellReader, cellReader, type Syntax, type UsualSyntax, usualCellCode } from './cells.ts';

const [quote, lineFeed, carriageReturn] = [0x22, 0x0a, 0x0d];
const quotedStops = byteSet('"\r\n\0');
/** So many rows must have the right shape for a place to be taken for a row's start. */
const rowsToGuess = 3;

export function csvRows(
  layout: Extract<Layout, { format: 'csv' }>,
  cells: CellPlan[],
  block: Block,
  batch: Batch,
): RowReader {
  const { bytes } = block;
  const { hasQuotes, linesToSkip } = layout;
  const delimiter = layout.delimiter.charCodeAt(0);
  const ends = byteSet(`${layout.delimiter}\r\n`);
  const bareStops = byteSet(`${layout.delimiter}\r\n\0${hasQuotes ? '"' : ''}`);
  const blanks = byteSet(`${layout.delimiter} \t\f\v${hasQuotes ? '"' : ''}`);
  const markers = ['', ...layout.nullValues].map((marker) => Buffer.from(marker));
  const nullStarts = Uint8Array.from(bareStops);
  for (const [first] of markers) if (first !== undefined) nullStarts[first] = 1;
  /** Whether the latest quoted cell has an escaped quote, whether its row has a quoted line break, and the `lineEnds`. */
  const seen = new Int32Array(3);

  /** From a quoted cell's first byte of content to its closing quote. */
  const closingQuote = (start: number): number => {
    seen[0] = 0;
    for (let at = start; ; at += 2) {
      while (quotedStops[bytes[at] as number] === 0) at++;
      if (bytes[at] === 0) return ~at;
      if (bytes[at] !== quote) {
        seen[1] = 1;
        at--;
      } else if (bytes[at + 1] === quote) seen[0] = 1;
      else return at;
    }
  };
  const cellEnd = (start: number): number => {
    let at = start;
    if (hasQuotes && bytes[at] === quote) {
      at = closingQuote(at + 1);
      if (at++ < 0) return at - 1;
    } else while (bareStops[bytes[at] as number] === 0) at++;
    return ends[bytes[at] as number] === 1 ? at : ~at;
  };
  const nullEnd = (start: number): number => {
    const quotes = hasQuotes && bytes[start] === quote ? 1 : 0;
    for (let index = 0; index < markers.length; index++) {
      const marker = markers[index] as Buffer;
      let at = start + quotes;
      let matched = 0;
      for (; matched < marker.length && bytes[at] === marker[matched]; at++) matched++;
      if (matched === marker.length && (quotes === 0 || bytes[at++] === quote) && ends[bytes[at] as number] === 1)
        return at;
    }
    return -1;
  };
  const withoutEscapes = (start: number, end: number): number => {
    let to = block.spare;
    for (let at = start; at < end; at += bytes[at] === quote ? 2 : 1) bytes[to++] = bytes[at] as number;
    return to;
  };

  const syntaxFor = (code: Code, { format }: CellPlan): Syntax => {
    const isEnd = `if (${code.name(ends)}[b[p]] === 0) return -1;`;
    return {
      findNull: `const isQuoted = ${hasQuotes} && c === ${quote}; if (isQuoted) c = b[p + 1];
        if (${code.name(nullStarts)}[c] === 1) e = c === ${delimiter} && !isQuoted ? p : ${code.name(nullEnd)}(p);`,
      open: `const isMarkFree = ${format.decimalMark !== layout.delimiter} || isQuoted; if (isQuoted) p++;`,
      close: `if (isQuoted && b[p++] !== ${quote}) return -1; ${isEnd}`,
      findText: `if (isQuoted) { s = p + 1; e = ${code.name(closingQuote)}(s); if (e < 0) return -1; p = e + 1; isEscaped = ${code.name(seen)}[0] === 1; }
        else { s = p; while (${code.name(bareStops)}[b[p]] === 0) p++; e = p; }
        ${isEnd}`,
      unescape: withoutEscapes,
    };
  };
  const newCode = codeMaker();
  const readers = cells.map((cell): CellReader => {
    if (cell.subject === undefined) return cellEnd;
    const [code, column] = [newCode(), batch.column(cell.subject)];
    return cellReader({
      code,
      block,
      syntax: syntaxFor(code, cell),
      isJson: false,
      test: column.test,
      format: cell.format,
      column,
    });
  });

  /** With a doubt if it may not pass. */
  const readCell = (index: number, start: number, row: number): number => {
    const passed = (readers[index] as CellReader)(start, row);
    if (passed >= 0) return passed;
    const end = cellEnd(start);
    if (end >= 0) batch.candidates.doubt(row, cells[index]?.subject as number, start, end);
    return end;
  };
  const code = new Code();
  const last = cells.length - 1;
  const fail = 'break';
  const steps = cells.slice(0, fewColumns).map(({ subject, format }, index) => {
    const column = subject === undefined ? undefined : batch.column(subject);
    const isEnd = index === last ? `${code.name(ends)}[b[p]] === 1` : `b[p] === ${delimiter}`;
    // No other value starts as a marker of null does, unless the marker is like a number.
    const mayBeMarker = layout.nullValues.some(
      (marker) => /^[-\d]/.test(marker) || column?.test.kind === 'text' || column?.test.kind === 'boolean',
    );
    const open = mayBeMarker ? `if (${code.name(nullStarts)}[b[p]] === 1) ${fail};` : '';
    const syntax: UsualSyntax = { isNull: [isEnd, 0], open, close: `if (!(${isEnd})) ${fail};`, stops: bareStops };
    const skip = `while (${code.name(bareStops)}[b[p]] === 0) p = (p + 1) | 0; ${syntax.close}`;
    const isUsual = column && format.decimalMark !== layout.delimiter;
    const read = isUsual
      ? usualCellCode({ code, block, isJson: false, test: column.test, format, column }, syntax, fail)
      : column
        ? undefined
        : skip;
    return `case ${index}: index = ${index}; start = p; ${read ?? `${fail};`} ${index === last ? 'return p;' : 'p = (p + 1) | 0;'}`;
  });
  // All that is unusual leaves by one call, since V8 compiles a function anew whenever it meets a call that was never made before.
  const readRow = code.build<RowReader['readRow']>(
    'p, n',
    `const b = ${code.name(bytes)}, view = ${code.name(block.view)};
    for (let index = 0, start = p; ; index++, start = ++p) {
      switch (index) { ${steps.join('\n')} index = ${steps.length}; start = p; }
      p = ${code.name(readCell)}(index, start, n);
      if (p < 0 || index === ${last}) return p;
      if (b[p] !== ${delimiter}) return ~p;
    }`,
  );

  const lineEnd = (at: number): number =>
    bytes[at] === lineFeed ? at + 1 : bytes[at] === carriageReturn && bytes[at + 1] === lineFeed ? at + 2 : ~at;
  const rowEnd = (end: number): number => lineEnd(bytes[end] === delimiter ? end + 1 : end);
  const nextLine = (start: number): number => {
    const at = bytes.indexOf(lineFeed, start);
    return at < 0 || at >= block.end ? ~block.end : at + 1;
  };
  const noted = (next: number): number => {
    if (next > 0 && next !== block.addedEnd) (seen[2] as number) |= bytes[next - 2] === carriageReturn ? 2 : 1;
    return next;
  };
  const skipBlank = (start: number): number => {
    let at = start;
    while (blanks[bytes[at] as number] === 1) at++;
    const next = lineEnd(at);
    if (next < 0) return start;
    // Any other blank line is for the lenient reader. With one column, it may be a missing value.
    return at === start && cells.length > 1 ? noted(next) : ~start;
  };
  const startsRows = (start: number): boolean => {
    let at = start;
    for (let rows = 0; rows < rowsToGuess && at >= 0 && at < block.end; rows++) {
      if (skipBlank(at) !== at) at = skipBlank(at);
      else {
        for (let index = 1; index < cells.length && at >= 0; index++) {
          at = cellEnd(at);
          if (at >= 0) at = bytes[at] === delimiter ? at + 1 : ~at;
        }
        if (at >= 0) at = cellEnd(at);
        if (at >= 0) at = rowEnd(at);
      }
    }
    return at >= 0 || block.isNearEnd(~at);
  };

  return {
    firstRow() {
      let at = 0;
      for (let line = 0; line < linesToSkip && at >= 0; line++) at = nextLine(at);
      return at >= 0 && /\r(?!\n)/.test(bytes.toString('latin1', 0, at)) ? ~0 : noted(at);
    },
    guessRow() {
      let at = nextLine(0);
      while (at >= 0 && !startsRows(at)) at = nextLine(at);
      seen[1] = 0;
      seen[2] = 0;
      return at;
    },
    skipBlank,
    readRow,
    endRow(start, end) {
      if (seen[1] === 0) return noted(rowEnd(end));
      seen[1] = 0;
      batch.state.hasOddRows = true;
      return looksFolded(bytes, start, end, { delimiter: layout.delimiter, width: cells.length })
        ? ~start
        : noted(rowEnd(end));
    },
    refresh() {},
    takeLineEnds() {
      const lineEnds = seen[2] as number;
      seen[2] = 0;
      return lineEnds;
    },
    excerpt(start, end, file, position, into) {
      into.ascii(`@${file}${layout.delimiter}@${position}${layout.delimiter}`);
      into.copy(bytes, start, end);
      into.ascii('\n');
    },
  };
}
