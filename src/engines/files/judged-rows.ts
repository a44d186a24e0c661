// Labels each row with the checks that it broke, for quarantine.

import type { Breach } from '../../checks/breaches.ts';
import type { Part } from '../../formats/table/part.ts';
import { lineFinder, numbered, placedFiles } from '../../formats/table/positions.ts';
import { blameSql } from '../../sql/blame.ts';
import type { Driver } from '../../sql/dialect.ts';
import type { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import type { MeasureOptions } from '../../sql/source.ts';
import { targetOf } from '../../sql/sql-dataset.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { FileDataset } from './source.ts';

/**
 * A table of where the report puts each file's rows: from the number `troth_start` on, the line is that number plus
 * `troth_shift`, or unknown. The number is the reader's own count of lines where it has one, and otherwise the row's.
 */
async function lineShifts(parts: Part[], copy: string, driver: Driver): Promise<string> {
  const files = placedFiles(parts);
  const isNumbered = parts[0]?.numbering !== undefined;
  const { rows } = await driver.query(
    `SELECT troth_file, ${isNumbered ? 'max(troth_number)' : 'count(*)'} FROM ${copy} GROUP BY ALL`,
  );
  const shifts: [file: number, start: number, shift: number | null][] = [];
  for (const [index = 0, last = 0] of rows.map((row) => row.map(Number))) {
    const entry = files[index];
    const sheet = entry?.file.sheetRows;
    const lineOf = isNumbered ? (line: number) => sheet?.atLine(line) ?? line : entry && lineFinder(entry, last);
    // Only in a sheet does the shift change from row to row.
    for (let number = 1; number <= (sheet ? last : 1); number++) {
      const line = lineOf?.(number);
      const shift = line === undefined ? null : line - number;
      if (number === 1 || shift !== shifts.at(-1)?.[2]) shifts.push([index, number, shift]);
    }
  }
  return `(SELECT run[1] AS troth_file, run[2] AS troth_start, run[3] AS troth_shift
    FROM (SELECT unnest(${quoteText(JSON.stringify(shifts))}::BIGINT[][]) AS run))`;
}

/**
 * Copies the table, and adds to each row `troth_file_name`, `troth_row`, the keys of the checks that it broke as
 * `troth_rules`, their names as `troth_reasons`, and `troth_rejected`. CSV and sheets also get `troth_line`.
 */
export async function judgeRows(
  { found, assembly, parts }: FileDataset,
  breaches: Breach[],
  options: MeasureOptions,
): Promise<{ judged: string; hasLines: boolean }> {
  const { driver, relation } = found;
  const { database } = driver as DuckDbDriver;
  const [copy, judged] = [database.newName('copy'), database.newName('judged')];
  const kept = options.filter === undefined ? 'TRUE' : `coalesce((${options.filter}\n), FALSE)`;
  await driver.query(
    `CREATE TABLE ${copy} AS SELECT *, ${kept} AS troth_kept FROM ${assembly.rows} AS ${relation.name}`,
  );
  const all = numbered(copy, assembly);
  const from = `(FROM ${all} WHERE troth_kept)`;
  const target = targetOf({ ...found, relation: { ...relation, from } });

  const flagged: (Breach & { sql: string })[] = [];
  for (const breach of breaches) {
    const sql = await blameSql(breach.measure, target, options);
    if (sql !== undefined) flagged.push({ ...breach, sql });
  }
  const listed = (label: (breach: Breach) => string): string =>
    `list_filter([${flagged.map((breach, index) => `CASE WHEN troth_flag${index} THEN ${quoteText(label(breach))} END`).join(', ')}]::VARCHAR[], lambda entry: entry IS NOT NULL)`;
  const flags = flagged.map(({ sql }, index) => `, coalesce(${sql}, FALSE) AS troth_flag${index}`).join('');
  const rejecting = flagged.flatMap(({ rejects }, index) => (rejects ? ` OR troth_flag${index}` : [])).join('');
  const names = parts.flatMap((part) => part.files.map(({ name }) => quoteText(name)));
  const counts = parts[0]?.numbering?.counts;
  const row = counts === 'row' ? 'troth_number' : 'troth_position - troth_first + 1';
  const number = counts ? 'troth_number' : row;
  const hasLines = parts[0]?.headerLine !== undefined;
  const shifts = hasLines
    ? `ASOF JOIN ${await lineShifts(parts, copy, driver)} AS shifts ON shifts.troth_file = flagged.troth_file AND ${number} >= troth_start`
    : '';
  await driver.query(
    `CREATE TABLE ${judged} AS SELECT *, ([${names.join(', ')}]::VARCHAR[])[flagged.troth_file + 1] AS troth_file_name,
       ${row} AS troth_row, ${hasLines ? `${number} + troth_shift AS troth_line, ` : ''}${listed(({ key }) => key)} AS troth_rules,
       array_to_string(${listed(({ name }) => name)}, '; ') AS troth_reasons, FALSE${rejecting} AS troth_rejected
     FROM (SELECT *${flags} FROM ${from} AS ${relation.name}) AS flagged
     JOIN (SELECT troth_file, min(troth_position) AS troth_first FROM ${all} GROUP BY ALL) USING (troth_file) ${shifts}
     ORDER BY troth_position;
     DROP TABLE ${copy}`,
  );
  return { judged, hasLines };
}
