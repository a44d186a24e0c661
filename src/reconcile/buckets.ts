// Cuts a table into buckets by its key, so that rows can be hashed, and fetched, some at a time.

import { parsePhysicalType } from '../contract/physical-type.ts';
import { comparable } from '../sql/condition-sql.ts';
import type { Cell } from '../sql/connection.ts';
import type { Dialect, Driver, Value } from '../sql/dialect.ts';
import { literalFor } from '../sql/literals.ts';
import { functionName } from '../sql/standard-dialect.ts';
import { plainDecimal } from '../support/decimal.ts';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';

/** The rows of one table that take part in a comparison. */
export interface Rows {
  dialect: Dialect;
  /** With its alias. */
  from: string;
  query(sql: string): ReturnType<Driver['query']>;
  /** The columns that buckets may be made from. */
  keys: Value[];
  /** The SQL for each cell of a fetched row. */
  cells: string[];
}

export interface BucketTotal {
  rowCount: number;
  hash: Cell;
}

/** `sql` is unset where the table is one bucket. */
export interface Buckets {
  sql: Value | undefined;
  totals: Map<Cell, BucketTotal>;
}

/** Sizes that tests make small. */
export interface Tuning {
  cellsPerPage?: number | undefined;
}

/** A prime, so that keys in steps of a power of two still spread. */
const bucketCount = 65_521;
/** Neighbouring keys share a bucket, since the rows that a load missed are often neighbours. */
const keysPerRange = 64;
const sampledKeys = 2000;
/** More buckets cost more to send, but leave fewer rows to fetch, which in a large table saves whole scans. */
const mostEndings = { usual: 2 ** 16, large: 100_000 };
const largeTable = 3_000_000;
const mostBuckets = 400_000;
const bucketsPerPage = 5000;
const bigint = parsePhysicalType('bigint');

type Bucketing = (rows: Rows, side: number) => Value;

function byRange(key: number): Bucketing {
  return ({ keys, dialect }) => {
    const { sql, type } = present(keys[key]);
    return { sql: dialect.modulo(`${sql} - ${dialect.modulo(sql, String(keysPerRange))}`, String(bucketCount)), type };
  };
}

/** The last characters of a text key cost a tenth of its hash. */
function byEnding(key: number, size: number): Bucketing {
  return ({ keys, dialect }) => {
    const text = dialect.toText(present(keys[key]));
    const length = dialect.length(text);
    const sql =
      dialect.right?.(text, size) ??
      `CASE WHEN ${length} > ${size} THEN ${functionName('substr', dialect)}(${text}, ${length} - ${size - 1}) ELSE ${text} END`;
    return comparable({ sql, type: parsePhysicalType('varchar') }, dialect);
  };
}

/** The most last characters that are unlikely to make too many buckets. */
function endingSize(keys: string[], most: number): number {
  const characters = keys.map((key) => [...key]);
  let [size, endings] = [0, 1];
  for (; size < 40; size++) {
    const seen = new Set(characters.map((key) => key.at(-size - 1))).size;
    // In a table that is in order, a sample shows few of the digits that a place will hold.
    endings *= characters.some((key) => /\d/.test(key.at(-size - 1) ?? '')) ? Math.max(seen, 10) : seen;
    if (endings > most) break;
  }
  return size;
}

async function endingSizeFor({ dialect, from, query }: Rows, sample: string[]): Promise<number> {
  const [usual, large] = [endingSize(sample, mostEndings.usual), endingSize(sample, mostEndings.large)];
  if (usual === large || sample.length < sampledKeys) return usual;
  const first = dialect.limit(`SELECT 1 AS troth_one FROM ${from}`, largeTable);
  const { rows } = await query(`SELECT count(*) AS m0 FROM (${first}) AS troth_first`);
  return Number(rows[0]?.[0]) < largeTable ? usual : large;
}

/** The first key that a sample shows to spread the rows. */
async function chooseBucketing(sides: Rows[]): Promise<Bucketing | undefined> {
  const { keys, dialect, from, query } = present(sides[0]);
  const isOnAllSides = (key: number, test: (value: Value) => boolean): boolean =>
    sides.every((side) => test(present(side.keys[key])));
  for (const [key, value] of [...keys.entries()].slice(0, 8)) {
    const isWhole = isOnAllSides(key, ({ type }) => type.family === 'integer' || type.scale === 0);
    if (!isWhole && !isOnAllSides(key, ({ type }) => type.family === 'text')) continue;
    const { rows } = await query(dialect.limit(`SELECT ${dialect.toText(value)} AS m0 FROM ${from}`, sampledKeys));
    const sample = rows.map(([cell]) => cell ?? '');
    const size = isWhole ? 40 : await endingSizeFor(present(sides[0]), sample);
    if (size > 0 && new Set(sample.map((cell) => cell.slice(-size))).size >= sample.length / 8)
      return isWhole ? byRange(key) : byEnding(key, size);
  }
  return undefined;
}

