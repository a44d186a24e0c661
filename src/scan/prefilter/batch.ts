// What is done with a batch of rows once their cells are read, whatever the format: conditions, keys and extremes.
import { hashBytes, hashNumber, KeyHashes, type KeyPart } from '../keys/key-hashes.ts';
import type {
  ColumnPlan,
  ConditionPlan,
  KeyPlan,
  PartPlan,
  PrefilterPlan,
  Subject,
  TallyPlan,
} from '../plan/prefilter-plan.ts';
import { Candidates, unlike } from './candidates.ts';
import { Code, runCode } from './code.ts';
import { rowsPerTask, type Task, type TaskState } from './task.ts';

export const batchRows = 4096;
const mostExcerptBytes = 64 * 2 ** 20;

/** A column's values in the batch, kept where something reads them. NaN is null, and infinity is one that was not read. */
export interface BatchColumn extends ColumnPlan {
  values: Float64Array | undefined;
  hashes: Int32Array | undefined;
  /** For each of `textSets`, whether the value is in it. */
  matches: Uint8Array[];
  /** One number: how many nulls the task has had. */
  nulls: Float64Array;
  /** One number: 0 while nothing needs exact values or hashes, as when a watch is over. */
  isWanted: Uint8Array;
  /** One number: whether the task has had a value with more digits than a double holds. */
  hasLong: Uint8Array;
}

function batchColumn(column: ColumnPlan): BatchColumn {
  const isHashed = column.isKey || (column.isWatched && column.test.kind === 'text');
  return {
    ...column,
    values:
      column.isKey || column.isOperand || column.isWatched || column.isTallied
        ? new Float64Array(batchRows)
        : undefined,
    hashes: isHashed ? new Int32Array(2 * batchRows) : undefined,
    matches: column.textSets.map(() => new Uint8Array(batchRows)),
    nulls: new Float64Array(1),
    isWanted: new Uint8Array(1),
    hasLong: new Uint8Array(1),
  };
}

/** Keeps `v` as the value of row `n`. */
export const storeCode = (code: Code, { values }: BatchColumn, value: string): string =>
  values ? `${code.name(values)}[n] = ${value};` : '';

/** Does what a null in row `n` calls for. */
export function nullCode(code: Code, column: BatchColumn, fail: string): string {
  const { nulls } = column.test;
  return `${storeCode(code, column, 'NaN')} ${nulls === 'doubt' ? `${fail};` : nulls === 'count' ? `${code.name(column.nulls)}[0]++;` : ''}`;
}

/** Keeps what was just read for row `n`. A key is hashed by the bytes of `view` from `s` to `e`, or else by `v` and `more`. */
export function keepCode(code: Code, column: BatchColumn, hashed: 'bytes' | 'number' | 'smallInteger'): string {
  const { hashes, textSets, matches } = column;
  const into = code.name(hashes);
  const hash = {
    bytes: `${code.name(hashBytes)}(view, s, e, ${into}, n);`,
    number: `${code.name(hashNumber)}(v, more, ${into}, n);`,
    // As `hashNumber` does for such a number.
    smallInteger: `${into}[n << 1] = v; ${into}[(n << 1) | 1] = 0;`,
  }[hashed];
  const sets = textSets.map((automaton, index) => {
    const [run, isAccepted] = runCode(code, automaton, `member${index}`);
    return `${run} ${code.name(matches[index])}[n] = ${isAccepted} ? 1 : 0;`;
  });
  return [
    storeCode(code, column, 'v'),
    column.isTallied ? `if (isLong) ${code.name(column.hasLong)}[0] = 1;` : '',
    hashes ? `${column.isKey ? '' : `if (${code.name(column.isWanted)}[0] === 1)`} { ${hash} }` : '',
    ...sets,
  ].join('\n');
}

function countMatches(values: Float64Array, matches: Uint8Array, rowCount: number): number {
  let count = 0;
  // A null leaves an earlier batch's match in place.
  for (let row = 0; row < rowCount; row++) count += (matches[row] as number) & +((values[row] as number) >= 0);
  return count;
}

function countBeyond(values: Float64Array, low: number, high: number, rowCount: number): number {
  let count = 0;
  for (let row = 0; row < rowCount; row++)
    count += +((values[row] as number) < low) | +((values[row] as number) > high);
  return count;
}

function countWithin(values: Float64Array, low: number, high: number, rowCount: number): number {
  let count = 0;
  for (let row = 0; row < rowCount; row++)
    count += +((values[row] as number) >= low) & +((values[row] as number) <= high);
  return count;
}

