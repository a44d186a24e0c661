import { rmSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { breachesOf } from '../checks/breaches.ts';
import { errorCheck } from '../checks/outcome.ts';
import type { Check, DatasetSummary } from '../checks/run.ts';
import { isSensitive } from '../contract/model.ts';
import { DuckDb } from '../duckdb/duckdb.ts';
import { judgeRows } from '../engines/files/judged-rows.ts';
import { type FileDataset, FileSource } from '../engines/files/source.ts';
import type { AssembledColumn } from '../formats/table/assemble.ts';
import { isRounded, unrounded } from '../sql/duckdb/digits.ts';
import { DuckDbDriver } from '../sql/duckdb/driver.ts';
import type { Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { quoteText } from '../support/sql-text.ts';
import { copyWhole } from '../support/write-file.ts';
import type { TableResult, TableRun } from './check-table.ts';
import { failedRowsFile, quarantineFiles } from './evidence-files.ts';
import type { RunOptions } from './options.ts';

/** Hands back the bad rows: `--failed-rows` and `--quarantine`. */

export interface CheckedTable {
  run: TableRun;
  result: TableResult;
  summary: DatasetSummary;
}

const ownerOnly = 0o600;

const formats: Record<string, string> = {
  '.csv': 'csv',
  '.parquet': 'parquet',
  '.ndjson': 'json',
  '.jsonl': 'json',
  '.json': 'json, ARRAY true',
};

const asWritten = ({ value, whole, sqlNames: [own] }: AssembledColumn): string =>
  `${value.written?.text ?? whole} AS ${own}`;

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
const defused = (text: string): string =>
  `CASE WHEN regexp_matches(${text}, '^[\\t\\r=+@-]') AND TRY_CAST(${text} AS DOUBLE) IS NULL THEN '''' || ${text} ELSE ${text} END`;

const rulesIn = (path: string): string =>
  extname(path).toLowerCase() === '.csv' ? "array_to_string(troth_rules, ' ')" : 'troth_rules';

async function copyOut(
  query: string,
  path: string,
  driver: Pick<DuckDbDriver, 'query' | 'database'>,
  inputs: Set<string>,
  mode?: number,
): Promise<void> {
  const format = formats[extname(path).toLowerCase()];
  if (!format)
    throw new TrothError('output-format', `Cannot write ${path}`, {
      hint: `End its name in ${Object.keys(formats).join(', ')}.`,
    });
  if (inputs.has(resolve(path)))
    throw new TrothError('output-is-input', `${path} is being checked, so it was not overwritten`);
  let rows = query;
  if (format === 'csv') {
    const { names } = await driver.query(`${query} LIMIT 0`);
    const header = names.map((name) => `"${name.replace(/^[\t\r=+@-]/, "'$&").replaceAll('"', '""')}"`);
    rows = `SELECT ${names.map((_, index) => `${defused(`#${index + 1}::VARCHAR`)} AS ${header[index]}`).join(', ')} FROM (${query})`;
  }
  const written = driver.database.scratch.newPath(extname(path));
  await driver.query(`COPY (${rows}) TO ${quoteText(written)} (FORMAT ${format})`);
  copyWhole(written, path, mode);
  rmSync(written);
}

/** Each column in its type or, where that would round one of the values in `from`, in a form that does not. */
async function acceptedColumns(columns: AssembledColumn[], from: string, { driver }: FileSource): Promise<string[]> {
  const doubtful = columns.filter(({ value }) => value.digits);
  const tests = doubtful.map(({ value }) => `bool_or(${isRounded(value)})`);
  const [found = []] = tests.length > 0 ? (await driver.query(`SELECT ${tests.join(', ')} FROM ${from}`)).rows : [];
  const rounded = new Set(doubtful.filter((_, index) => found[index] === 'true'));
  return columns.map((column) => {
    const {
      value,
      whole,
      sqlNames: [own],
    } = column;
    if (value.written?.json && ['object', 'array', 'map'].includes(value.type.family))
      return `${value.written.json}::JSON AS ${own}`;
    return `${rounded.has(column) ? unrounded(value) : value.digits ? (value.withNaN ?? own) : whole} AS ${own}`;
  });
}

async function writeTable(
  { run, result, summary }: CheckedTable,
  source: FileSource,
  options: RunOptions,
  isOneOfMany: boolean,
  current: Set<string>,
): Promise<void> {
  const dataset = run.dataset as FileDataset;
  const { columns } = dataset.assembly;
  const inputs = new Set(
    dataset.parts.flatMap((part) => part.files.flatMap(({ path, name }) => [path, resolve(name)])),
  );
  const failed = failedRowsFile(options.failedRows ?? '', summary.model, isOneOfMany);
  const [accepted, rejected] = quarantineFiles(options.quarantine ?? '', summary.model);
  for (const path of [failed, accepted, rejected]) if (inputs.has(resolve(path))) current.add(path);
  const isUnsure = result.rowCount === undefined || result.checks.some(({ check }) => check.result === 'error');
  if (options.quarantine !== undefined && isUnsure) {
    throw new TrothError('quarantine-unsure', 'No row can be accepted while a check cannot run');
  }

  const { judged, hasLines } = await judgeRows(dataset, breachesOf(result.checks), run.measureOptions);
  const ragged = dataset.shape.hasRaggedRows ? ['troth_ragged AS troth_text'] : [];
  const blamed = (shown: AssembledColumn[], rules: string, text: string[]): string =>
    [
      'troth_file_name AS troth_file',
      'troth_row',
      ...(hasLines ? ['troth_line'] : []),
      `${rules} AS troth_rules`,
      'troth_reasons',
      ...shown.map(asWritten),
      ...text,
    ].join(', ');
  summary.rejectedRows = Number(
    (await source.driver.query(`SELECT count(*) FROM ${judged} WHERE troth_rejected`)).rows[0]?.[0],
  );

  if (options.failedRows !== undefined) {
    const shown = columns.filter(({ declared }) => !declared || !isSensitive(declared));
    await copyOut(
      `SELECT ${blamed(shown, rulesIn(failed), shown.length === columns.length ? ragged : [])} FROM ${judged} WHERE len(troth_rules) > 0`,
      failed,
      source.driver,
      inputs,
      ownerOnly,
    );
    current.add(failed);
  }
  if (options.quarantine !== undefined) {
    const typed = await acceptedColumns(columns, `${judged} WHERE NOT troth_rejected`, source);
    await copyOut(
      `SELECT ${blamed(columns, 'troth_rules', ragged)} FROM ${judged} WHERE troth_rejected`,
      rejected,
      source.driver,
      inputs,
      ownerOnly,
    );
    await copyOut(
      `SELECT ${typed.join(', ')} FROM ${judged} WHERE NOT troth_rejected`,
      accepted,
      source.driver,
      inputs,
    );
    current.add(accepted).add(rejected);
  }
}

async function writeFromDatabase(
  { run, result, summary }: CheckedTable,
  { failedRows, quarantine, memoryLimit, signal }: RunOptions,
  isOneOfMany: boolean,
  current: Set<string>,
): Promise<void> {
  if (failedRows === undefined || quarantine !== undefined)
    throw new TrothError('not-supported', "A database's rows cannot be quarantined", { hint: 'Use --failed-rows.' });
  const path = failedRowsFile(failedRows, summary.model, isOneOfMany);
  const database = new DuckDb({ memoryLimit, signal });
  const driver = new DuckDbDriver(database, {
    tableNames: () => [],
    ruleTimeoutSeconds: () => 0,
    confine: async () => {},
    translate: (error) => error,
  });
  try {
    const { fetchFailedRows } = await import('./database-evidence.ts');
    const { query, rejected } = await fetchFailedRows(run, breachesOf(result.checks), database);
    await copyOut(
      `SELECT * REPLACE (${rulesIn(path)} AS troth_rules) FROM (${query})`,
      path,
      driver,
      new Set(),
      ownerOnly,
    );
    summary.rejectedRows = rejected;
    current.add(path);
  } finally {
    database.close();
  }
}

/** Returns an errored check for each table whose rows could not be written. `current` gains the files that must stay. */
export async function writeEvidence(
  tables: CheckedTable[],
  source: Source,
  options: RunOptions,
  isOneOfMany: boolean,
  current: Set<string>,
): Promise<Check[]> {
  const errors: Check[] = [];
  for (const table of tables) {
    const { model } = table.summary;
    try {
      if (source instanceof FileSource) await writeTable(table, source, options, isOneOfMany, current);
      else await writeFromDatabase(table, options, isOneOfMany, current);
    } catch (error) {
      table.run.onError(error);
      errors.push(errorCheck(`Write the failed rows of ${model}`, error, { model, key: `${model}__failed_rows` }));
    }
  }
  return errors;
}
