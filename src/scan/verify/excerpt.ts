// Some rows of a table, copied to scratch files from which SQL reads them as it would read the table's own.
import { appendFileSync, statSync } from 'node:fs';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { Part } from '../../formats/table/part.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';
import type { PartPlan, PrefilterPlan } from '../plan/prefilter-plan.ts';
import { footerOf, magic, placeColumns, type WrittenGroup } from '../prefilter/parquet/excerpt.ts';
import { placeKeys, type TaskState } from '../prefilter/task.ts';
import type { ScanTable } from '../scan-table.ts';

interface Copy {
  path: string;
  groups: WrittenGroup[];
  hasOddRows: boolean;
}

const position = { sql: 'troth_place::BIGINT', counts: 'row' } as const;

/** Reads `file`, whose rows start with `file_index` and `troth_place`. */
function scanOf({ bytes }: Part, { cells }: PartPlan, file: DataFile, hasOddRows: boolean): string {
  if (bytes?.format === 'json') {
    const { scan, cells: read } = bytes.reread(file, placeKeys);
    const [index, place] = read.slice(-2).map(({ sql }) => sql);
    return `(SELECT COLUMNS(lambda name: name <> 'file_index'), (${index})::BIGINT AS file_index, ${place} AS troth_place FROM ${scan})`;
  }
  if (bytes?.format === 'parquet') {
    const names = cells.flatMap(({ subject }, index) => (subject === undefined ? [] : `c${index}`));
    return `(SELECT *, troth_index AS file_index FROM ${bytes.reader(file)} AS stored(${['troth_index', 'troth_place', ...names].join(', ')}))`;
  }
  if (!bytes) throw new Error('The prefilter read a part that does not describe its bytes');
  const quote = quoteText(bytes.hasQuotes ? '"' : '');
  // DuckDB zeroes a whole buffer, however small the file.
  const longest = Math.min(file.size, hasOddRows ? 2 ** 23 : 2 ** 20) + 1024;
  // A sign stands before each place, which could otherwise be one of the markers of null.
  return `(SELECT *, troth_index[2:]::BIGINT AS file_index, troth_at[2:] AS troth_place FROM read_csv(${quoteLiteralPath(file.path)},
    auto_detect = false, header = false, delim = ${quoteText(bytes.delimiter)}, quote = ${quote}, escape = ${quote},
    new_line = '\\n', strict_mode = true, hive_partitioning = false, parallel = ${!hasOddRows},
    max_line_size = ${longest}, buffer_size = ${Math.min(file.size + 1024, 2 * longest) + 1024},
    nullstr = [${['', ...bytes.nullValues].map(quoteText).join(', ')}],
    columns = {troth_index: 'VARCHAR', troth_at: 'VARCHAR', ${cells.map((_, index) => `c${index}: 'VARCHAR'`).join(', ')}}))`;
}

export class Excerpt {
  rowCount = 0;
  readonly #table: ScanTable;
  readonly #plan: PrefilterPlan;
  readonly #copies: (Copy | undefined)[] = [];
  #parts: (Part | undefined)[] | undefined;

  constructor(table: ScanTable, plan: PrefilterPlan) {
    [this.#table, this.#plan] = [table, plan];
  }

  add(part: number, { excerpt, candidateCount, hasOddRows }: TaskState): void {
    if (candidateCount === 0) return;
    const isParquet = this.#plan.parts[part]?.layout.format === 'parquet';
    const copy = this.#copies[part] ?? {
      path: this.#table.driver.database.scratch.newPath('.rows'),
      groups: [],
      hasOddRows,
    };
    appendFileSync(copy.path, Buffer.concat(isParquet && copy.groups.length === 0 ? [magic, ...excerpt] : excerpt));
    copy.groups.push({ rowCount: candidateCount, sizes: excerpt.map(({ length }) => length) });
    copy.hasOddRows ||= hasOddRows;
    this.#copies[part] = copy;
    this.rowCount += candidateCount;
  }

  /** Whether SQL can read the column here. Of Parquet, only the columns that the prefilter read are copied. */
  has(subject: number): boolean {
    return (
      this.#plan.parts.every((part) => part?.layout.format !== 'parquet') ||
      this.#plan.columns.some((column) => column.subject === subject)
    );
  }

  /** A relation of these columns, `troth_file` and `troth_position`. No row may be added after this. */
  rowsOf(columns: Iterable<AssembledColumn>): string {
    this.#parts ??= this.#table.parts.map((part, index) => {
      const [copy, plan] = [this.#copies[index], this.#plan.parts[index]];
      if (!copy || !plan) return undefined;
      const { layout, cells } = plan;
      if (layout.format === 'parquet') {
        const copied = layout.columns.filter((_, at) => cells[at]?.subject !== undefined);
        appendFileSync(copy.path, footerOf([...placeColumns, ...copied], copy.groups));
      }
      const file = { name: copy.path, path: copy.path, size: statSync(copy.path).size, partition: {} };
      return { ...part, scan: scanOf(part, plan, file, copy.hasOddRows), numbering: position };
    });
    return `(SELECT *, troth_number AS troth_position FROM ${this.#table.assembly.narrow(columns, this.#parts)})`;
  }
}
