import { writeFileSync } from 'node:fs';
import { countRows, hasPlainDelimiter, type RowGrammar } from '../formats/csv/grammar.ts';
import { narrowPart } from '../formats/table/narrow-part.ts';
import type { Part, PlainCsv } from '../formats/table/part.ts';
import { letEngineStart } from '../sql/duckdb/driver.ts';
import type { Scratch } from '../support/scratch.ts';
import { type CellRequest, type CsvColumn, planCells } from './cell-plans.ts';
import { type CsvKey, planCsvKey } from './csv-key.ts';
import { defaultHashBudget, hasFewCores, type Scanned } from './scanned.ts';
import type { RowJob } from './screen.ts';
import type { Suspects } from './suspect-keys.ts';

/**
 * DuckDB's CSV reader makes numbers and times twice as fast as SQL can from text, but it takes `1.5` for an integer.
 * So its result counts only if a pass over the file's bytes, made meanwhile, finds every such cell spelt the usual way.
 * The same pass screens other columns at almost no cost, so that DuckDB skips them, and copies out the rows that it doubts.
 */

/** That pass reads every byte, so it pays only where enough of them are typed or screened. */
const mostBytesPerCell = 40;
const mostColumns = 300;
const mostDoubted = { bytes: 64 * 2 ** 20, files: 256 };
/** A full sheet of a spreadsheet, twice. */
const mostHollowRows = 2 ** 21;

export interface TypedRead {
  part: Part;
  /** The jobs that the pass screens. */
  screened: RowJob[];
  /** Of a key that the pass hashes, once it has given its proof. */
  suspects: (() => Suspects) | undefined;
  /** Set once the pass has given up on too many doubted rows, which a read that skips no column may not have. */
  isWorthRetrying: boolean;
  /** Unset unless `part` has the same values as the text. */
  prove(scratch: Scratch, signal: AbortSignal): Promise<Proof | undefined>;
}

export interface Proof {
  rowCount: number;
  /** The scan cannot tell the rows that hold only nulls without reading every column, so it gives these too. */
  hollow: number[];
  /** The only rows that `screened` may count, numbered by their position in the table. */
  doubted: Part[];
}

type CsvPart = Part & { csv: PlainCsv };

/** `isFew` is asked at each doubted row. */
async function proveRows(
  part: CsvPart,
  grammar: RowGrammar,
  isFew: (doubted: { rows: number; bytes: number }, rowCount: number) => boolean,
  { scratch, signal }: { scratch: Scratch; signal: AbortSignal },
): Promise<Proof | undefined> {
  const proof: Proof = { rowCount: 0, hollow: [], doubted: [] };
  const { hollow, doubted } = proof;
  const total = { rows: 0, bytes: 0 };
  for (const file of part.files) {
    const rows: Buffer[] = [];
    const onUnusual = (row: string, index: number): boolean => {
      const numbered = `${proof.rowCount + index}${part.csv.layout.delimiter}${row.replace(/\r\n$/, '\n')}`;
      rows.push(Buffer.from(numbered, 'latin1'));
      total.rows++;
      total.bytes += row.length;
      return isFew(total, proof.rowCount + index) && doubted.length < mostDoubted.files;
    };
    const onAllNull = (index: number): boolean => hollow.push(proof.rowCount + index + hollow.length) <= mostHollowRows;
    const count = await countRows(grammar, file.path, part.csv.layout, { onUnusual, onAllNull }, signal);
    if (count === undefined) return undefined;
    proof.rowCount += count;
    if (rows.length === 0) continue;
    const path = scratch.newPath('.csv');
    writeFileSync(path, Buffer.concat(rows));
    const scan = part.csv.scanNumbered({ ...file, path });
    doubted.push({ ...narrowPart(part, new Set([file])), scan, numbering: { sql: 'line', counts: 'row' } });
  }
  return proof;
}

/** Unset when it would gain nothing. */
export function planTypedRead(
  { parts, assembly, switches, bytes }: Scanned,
  request: CellRequest,
): TypedRead | undefined {
  const [only, another] = parts;
  if (!only?.csv || another || (!switches.typedRead && !hasFewCores('typedRead'))) return undefined;
  const part = { ...only, csv: only.csv };
  const { cells, csv } = part;
  const { layout, nullValues } = csv;
  const hasPlainNulls = nullValues.every((marker) => !/["\r\n,;|\t]/.test(marker));
  if (!hasPlainDelimiter(layout) || !hasPlainNulls || cells.length < 2 || cells.length > mostColumns) return undefined;

  const columns = cells.map((cell, index): CsvColumn | undefined => {
    const column = assembly.columns.find((each) => each.cells.includes(cell));
    return column && cell.holds === 'text' ? { csv, index, column, format: cell.format } : undefined;
  });
  const plans = columns.map((column) => column && planCells(column, request));
  const plannedCells = plans.filter(Boolean).length * layout.sample.length;
  const isWorthIt = switches.typedRead || layout.sample.join().length < plannedCells * mostBytesPerCell;
  if (plannedCells === 0 || !isWorthIt) return undefined;

  let key: CsvKey | undefined;
  // With a filter, the rows that hashes point to may not all be kept.
  if (switches.hashKeys !== false && !request.hasFilter) {
    const keyRequest = { others: request.others, bytes, budgetBytes: switches.hashBudget ?? defaultHashBudget };
    for (const column of columns) key ??= column && planCsvKey(column, plans[column.index], keyRequest);
    if (key) plans[key.index] = key.plan;
  }
  const grammar = {
    common: plans.map((plan) => plan?.common ?? plan?.format),
    usual: plans.map((plan) => plan?.format),
    allowed: plans.map((plan) => plan?.type && plan.format),
    nullValues,
    watched: key,
  };
  const skips = plans.some((plan) => plan?.isSkipped);
  const isFew: Parameters<typeof proveRows>[2] = (doubted, rowCount) => {
    const few = doubted.bytes <= mostDoubted.bytes && (!skips || doubted.rows <= 2000 + rowCount / 20);
    read.isWorthRetrying = skips && !few;
    return few;
  };
  const read: TypedRead = {
    isWorthRetrying: false,
    part: {
      ...part,
      scan: csv.scanAs(plans.map((plan) => plan?.type)),
      keep: undefined,
      cells: cells.map((cell, index) => (plans[index]?.type ? { ...cell, isParsed: true } : cell)),
    },
    screened: plans.flatMap((plan) => plan?.jobs ?? []),
    suspects: key?.suspects,
    prove: (scratch, signal) => proveRows(part, grammar, isFew, { scratch, signal }),
  };
  return read;
}

/** Runs `scan` beside `prove`, and stops each when the other fails. Unset when the scan's result must not be used. */
export async function scanWhileProving(
  scan: (signal: AbortSignal) => Promise<number>,
  prove: (signal: AbortSignal) => Promise<Proof | undefined>,
  signal: AbortSignal | undefined,
): Promise<Proof | undefined> {
  const failure = new AbortController();
  const either = AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]);
  const scanning = scan(either);
  scanning.catch(() => failure.abort());
  await letEngineStart();
  // Whatever keeps the file from being read is for the scan to report.
  const proof = await prove(either).catch(() => undefined);
  const hasScanFailed = failure.signal.aborted;
  if (!proof) failure.abort();
  try {
    const scanned = await scanning;
    return proof && scanned === proof.rowCount + proof.hollow.length ? proof : undefined;
  } catch (error) {
    signal?.throwIfAborted();
    if (!(proof || hasScanFailed)) return undefined;
    throw error;
  }
}