/** NaN where only SQL can tell: a value was not read, or lies so near an edge that its lost digits may matter. */
function countTally(tally: TallyPlan, column: BatchColumn, rowCount: number): number {
  const values = column.values as Float64Array;
  if (countBeyond(values, -Number.MAX_VALUE, Number.MAX_VALUE, rowCount) > 0) return Number.NaN;
  if ('textSet' in tally) return countMatches(values, column.matches[tally.textSet] as Uint8Array, rowCount);
  const { numbers, low, high } = tally;
  const isNear = (edge: number): boolean =>
    edge !== 0 && countWithin(values, edge - Math.abs(edge) * 1e-14, edge + Math.abs(edge) * 1e-14, rowCount) > 0;
  if (column.hasLong[0] === 1 && [...numbers, low, high].some(isNear)) return Number.NaN;
  const inside = [...new Set(numbers)].filter((number) => number >= low && number <= high);
  return inside.reduce(
    (count, number) => count + countWithin(values, number, number, rowCount),
    countBeyond(values, low, high, rowCount),
  );
}

/** Adds to `seen` until it has two values that SQL would tell apart too. SQL cuts times to microseconds. */
function watch(seen: number[], column: BatchColumn, rowCount: number): void {
  const { values, hashes, test } = column;
  for (let row = 0; row < rowCount && seen.length < 2; row++) {
    const read = values?.[row] as number;
    const value =
      test.kind === 'text' ? (hashes?.[2 * row] as number) : test.kind.startsWith('time') ? Math.floor(read) : read;
    if (Number.isFinite(read) && value !== seen[0]) seen.push(value);
  }
  if (seen.length === 2 && !column.isKey && !column.isOperand) column.isWanted[0] = 0;
}

export class Batch {
  readonly columns: Map<Subject, BatchColumn>;
  readonly candidates: Candidates;
  /** By subject: the bytes in which its doubted values lie. */
  readonly sources: Uint8Array[];
  /** The task's number for the batch's first row. */
  firstRow = 0;
  state!: TaskState;
  #task!: Task;
  #nextPick = 0;
  readonly #plan: PrefilterPlan;
  readonly #part: PartPlan;
  readonly #conditions: ((rowCount: number) => void)[];
  readonly #keys: (KeyPlan & { parts: KeyPart[]; gathered: KeyHashes })[];

