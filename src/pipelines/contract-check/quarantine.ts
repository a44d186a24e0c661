import { storedName } from '../../contract/model.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { liveRows, type Staged, type StagedTable } from '../../ingest/stage/staged.ts';
import { quarantineFiles } from '../../run/evidence-files.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { tableName } from '../warehouse/warehouse.ts';
import type { LoadTarget } from '../warehouse/write-load.ts';
import { type CheckedTables, recordJson } from './checked-rows.ts';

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
 * Moves the records that the checker rejected, in `folder`, from the staged rows to the quarantine schema. A bad
 * child row takes its whole record with it. Resolves to how many there were.
 */
export async function quarantine(
  sql: SqlSession,
  staged: Staged,
  matched: CheckedTables,
  folder: string,
  target: LoadTarget,
): Promise<number> {
  const rejections: string[] = [];
  for (const [declared, { table }] of matched) {
    const file = `read_parquet(${quoteLiteralPath(quarantineFiles(folder, storedName(declared))[1])})`;
    const numbered = `SELECT ${table === staged.root ? '_row' : '_root'} AS _row, row_number() OVER (ORDER BY own._row) AS _position
      FROM ${liveRows(staged, table)} AS own`;
    rejections.push(`SELECT _row, troth_rules, troth_reasons FROM (SELECT troth_row AS _position, troth_rules, troth_reasons FROM ${file})
      JOIN (${numbered}) USING (_position)`);
  }
  const rejected = await sql.materialise(`SELECT _row, list_sort(list_distinct(flatten(list(troth_rules)))) AS rules,
    string_agg(DISTINCT troth_reasons, '; ' ORDER BY troth_reasons) AS reasons FROM (${rejections.join(' UNION ALL ')}) GROUP BY _row`);

  const schema = `${target.schema}_quarantine`;
  const kept = tableName(schema, target.table);
  // A look-back, or a merge without a cursor, brings the same bad record in every run.
  await sql.run(`
    CREATE SCHEMA IF NOT EXISTS warehouse.${quoteName(schema)};
    CREATE TABLE IF NOT EXISTS ${kept} (record VARCHAR, reasons VARCHAR, rules VARCHAR[], _dlt_load_id VARCHAR);
    INSERT INTO ${kept} SELECT ${recordJson(staged)} AS record, reasons, rules, ${quoteText(target.loadId)}
    FROM ${staged.root.relation} JOIN ${rejected} USING (_row) WHERE record NOT IN (SELECT old.record FROM ${kept} AS old) ORDER BY _row`);
  const count = await sql.run(`DELETE FROM ${staged.root.relation} WHERE _row IN (SELECT _row FROM ${rejected})`);
  staged.rows -= count;
  if (staged.origin === 'records') {
    for (const table of [staged.root, ...staged.children]) await forgetRejectedValues(sql, staged, table);
  }
  return count;
}
