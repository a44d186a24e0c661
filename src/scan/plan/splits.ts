// Cuts a table's files into tasks of about the same size.
import { readFooter } from '../../formats/parquet/footer.ts';
import type { Part } from '../../formats/table/part.ts';
import type { DataFile } from '../../storage/data-file.ts';
import type { Split, Task } from '../prefilter/task.ts';
import { type ScanTable, threadsFor, workOf } from '../scan-table.ts';
import { hasRows } from './readable-columns.ts';

/** Smaller tasks cost more to hand over, and larger ones leave threads idle at the end. */
const taskWork = { least: 2 ** 20, most: 8 * 2 ** 20, forEachThread: 16 };
/** The footers of more files are left to the threads. */
const fewFiles = 32;
const whole = Number.POSITIVE_INFINITY;

export interface Tasks {
  tasks: Task[];
  threads: number;
}

export interface FileChoice {
  only?: ReadonlySet<DataFile> | undefined;
  /** Each file's state is wanted, so no task has two. */
  byFile?: boolean | undefined;
}

/** Where ranges of rows start. A row group is cut only when few are left for the threads, since pages are then unpacked twice. */
function parquetStarts(file: DataFile, pieces: number, threads: number): number[] {
  const groups = readFooter(file)?.rowGroups ?? [];
  const size = groups.reduce((rows, { rowCount }) => rows + rowCount, 0) / pieces;
  const starts = [0];
  let row = 0;
  for (const { rowCount } of groups) {
    if (row - (starts.at(-1) as number) >= size && rowCount > 0) starts.push(row);
    const cuts = groups.length < 2 * threads ? Math.min(Math.floor(rowCount / size / 2), rowCount, 2 * threads) : 1;
    for (let cut = 1; cut < cuts; cut++) starts.push(row + Math.floor((rowCount * cut) / cuts));
    row += rowCount;
  }
  return starts;
}

/** Dictionaries make a Parquet file small, but each cell still takes as long as a few bytes of text. */
function cellWork(file: DataFile): number {
  const { columns = [], rowGroups = [] } = readFooter(file) ?? {};
  return 3 * columns.length * rowGroups.reduce((rows, { rowCount }) => rows + rowCount, 0);
}

export function planTasks(table: ScanTable, { only, byFile }: FileChoice): Tasks {
  const isChosen = (part: Part, file: DataFile): boolean => hasRows(part) && (!only || only.has(file));
  const isParquet = table.parts.some(({ bytes }) => bytes?.format === 'parquet');
  const chosen = table.parts.flatMap((part) => part.files.filter((file) => isChosen(part, file)));
  const countsCells = isParquet && chosen.length <= fewFiles;
  const works = new Map(
    chosen.map((file) => [file, Math.max(workOf(file, isParquet), countsCells ? cellWork(file) : 0)]),
  );
  const total = [...works.values()].reduce((sum, work) => sum + work, 0);
  const threads = threadsFor(total, table);
  const size =
    table.tuning.splitBytes ??
    Math.min(Math.max(total / threads / taskWork.forEachThread, taskWork.least), taskWork.most);

  const tasks: Task[] = [];
  for (const [partIndex, part] of table.parts.entries()) {
    let room = 0;
    for (const [index, file] of part.files.entries()) {
      if (!isChosen(part, file)) continue;
      const work = works.get(file) as number;
      const pieces = file.compression ? 1 : Math.max(1, Math.round((isParquet ? work : file.size) / size));
      const starts =
        isParquet && pieces > 1
          ? parquetStarts(file, pieces, threads)
          : Array.from({ length: pieces }, (_, piece) => Math.floor((file.size * piece) / pieces));
      for (const [piece, start] of starts.entries()) {
        const split: Split = { file: index, path: file.path, size: file.size, start, end: starts[piece + 1] ?? whole };
        if (file.compression) split.compression = file.compression;
        if (start > 0 && !isParquet) split.isGuess = true;
        if (starts.length > 1 || work > room) {
          tasks.push({ id: tasks.length, part: partIndex, splits: [] });
          room = starts.length > 1 || byFile ? 0 : size;
        }
        tasks.at(-1)?.splits.push(split);
        room -= work;
      }
    }
  }
  return { tasks, threads };
}