  constructor(plan: PrefilterPlan, part: PartPlan) {
    this.#plan = plan;
    this.#part = part;
    this.columns = new Map(plan.columns.map((column) => [column.subject, batchColumn(column)]));
    const subjects = [...plan.columns, ...plan.conditions].map(({ subject }) => subject + 1);
    this.sources = new Array(Math.max(0, ...subjects)).fill(Buffer.alloc(0));
    this.candidates = new Candidates(batchRows, plan.foldsRepeats);
    this.#conditions = plan.conditions.map((condition) => this.#compile(condition));
    this.#keys = plan.keys.map((key) => ({
      ...key,
      parts: key.columns.map((subject) => this.column(subject) as KeyPart),
      gathered: new KeyHashes(),
    }));
  }

  /** Whether the task only fetches rows, and judges none. */
  get isPicking(): boolean {
    return this.#task.picks !== undefined;
  }

  column(subject: Subject): BatchColumn {
    return this.columns.get(subject) as BatchColumn;
  }

  #compile({ subject, columns, textSets, statements }: ConditionPlan): (rowCount: number) => void {
    const code = new Code();
    const operands = [
      ...columns.map(
        (each) => `const v${each} = ${code.name(this.column(each).values)}[n]; if (v${each} === Infinity) break row;`,
      ),
      ...textSets.map(([column, set], index) => `const t${index} = ${code.name(this.column(column).matches[set])}[n];`),
    ];
    return code.build(
      'rowCount',
      `for (let n = 0; n < rowCount; n++) {
        let clear = false;
        row: { ${[...operands, ...statements].join('\n')} }
        if (!clear) ${code.name(this.candidates)}.doubt(n, ${subject}, ${unlike}, 0);
      }`,
    );
  }

  startTask(task: Task): void {
    [this.#task, this.#nextPick, this.firstRow] = [task, 0, 0];
    for (const { nulls, isWanted, hasLong, isKey, isOperand, isWatched } of this.columns.values())
      [nulls[0], hasLong[0], isWanted[0]] = [0, 0, isKey || isOperand || isWatched ? 1 : 0];
    for (const { gathered } of this.#keys) gathered.take();
    const extremes = this.#plan.extremes.map(() => ({ value: Number.NEGATIVE_INFINITY, row: -1 }));
    const empty = { rowCounts: [], excerpt: [], repeats: [], keys: [], marks: [], nulls: new Map(), doubts: new Map() };
    this.state = {
      ...empty,
      start: 0,
      end: 0,
      candidateCount: 0,
      extremes,
      tallies: this.#plan.tallies.map(() => 0),
      seen: new Map(this.#plan.columns.flatMap(({ subject, isWatched }) => (isWatched ? [[subject, []]] : []))),
      isCut: false,
      hasOddRows: false,
      lineEnds: 0,
    };
    this.candidates.reset();
  }

  startSplit(index: number): void {
    this.firstRow = this.#task.splits[index]?.firstRow ?? this.firstRow;
    this.state.rowCounts.push(0);
    // A folder's value is no part of the bytes by which repeats are known.
    if (this.#part.constant.length > 0) this.candidates.forgetValues();
  }

  /** The number by which SQL knows a row of the batch. */
  positionOf(row: number): number {
    return this.#task.id * rowsPerTask + this.firstRow + row;
  }

  /** For a column that has no cell in row `row`. */
  setNull({ subject, test, values, nulls }: BatchColumn, row: number): void {
    if (values) values[row] = Number.NaN;
    if (test.nulls === 'doubt') this.candidates.doubt(row, subject, 0, 0);
    else (nulls[0] as number)++;
  }

  /** The rows that SQL is to see, in order. */
  choose(rowCount: number): number[] {
    const { picks } = this.#task;
    if (picks) {
      this.candidates.reset();
      const from = this.#nextPick;
      while ((picks[this.#nextPick] ?? Number.NaN) < this.firstRow + rowCount) this.#nextPick++;
      return picks.slice(from, this.#nextPick).map((row) => row - this.firstRow);
    }
    for (const subject of this.#part.absent)
      for (let row = 0; row < rowCount; row++) this.setNull(this.column(subject), row);
    for (const subject of this.#part.constant)
      for (let row = 0; row < rowCount; row++) this.candidates.doubt(row, subject, 0, 0);
    for (const condition of this.#conditions) condition(rowCount);
    for (const { parts, countsNulls, gathered } of this.#keys) gathered.addRows(rowCount, parts, countsNulls);
    for (const [index, { column, sign }] of this.#plan.extremes.entries())
      this.#trackExtreme(index, this.column(column), sign, rowCount);
    for (const [index, tally] of this.#plan.tallies.entries())
      (this.state.tallies[index] as number) += countTally(tally, this.column(tally.column), rowCount);
    for (const [subject, seen] of this.state.seen) watch(seen, this.column(subject), rowCount);
    return this.candidates.settle(this.firstRow, this.sources, this.state.doubts);
  }

  /** Only SQL can order values that it may hold with more digits than a double does. */
  #trackExtreme(index: number, { subject, values, test }: BatchColumn, sign: number, rowCount: number): void {
    const best = this.state.extremes[index] as TaskState['extremes'][number];
    const largestExact = test.kind === 'decimal' ? 1e15 / 10 ** test.scale : Number.MAX_SAFE_INTEGER;
    for (let row = 0; row < rowCount; row++) {
      const value = (values?.[row] as number) * sign;
      if (!(value >= best.value) || !Number.isFinite(value)) continue;
      if (Math.abs(value) > largestExact) this.candidates.doubt(row, subject, unlike, 0);
      else if (value > best.value) [best.value, best.row] = [value, this.firstRow + row];
    }
  }

  /** Moves on to the next batch. */
  advance(rowCount: number, candidateCount: number, excerptBytes: number): void {
    const { state } = this;
    this.firstRow += rowCount;
    state.rowCounts.push((state.rowCounts.pop() as number) + rowCount);
    state.candidateCount += candidateCount;
    state.isCut = excerptBytes > mostExcerptBytes && !this.#task.picks;
  }

  finishTask(excerpt: Uint8Array[]): TaskState {
    const counted = [...this.columns.values()].filter(({ test }) => test.nulls === 'count');
    return {
      ...this.state,
      excerpt,
      nulls: new Map(counted.map(({ subject, nulls }) => [subject, nulls[0] as number])),
      repeats: this.candidates.repeats(),
      keys: this.#keys.map(({ gathered }) => gathered.take()),
    };
  }
}
