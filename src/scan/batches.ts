/**
 * Measures a table that is fetched a batch at a time. Counts and extremes are merged. The columns of the other measures,
 * such as keys, are gathered in a compressed table and measured last.
 */
import { statSync } from 'node:fs';
import type { Reading, Sample } from '../checks/measure.ts';
import type { Table } from '../contract/model.ts';
import { type AssembledColumn, type Assembly, assemble } from '../formats/table/assemble.ts';
import { NeedsAllFilesError } from '../formats/table/failures.ts';
import { narrowPart, targetOn } from '../formats/table/narrow-part.ts';
import type { Part } from '../formats/table/part.ts';
import type { Cell } from '../sql/connection.ts';
import { type Job, pending } from '../sql/job.ts';
import { querySamples, type Shortcut, takeReadings } from '../sql/measure.ts';
import { fromClause, hasAggregate, type Target } from '../sql/probes.ts';
import { sampleSize } from '../sql/samples.ts';
import type { FileSet, LaterBatches } from '../storage/data-file.ts';
import { quoteText } from '../support/sql-text.ts';
import { extremeAmong, type Mergeable, mergeableOf } from './incremental/merged-measures.ts';
import { KeyStore } from './keys/key-store.ts';
import { hashKeysInSql } from './keys/sql-hashes.ts';
import { measureFiles } from './scan.ts';
import type { ScanTable } from './scan-table.ts';

export interface BatchedTable {
  first: ScanTable;
  later: LaterBatches<FileSet>;
  partsOf(files: FileSet): Promise<Part[]>;
  onProgress?: ((fraction: number) => void) | undefined;
}

interface Merging {
  job: Job;
  measure: Mergeable;
  readings: Reading[];
  samples: Sample[];
}

const signatureOf = ({ stored, sqlNames, value }: AssembledColumn): string =>
  JSON.stringify([stored.name, sqlNames, value, [...new Set(stored.variants?.map(({ type }) => type.written))]]);

/** The checks were planned on the first batch, so a later one may differ only by columns that nothing names. */
function assertSameColumns(first: Assembly, { columns }: Assembly, table: Table): void {
  const known = new Set(first.columns.map(signatureOf));
  const said = JSON.stringify([table.columns, table.rules]).toLowerCase();
  const matters = ({ stored: { name }, declared }: AssembledColumn): boolean =>
    declared !== undefined ||
    table.forbidsExtraColumns ||
    !!table.warnsOfExtraColumns ||
    first.columns.some(({ stored }) => stored.name === name) ||
    said.includes(JSON.stringify(name).slice(1, -1).toLowerCase());
  const changed = columns.find((column) => !known.has(signatureOf(column)) && matters(column));
  if (changed) throw new NeedsAllFilesError(`the files differ in the column ${changed.stored.name}`);
}

/** The batch with the first one's columns, so that every probe applies to it unchanged. */
async function scanLater({ first, partsOf }: BatchedTable, files: FileSet, table: Table): Promise<ScanTable> {
  const own = await partsOf(files);
  const { numbering, raggedText } = own[0] ?? {};
  const columnsOnly = first.parts.map((part) => ({
    ...narrowPart(part, new Set()),
    numbering: numbering && { ...numbering, sql: '0' },
    raggedText: raggedText && 'NULL::VARCHAR',
  }));
  const parts = [...columnsOnly, ...own];
  const assembly = await assemble(parts, table, first.driver.database, first.partitionTypes);
  assertSameColumns(first.assembly, assembly, table);
  return { ...first, parts, assembly, verify: async () => ({ parts, assembly }) };
}

/** The names of the columns that these measures, and their samples, read. */
function gatheredNames(jobs: Job[], { columns }: Assembly): string[] {
  const needed = new Set(
    jobs.flatMap(({ probe }) => (probe && 'fields' in probe ? probe.fields.map(({ stored }) => stored) : [])),
  );
  return columns.filter((column) => needed.has(column.stored)).flatMap(({ sqlNames }) => sqlNames);
}

/** Where no two hashes are the same, no key need be grouped. */
async function clearKey(job: Job, table: ScanTable, target: Target): Promise<void> {
  if (job.probe?.form !== 'duplicates') return;
  const store = new KeyStore<number>(table);
  await hashKeysInSql(job.probe, target, (segment, file) => store.add(segment, file));
  if ((await store.findRepeats())?.length === 0) job.reading = { value: 0 };
}

