import type { Table } from '../contract/model.ts';
import { type Assembly, assemble } from '../formats/table/assemble.ts';
import type { Part } from '../formats/table/part.ts';
import { among, numbered, positionsOf } from '../formats/table/positions.ts';
import type { Relation } from '../sql/dialect.ts';
import { letEngineStart } from '../sql/duckdb/driver.ts';
import { filtered, type Job } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import { mapLimited } from '../support/map-limited.ts';
import { hashKeys } from './hash-keys.ts';
import { isLarge, manyFiles, type Scanned } from './scanned.ts';
import { isRowJob, type Screen } from './screen.ts';
import { judgeSuspects, type Suspects } from './suspect-keys.ts';

/** One reading of text, of which only what the measures need is kept. */

interface Staging {
  screen: Screen;
  /** The jobs that the screen does not take. */
  others: Job[];
  target: Target;
  scanned: Scanned;
  filter: string | undefined;
}

/** The names of the columns that measures across rows need. */
export function namesAcrossRows(others: Job[], table: Table, assembly: Assembly): string[] {
  const needed = new Set(
    others.flatMap(({ probe }) =>
      probe && probe.form !== 'rows' && 'fields' in probe ? probe.fields.map(({ stored }) => stored) : [],
    ),
  );
  const keyNames = new Set([
    ...table.primaryKey,
    ...table.columns.filter(({ unique }) => unique).map(({ name }) => name),
  ]);
  const showsKeys = others.some(({ probe }) => probe?.form === 'orphans');
  return assembly.columns
    .filter(({ stored, declared }) => needed.has(stored) || (showsKeys && keyNames.has(declared?.name ?? '')))
    .flatMap(({ sqlNames }) => sqlNames);
}

