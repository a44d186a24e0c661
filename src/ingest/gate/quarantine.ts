// Moves the records that a contract rejects from the stage to a table of their own.

import { storedName } from '../../contract/model.ts';
import { quarantineFiles } from '../../run/evidence-files.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';
import type { TableRef } from '../load/destination.ts';
import type { Load } from '../load/load.ts';
import { valuesOf } from '../load/stored-table.ts';
import type { SqlSession } from '../sql-session.ts';
import { dropRows, liveRows, type Staged, type StagedTable } from '../stage/staged.ts';
import { type CheckedTables, recordJson } from './checked-rows.ts';

export const quarantineOf = ({ schema, table }: TableRef): TableRef => ({ schema: `${schema}_quarantine`, table });

/** So that a value which was set aside neither adds a column nor decides a column's type. */
async function forgetRejectedValues(sql: SqlSession, staged: Staged, table: StagedTable): Promise<void> {
  const parts = table.fields.flatMap((field) => field.parts);
  const counts = await sql.count(
    liveRows(staged, table),
    parts.map(({ column }) => `${column} IS NOT NULL`),
  );
  const left = new Set(parts.filter((_, index) => counts[index]));
  const emptied = table.fields.filter((field) => !field.parts.some((part) => left.has(part)));
  table.nullPaths = [...(table.nullPaths ?? []), ...emptied.map(({ path }) => path)];
  table.fields = table.fields
    .filter((field) => !emptied.includes(field))
    .map(({ path, parts: own }) => ({ path, parts: own.filter((part) => left.has(part)) }));
}

/**
 * Moves the records that the checker rejected, in `folder`, and those of the queries `others` from the staged rows to the quarantine schema. A bad
 * child row takes its whole record with it. Resolves to how many there were.
 */
export async function quarantine(
  load: Load,
  matched: CheckedTables,
  folder: string,
  others: string[],
): Promise<number> {
  const { sql, staged, target } = load;
  const rejections = [...others];
  for (const [declared, { table }] of matched) {
    const file = `read_parquet(${quoteLiteralPath(quarantineFiles(folder, storedName(declared))[1])})`;
    const numbered = `SELECT ${table === staged.root ? '_row' : '_root'} AS _row, row_number() OVER (ORDER BY own._row) AS _position
      FROM ${liveRows(staged, table)} AS own`;
    rejections.push(`SELECT _row, troth_rules, troth_reasons FROM (SELECT troth_row AS _position, troth_rules, troth_reasons FROM ${file})
      JOIN (${numbered}) USING (_position)`);
  }
  const rejected = await sql.materialise(`SELECT _row, list_sort(list_distinct(flatten(list(troth_rules)))) AS rules,
    string_agg(DISTINCT troth_reasons, '; ' ORDER BY troth_reasons) AS reasons FROM (${rejections.join(' UNION ALL ')}) GROUP BY _row`);

  const [{ destination }, kept] = [target, quarantineOf(target)];
  const record = { name: 'record', type: 'VARCHAR', value: 'record' };
  const columns = [
    record,
    { name: 'reasons', type: 'VARCHAR', value: 'reasons' },
    { name: 'rules', type: 'VARCHAR[]', value: 'rules' },
    { name: '_dlt_load_id', type: 'VARCHAR', value: quoteText(target.loadId) },
  ];
  await destination.ensureColumns(kept, columns);
  const records = await sql.materialise(
    `SELECT _row, ${recordJson(staged)} AS record, reasons, rules FROM ${staged.root.relation} JOIN ${rejected} USING (_row)`,
  );
  // A look-back, or a merge without a cursor, brings the same bad record in every run.
  const known = await destination.read(kept, [record], valuesOf([record], records));
  await destination.insert(kept, valuesOf(columns, `${records} WHERE record NOT IN (FROM ${known}) ORDER BY _row`));
  const count = await dropRows(sql, staged, 'quarantined', `_row IN (SELECT _row FROM ${rejected})`);
  if (staged.origin === 'records') {
    for (const table of [staged.root, ...staged.children]) await forgetRejectedValues(sql, staged, table);
  }
  return count;
}