async function totalsOf(
  { dialect, from, query }: Rows,
  sql: Value | undefined,
  hash: string | undefined,
): Promise<Buckets> {
  const totals = (rowHash: string | undefined): string =>
    `count(*) AS m0, ${rowHash ? dialect.toText({ sql: `sum(${rowHash})`, type: parsePhysicalType('decimal') }) : "''"} AS m1`;
  const grouped = ({ sql: bucket, type }: Value): string => {
    const hashed = `SELECT ${bucket} AS troth_bucket, ${hash ?? 0} AS troth_hash FROM ${from}`;
    const columns = `${totals(hash && 'troth_hash')}, ${dialect.toText({ sql: 'troth_bucket', type })} AS m2`;
    return `SELECT ${columns} FROM (${dialect.hashing?.withoutStatistics?.(hashed) ?? hashed}) AS troth_hashed GROUP BY troth_bucket`;
  };
  const { rows } = await query(
    sql ? dialect.limit(grouped(sql), mostBuckets + 1) : `SELECT ${totals(hash)} FROM ${from}`,
  );
  return {
    sql,
    totals: new Map(
      rows.map(([count, hash = null, label = null]) => [
        label,
        { rowCount: Number(count), hash: hash && plainDecimal(hash) },
      ]),
    ),
  };
}

/** Waits for every side, so that no statement is still running when one of them has failed. */
export async function onEach<Side, Result>(
  sides: Side[],
  work: (side: Side, index: number) => Promise<Result>,
): Promise<Result[]> {
  const outcomes = await Promise.allSettled(sides.map(work));
  return outcomes.map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

/** Each side's row count in each bucket and, given a hash for each side, the sum of its rows' hashes. */
export async function bucketsOf(sides: Rows[], hashes?: string[]): Promise<Buckets[]> {
  const by = (bucketing: Bucketing | undefined): Promise<Buckets[]> =>
    onEach(sides, (rows, side) => totalsOf(rows, bucketing?.(rows, side), hashes?.[side]));
  const byKey = await chooseBucketing(sides);
  const buckets = byKey && (await by(byKey));
  if (buckets?.every(({ totals }) => totals.size <= mostBuckets)) return buckets;
  // A row's own hash always spreads, but it must be computed again to fetch the row.
  return by(
    hashes &&
      (({ dialect }, side) => ({ sql: dialect.modulo(present(hashes[side]), String(bucketCount)), type: bigint })),
  );
}

function isAmong(labels: Cell[], { sql, type }: Value, dialect: Dialect): string {
  const literals = labels.flatMap((label) => (label === null ? [] : (literalFor(label, type, dialect) ?? [])));
  const tests = [
    literals.length > 0 && `${sql} IN (${literals.join(', ')})`,
    labels.includes(null) && `${sql} IS NULL`,
  ];
  return tests.filter(Boolean).join(' OR ');
}

/** Rows that fill more than one page are numbered in the order of their text, which costs a sort for each page. */
function pageQueries({ dialect, from, cells }: Rows, condition: string, rowCount: number, pageRows: number): string[] {
  const names = cells.map((_, index) => `m${index}`);
  const all = `SELECT ${cells.map((sql, index) => `${sql} AS ${names[index]}`).join(', ')} FROM ${from} WHERE ${condition}`;
  if (rowCount <= pageRows) return [all];
  const order = names.map((sql) => comparable({ sql, type: parsePhysicalType('text') }, dialect).sql);
  const numbered = `SELECT ${names.join(', ')}, row_number() OVER (ORDER BY ${order.join(', ')}) AS troth_place FROM (${all}) AS troth_cells`;
  return Array.from(
    { length: Math.ceil(rowCount / pageRows) },
    (_, page) =>
      `SELECT ${names.join(', ')} FROM (${numbered}) AS troth_numbered WHERE troth_place > ${page * pageRows} AND troth_place <= ${(page + 1) * pageRows}`,
  );
}

/** The rows of the buckets that are `wanted`, in pages that fit in memory. */
export async function* fetchBuckets(
  rows: Rows,
  { sql, totals }: Buckets,
  wanted: (label: Cell) => boolean,
  { cellsPerPage = 500_000 }: Tuning,
): AsyncGenerator<Cell[][]> {
  const pageRows = Math.ceil(cellsPerPage / rows.cells.length);
  const batches: { labels: Cell[]; rowCount: number }[] = [];
  for (const [label, { rowCount }] of totals) {
    if (!wanted(label) || rowCount === 0) continue;
    const last = batches.at(-1);
    if (last && last.labels.length < bucketsPerPage && last.rowCount + rowCount <= pageRows) {
      last.labels.push(label);
      last.rowCount += rowCount;
    } else batches.push({ labels: [label], rowCount });
  }
  for (const { labels, rowCount } of batches) {
    const condition = sql && labels.length < totals.size ? isAmong(labels, sql, rows.dialect) : '1 = 1';
    let fetched = 0;
    for (const query of pageQueries(rows, condition, rowCount, pageRows)) {
      const page = (await rows.query(query)).rows;
      fetched += page.length;
      yield page;
    }
    if (fetched !== rowCount) throw new TrothError('data-changed', 'A table changed while it was being compared');
  }
}