const namesIn = (sql: string): Set<string> => new Set(sql.match(/'[^']*'|(?:"[^"]*")+|troth_\w+/g));

/** Users' SQL may spell a name in any case, with or without quotes, or reach a column without naming it. */
function mayRead(sql: string, tableName: string): (name: string) => boolean {
  const lower = sql.toLowerCase();
  const mentions = (name: string): boolean => lower.includes(name.toLowerCase().replace(/^"|"$/g, ''));
  return /\bcolumns\b|#|u&/.test(lower) || mentions(tableName) ? () => true : mentions;
}

/** The names that the screen reads. */
function namesInScreen({ screen, target, scanned: { assembly, parts } }: Staging): string[] {
  const sql = `${screen.broken} ${screen.cells}`;
  const own = namesIn(sql);
  const isUsed = screen.untrusted ? mayRead(sql, target.relation.name) : (name: string) => own.has(name);
  const names = [
    ...assembly.columns.flatMap(({ sqlNames }) => sqlNames),
    ...(parts[0]?.raggedText ? ['troth_ragged'] : []),
  ];
  return [...names.filter(isUsed), 'troth_file'];
}

const isOneFile = ({ parts }: Scanned): boolean => parts.flatMap(({ files }) => files).length <= 1;

function stagedQuery(rows: string, staging: Staging): string {
  const { screen, others, target, scanned, filter } = staging;
  const { name } = target.relation;
  const { parts } = scanned;
  const isKept = filter === undefined ? 'TRUE' : `coalesce((${filter}\n), FALSE)`;
  const whenKept = (sql: string): string => (filter === undefined ? sql : `CASE WHEN troth_kept THEN ${sql} END`);
  const wholeRow = `struct_pack(${namesInScreen(staging).map((each) => `${each} := ${each}`)})`;
  const columns = [
    ...namesAcrossRows(others, target.table, scanned.assembly),
    // DuckDB stores integers faster than booleans.
    ...others
      .filter(isRowJob)
      .map(({ probe }, index) => `(${whenKept(probe.condition)})::INTEGER AS troth_flag${index}`),
    ...(isOneFile(scanned) ? [] : ['troth_file']),
    ...(filter === undefined ? [] : ['troth_kept']),
    ...(parts[0]?.numbering ? ['troth_number'] : []),
    // In a list, the row's fields take no room where there is none.
    `CASE WHEN troth_kept AND ${screen.suspect} THEN [${wholeRow}] END AS troth_suspect`,
  ];
  // Written in reading order, each small file would take blocks of its own.
  const order =
    parts[0]?.numbering && parts.some(({ files }) => files.length > manyFiles) ? ' ORDER BY troth_file' : '';
  return `SELECT ${columns.join(', ')} FROM (SELECT *, ${isKept} AS troth_kept FROM ${rows} AS ${name}) AS ${name}${order}`;
}

/** Whether a rule reads the text with this SQL name for more than to tell a missing value from a mistyped one. */
function textReader({ screen, others, scanned, filter }: Staging): (name: string) => boolean {
  const probes = [...screen.jobs, ...others].flatMap(({ probe }) => probe ?? []);
  const all = probes.map((probe) => ('condition' in probe ? probe.condition : 'sql' in probe ? probe.sql : ''));
  const sql = [...all, filter].join(' ');
  return (name) => {
    const { missing = '', mistyped = '' } =
      scanned.assembly.columns.find(({ sqlNames }) => sqlNames[1] === name)?.value.written ?? {};
    return new RegExp(`${name}\\b`, 'i').test(sql.replaceAll(missing, '').replaceAll(mistyped, ''));
  };
}

interface Filled {
  table: string;
  /** The screen whose suspects the table holds. */
  screen: Screen;
  /** The rest of the screen's jobs, and the only rows that they may count. */
  aside?: { screen: Screen; parts: Part[] };
  suspects?: (() => Suspects) | undefined;
}

/** Gives the number of rows. */
async function fill(table: string, rows: string, staging: Staging, signal: AbortSignal | undefined): Promise<number> {
  const { screen, others, scanned } = staging;
  const untrusted = screen.untrusted || others.filter(isRowJob).some(({ probe }) => probe.untrusted);
  const made = await scanned.driver.query(`CREATE TABLE ${table} AS ${stagedQuery(rows, staging)}`, {
    untrusted,
    signal,
  });
  return Number(made.rows[0]?.[0]);
}

/** A copy, since the other rows' positions must close the gaps. */
async function withoutRows(table: string, rows: number[], { driver, assembly }: Scanned): Promise<string> {
  if (rows.length === 0) return table;
  const copy = driver.database.newName('typed');
  await driver.query(
    `CREATE TABLE ${copy} AS SELECT * EXCLUDE (troth_position) FROM ${numbered(table, assembly)}
     WHERE NOT troth_position ${among(rows)} ORDER BY troth_position; DROP TABLE ${table}`,
  );
  return copy;
}

async function fillTyped(staging: Staging, maySkip = true): Promise<Filled | undefined> {
  const { screen, target, scanned } = staging;
  const { parts, driver, switches, partitionTypes } = scanned;
  const { database } = driver;
  if (!(switches.typedRead ?? isLarge(scanned)) || !parts[0]?.csv) return undefined;
  const { planTypedRead, scanWhileProving } = await import('./typed-csv.ts');
  const { others, filter } = staging;
  const read = planTypedRead(scanned, {
    jobs: screen.jobs,
    others,
    hasFilter: filter !== undefined,
    maySkip,
    needsText: textReader(staging),
  });
  if (!read) return undefined;

  const table = database.newName('typed');
  const { rows } = await assemble([read.part], target.table, database, partitionTypes);
  const rest = screen.only((job) => !read.screened.includes(job));
  const proof = await scanWhileProving(
    (signal) => fill(table, rows, { ...staging, screen: rest }, signal),
    (signal) => read.prove(database.scratch, signal),
    screen.signal,
  );
  if (!proof) return read.isWorthRetrying ? fillTyped(staging, false) : undefined;
  const aside = { screen: screen.only((job) => read.screened.includes(job)), parts: proof.doubted };
  return { table: await withoutRows(table, proof.hollow, scanned), screen: rest, aside, suspects: read.suspects };
}

async function fillAsText(staging: Staging): Promise<Filled> {
  const { screen, scanned } = staging;
  const table = scanned.driver.database.newName('stage');
  await fill(table, scanned.assembly.rows, staging, screen.signal);
  return { table, screen };
}

async function settleAside(
  { screen, parts }: NonNullable<Filled['aside']>,
  staging: Staging,
  staged: Relation,
): Promise<void> {
  if (parts.length === 0) return screen.pass();
  const { target, scanned, filter } = staging;
  const { rows } = await assemble(parts, target.table, scanned.driver.database, scanned.partitionTypes);
  const all = { ...target.relation, from: `(SELECT *, troth_number AS troth_position FROM ${rows})` };
  await screen.settle((filter === undefined ? all : filtered(all, filter)).from, staged);
}

/** Settles the screen's jobs and the keys, and gives the table on which the others are to be measured. */
export async function stage(staging: Staging): Promise<Target> {
  const { others, target, scanned, filter } = staging;
  const { table, screen, aside, suspects } = (await fillTyped(staging)) ?? (await fillAsText(staging));
  // A constant costs as much to store as any other column.
  const withFile = (from: string): string => `(SELECT *${isOneFile(scanned) ? ', 0 AS troth_file' : ''} FROM ${from})`;
  const counted = withFile(numbered(table, scanned.assembly));
  const positions = positionsOf(scanned.parts, withFile(table), scanned.driver, counted);
  const whole = { ...target.relation, from: withFile(table), positions };
  const staged = filter === undefined ? whole : filtered(whole, 'troth_kept');

  const failing = `FROM ${positions.from} WHERE troth_suspect IS NOT NULL`;
  // Asking which rules a row breaks takes longer to plan than a small table takes to read.
  const { rows: found } = await scanned.driver.query(`SELECT 1 FROM ${table} WHERE troth_suspect IS NOT NULL LIMIT 1`);
  const settle = async (): Promise<void> =>
    found.length === 0
      ? screen.pass()
      : screen.settle(`(SELECT unnest(troth_suspect[1]), troth_position ${failing})`, staged);
  const judgeKeys = async (): Promise<void> => {
    const onStage = { ...target, relation: staged };
    const rowsAt = async (at: number[]): Promise<string> =>
      `(FROM ${positions.from} WHERE troth_position ${among(at)})`;
    if (suspects) await judgeSuspects(await letEngineStart().then(suspects), rowsAt, onStage, scanned.driver);
    await hashKeys(others, onStage, scanned);
  };
  // Most of the work on keys is on this thread, while the engine's are free.
  await mapLimited([settle, async () => aside && settleAside(aside, staging, staged), judgeKeys], 3, (work) => work());
  for (const [index, job] of others.filter(isRowJob).entries())
    job.probe = { ...job.probe, condition: `troth_flag${index} = 1` };
  return { ...target, relation: staged };
}
