// Runs the prefilter over a table, and merges the states of its tasks.
import type { SampleLocation } from '../checks/run.ts';
import { lineFinder, placedFiles } from '../formats/table/positions.ts';
import type { KeySegment } from './keys/key-hashes.ts';
import type { PrefilterPlan, Subject } from './plan/prefilter-plan.ts';
import { type FileChoice, planTasks } from './plan/splits.ts';
import { Scanner } from './prefilter/scanner.ts';
import {
  mixedLineEnds,
  rowsPerTask,
  type Split,
  type Task,
  type TaskOutcome,
  type TaskState,
} from './prefilter/task.ts';
import { shareWork } from './prefilter/threads.ts';
import type { ScanTable } from './scan-table.ts';
import { Excerpt } from './verify/excerpt.ts';

/** Past these, SQL is faster on the table itself than on a copy of its candidates. */
const crowding = { rows: 200_000, share: 0.25, shareOfSubject: 0.1 };

export interface ScannedTask extends Task, Omit<TaskState, 'excerpt' | 'keys'> {
  /** By split: its file's index in the table, and how many of that file's rows come before it. */
  places: { file: number; rowsBefore: number }[];
  unreadKeys: number[][];
}

export type KeyListener = (key: number, segment: KeySegment, task: ScannedTask) => void;

/** Why a scan was given up: bytes that only SQL can read, or these subjects' many candidates. */
export type Refusal = 'irregular' | { crowded: Subject[] };

export class ScannedRows {
  readonly table: ScanTable;
  readonly plan: PrefilterPlan;
  readonly candidates: Excerpt;
  readonly tasks: ScannedTask[] = [];
  /** By the file's index in the table. */
  readonly rowCounts = new Map<number, number>();
  /** How many candidates each subject has. */
  readonly doubts = new Map<Subject, number>();
  rowCount = 0;
  readonly #scanner: Scanner;
  readonly #firstFiles: number[] = [];
  readonly #lineFinders = new Map<number, ReturnType<typeof lineFinder>>();
  #threads = 1;