async function addReading(merging: Merging, { probe, request, reading, sample }: Job, target: Target): Promise<void> {
  if (!reading) return;
  merging.readings.push(reading);
  const hasRows = probe?.form === 'rows' && 'value' in reading && Number(reading.value) > 0;
  // Whether the rule fails is known only after the last batch.
  const mayWant = request.wantsSamples(Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
  if (!hasRows || !mayWant || merging.samples.length >= sampleSize) return;
  merging.samples.push(...(await (sample?.() ?? querySamples(probe, target)).catch(() => [])));
}

async function mergeReadings(
  { job, measure: { extreme }, readings, samples }: Merging,
  { driver }: Target,
): Promise<void> {
  const values = readings.flatMap((reading) => ('value' in reading ? (reading.value ?? []) : []));
  job.sample = async () => samples.slice(0, sampleSize);
  job.reading = readings.find((reading) => 'error' in reading) ?? {
    value: extreme
      ? await extremeAmong(values as Cell[], extreme, driver)
      : values.reduce((sum: number, value) => sum + Number(value), 0),
  };
}

function assertSplittable({ probe, request: { measure } }: Job): void {
  const plain = measure.kind === 'scoped' ? measure.measure : measure;
  // The columns that its condition reads are not known, and so cannot be gathered.
  const isScopedAggregate = measure.kind === 'scoped' && probe?.form === 'aggregate';
  if (
    probe?.form === 'statement' ||
    isScopedAggregate ||
    (plain.kind === 'expression' && hasAggregate(plain.expression))
  )
    throw new NeedsAllFilesError('a rule reads the table as a whole');
}

/** `whole` is the first batch, without the filter. */
export async function measureInBatches(
  all: Job[],
  table: BatchedTable,
  whole: Target,
  filter: string | undefined,
): ReturnType<Shortcut> {
  const { first, later, onProgress } = table;
  const { driver } = first;
  const { database } = driver;
  const jobs = pending(all);
  jobs.forEach(assertSplittable);
  const merged = jobs.flatMap((job): Merging[] => {
    const measure = mergeableOf(job, whole, () => true);
    return measure ? [{ job, measure, readings: [], samples: [] }] : [];
  });
  const others = jobs.filter((job) => !merged.some((merging) => merging.job === job));
  const columns = ['0 AS troth_file', ...gatheredNames(others, first.assembly)].join(', ');
  const [catalog, path] = [database.newName('gathered'), database.scratch.newPath('.duckdb')];
  const gathered = `${catalog}.gathered`;
  await database.run(`ATTACH ${quoteText(path)} AS ${catalog};
    CREATE TABLE ${gathered} AS SELECT ${columns} FROM ${first.assembly.rows} LIMIT 0`);

  let rowCount = 0;
  const measure = async (batch: ScanTable): Promise<void> => {
    const target = targetOn(batch.parts, batch.assembly.rows, whole, filter);
    const own = merged.map(({ job: { request, probe } }): Job => ({ request, probe }));
    const rest = await measureFiles(own, batch, whole, filter);
    // Where the scan gave no count, asking for one alone throws the cause.
    rowCount +=
      rest.rowCount ??
      (await takeReadings(own, rest)) ??
      Number((await driver.query(`SELECT count(*) FROM ${fromClause(rest.relation)}`)).rows[0]?.[0]);
    if (others.length > 0) {
      await driver.query(`INSERT INTO ${gathered} SELECT ${columns} FROM ${fromClause(target.relation)}`);
      await driver.query(`CHECKPOINT ${catalog}`);
    }
    for (const [index, merging] of merged.entries()) await addReading(merging, own[index] as Job, target);
  };

  let gatheredBytes = statSync(path).size;
  for (const [index, fetch] of [undefined, ...later.batches].entries()) {
    await later.budget.lend(() =>
      database.temporarily(async () => measure(fetch ? await scanLater(table, await fetch(), whole.table) : first)),
    );
    const { size } = statSync(path);
    later.budget.take(size - gatheredBytes, `the keys of ${whole.table.name}`);
    gatheredBytes = size;
    onProgress?.((index + 1) / (later.batches.length + 1));
  }
  for (const merging of merged) await mergeReadings(merging, whole);
  const rest = { ...whole, relation: { ...whole.relation, from: gathered, positions: undefined } };
  if (others.length === 0) return { ...rest, rowCount };
  for (const job of others) {
    job.sample = async () => (job.probe ? querySamples(job.probe, rest) : []);
    await clearKey(job, first, rest);
  }
  return rest;
}