  constructor(table: ScanTable, plan: PrefilterPlan) {
    [this.table, this.plan, this.candidates, this.#scanner] = [
      table,
      plan,
      new Excerpt(table, plan),
      new Scanner(plan),
    ];
    table.parts.reduce((first, { files }) => first + (this.#firstFiles.push(first) && files.length), 0);
  }

  async run(choice: FileChoice, onKeys: KeyListener): Promise<Refusal | undefined> {
    const { driver, onProgress } = this.table;
    const { signal } = driver.database;
    const { tasks, threads } = planTasks(this.table, choice);
    this.#threads = threads;
    // The engine starts on another thread, and is then ready to verify.
    const onResult = (state: TaskOutcome): unknown =>
      state?.candidateCount !== 0 && driver.database.start().catch(() => {});
    for await (const outcome of shareWork<TaskOutcome>(
      { kind: 'scan', plan: this.plan, items: tasks },
      { threads, signal, scanner: this.#scanner, onResult },
    )) {
      let [task, state] = [tasks[this.tasks.length] as Task, outcome];
      const [split, earlier] = [task.splits[0] as Split, this.tasks.at(-1)];
      // A guess is right if the split before it ends there.
      if (split.isGuess && earlier && state?.start !== earlier.end) {
        task = { ...task, splits: [{ ...split, start: earlier.end, isGuess: false }] };
        state = await this.#scanner.scan(task, () => signal?.aborted ?? false);
      }
      signal?.throwIfAborted();
      if (state && split.start > 0) state.lineEnds |= earlier?.lineEnds ?? 0;
      if (!state || state.lineEnds === mixedLineEnds) return 'irregular';
      this.#merge(task, state, onKeys);
      if (state.isCut || this.#isCrowded()) return { crowded: this.#crowdedSubjects() };
      onProgress?.(this.tasks.length / tasks.length);
    }
    return undefined;
  }

  #merge(task: Task, state: TaskState, onKeys: KeyListener): void {
    const places = state.rowCounts.map((rows, index) => {
      const file = (this.#firstFiles[task.part] as number) + (task.splits[index] as Split).file;
      const rowsBefore = this.rowCounts.get(file) ?? 0;
      this.rowCounts.set(file, rowsBefore + rows);
      this.rowCount += rows;
      return { file, rowsBefore };
    });
    const { excerpt: _, keys, ...kept } = state;
    const scanned = { ...task, ...kept, places, unreadKeys: keys.map(({ unread }) => unread) };
    this.tasks.push(scanned);
    this.candidates.add(task.part, state);
    for (const [subject, count] of state.doubts) this.doubts.set(subject, (this.doubts.get(subject) ?? 0) + count);
    for (const [key, { segments }] of keys.entries()) for (const segment of segments) onKeys(key, segment, scanned);
  }

  #isCrowded(): boolean {
    return (
      this.candidates.rowCount >
      Math.max(this.table.tuning.fewCandidates ?? crowding.rows, this.rowCount * crowding.share)
    );
  }

  #crowdedSubjects(): Subject[] {
    const most = Math.max(...this.doubts.values());
    return [...this.doubts].flatMap(([subject, count]) => (count >= most * crowding.shareOfSubject ? subject : []));
  }

  /** Reads the rows at these positions again. Of Parquet, it reads only `columns`. Unset if the files have changed. */
  async pick(positions: number[], columns: Subject[]): Promise<Excerpt | undefined> {
    const rowsByTask = new Map<ScannedTask, number[]>();
    for (const position of Float64Array.from(new Set(positions)).sort()) {
      const task = this.tasks[Math.floor(position / rowsPerTask)] as ScannedTask;
      rowsByTask
        .set(task, rowsByTask.get(task) ?? [])
        .get(task)
        ?.push(position % rowsPerTask);
    }
    const isParquet = this.plan.parts.some((part) => part?.layout.format === 'parquet');
    const plan = isParquet ? withOnly(this.plan, columns) : this.plan;
    const items = [...rowsByTask].map(
      ([task, picks]): Task => ({ id: task.id, part: task.part, picks, splits: splitsWith(task, picks, isParquet) }),
    );
    const excerpt = new Excerpt(this.table, plan);
    // Another thread would have to compile the plan again, which a few blocks of text do not repay.
    const threads = isParquet || positions.length > 1000 ? this.#threads : 1;
    let index = 0;
    for await (const state of shareWork<TaskOutcome>(
      { kind: 'scan', plan, items },
      { threads, signal: this.table.driver.database.signal, scanner: isParquet ? undefined : this.#scanner },
    )) {
      const { part, picks } = items[index++] as Task;
      if (!state || state.candidateCount !== picks?.length) return undefined;
      excerpt.add(part, state);
    }
    return excerpt;
  }

  /** The file's index in the table, and the row's number in it from 1. */
  placeOf(position: number): { file: number; row: number } {
    const { places, rowCounts } = this.tasks[Math.floor(position / rowsPerTask)] as ScannedTask;
    let [split, row] = [0, position % rowsPerTask];
    while (row >= (rowCounts[split] as number)) row -= rowCounts[split++] as number;
    const { file, rowsBefore } = places[split] as ScannedTask['places'][number];
    return { file, row: rowsBefore + row + 1 };
  }

  readonly locate = async (positions: number[]): Promise<SampleLocation[]> => {
    const files = placedFiles(this.table.parts);
    return positions.map((position) => {
      const { file, row } = this.placeOf(position);
      const placed = files[file] as (typeof files)[number];
      if (!this.#lineFinders.has(file))
        this.#lineFinders.set(file, lineFinder(placed, this.rowCounts.get(file) as number));
      const line = this.#lineFinders.get(file)?.(row);
      return { file: placed.file.name, row, ...(line && { line }) };
    });
  };
}

function withOnly(plan: PrefilterPlan, subjects: Subject[]): PrefilterPlan {
  const parts = plan.parts.map(
    (part) =>
      part && {
        ...part,
        cells: part.cells.map((cell) =>
          subjects.includes(cell.subject ?? -1) ? cell : { ...cell, subject: undefined },
        ),
      },
  );
  const columns = plan.columns.filter(({ subject }) => subjects.includes(subject));
  return { ...plan, parts, columns, conditions: [], keys: [], extremes: [], tallies: [] };
}

/** The least of a task's splits that holds these rows, which are in order. */
function splitsWith({ splits, marks, rowCounts }: ScannedTask, rows: number[], isParquet: boolean): Split[] {
  let endRow = 0;
  return splits.flatMap((split, index): Split | Split[] => {
    const firstRow = endRow;
    endRow += rowCounts[index] as number;
    const own = rows.filter((row) => row >= firstRow && row < endRow);
    const [first, last = 0] = [own[0], own.at(-1)];
    if (first === undefined) return [];
    if (isParquet)
      return {
        ...split,
        firstRow: first,
        start: split.start + first - firstRow,
        end: split.start + last - firstRow + 1,
      };
    if (split.compression) return { ...split, firstRow };
    return marks
      .filter((mark) => mark.split === index)
      .flatMap(({ start, row }, at, all) => {
        const next = all[at + 1];
        const holdsAny = own.some((each) => each >= row && each < (next?.row ?? endRow));
        return holdsAny ? { ...split, start, end: next?.start ?? split.end, firstRow: row, isGuess: false } : [];
      });
  });
}
