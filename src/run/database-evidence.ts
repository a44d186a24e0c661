// Fetches the rows of a database that broke a rule, for `--failed-rows`.

import type { Breach } from '../checks/breaches.ts';
import { isSensitive } from '../contract/model.ts';
import { parsePhysicalType } from '../contract/physical-type.ts';
import type { DuckDb } from '../duckdb/duckdb.ts';
import { bucketsOf, fetchBuckets, type Rows } from '../reconcile/buckets.ts';
import { canonicalForm, fetchedText } from '../reconcile/values.ts';
import { blameInPlace } from '../sql/blame.ts';
import { assertRowCondition, filtered, fromClause } from '../sql/probes.ts';
import { targetOf } from '../sql/sql-dataset.ts';
import { anyOf } from '../sql/standard-dialect.ts';
import { present } from '../support/present.ts';
import { quoteName } from '../support/sql-text.ts';
import type { TableRun } from './check-table.ts';

export interface FailedRows {
  /** A query in the embedded database. Every stored column is text, in one spelling for all engines. */
  query: string;
  /** Those that broke a check that does more than warn. */
  rejected: number;
}

export async function fetchFailedRows(
  { table, dataset, measureOptions }: TableRun,
  breaches: Breach[],
  database: DuckDb,
): Promise<FailedRows> {
  const { dialect, driver } = dataset;
  const { filter } = measureOptions;
  const whole = targetOf({ ...dataset, table });
  if (filter !== undefined) await assertRowCondition(filter, whole);
  const target = filter === undefined ? whole : { ...whole, relation: filtered(whole.relation, filter) };
  const flagged: (Breach & { sql: string })[] = [];
  for (const breach of breaches) {
    const sql = await blameInPlace(breach.measure, target, measureOptions);
    if (sql !== undefined) flagged.push({ ...breach, sql });
  }
  const hidden = new Set(table.columns.filter(isSensitive).map(({ name }) => target.fields.find([name])?.stored));
  const stored = dataset.shape.columns.filter((column) => !hidden.has(column));
  const columns = stored.map((column) => target.relation.value(column)).map((value) => ({ value, other: value }));
  const forms = columns.map(canonicalForm);
  const [flags, texts] = [
    flagged.map((_, index) => `troth_flag${index}`),
    stored.map((_, index) => `troth_cell${index}`),
  ];
  const selected = [
    ...flagged.map(({ sql }, index) => `CASE WHEN ${sql} THEN 1 ELSE 0 END AS ${flags[index]}`),
    ...columns.map((column, index) => `${fetchedText(column, dialect)} AS ${texts[index]}`),
  ];
  const all = `(SELECT ${selected.join(', ')} FROM ${fromClause(target.relation)}) AS troth_flagged`;
  const rows: Rows = {
    dialect,
    from: `(SELECT * FROM ${all} WHERE ${anyOf(flags.map((flag) => `${flag} = 1`))}) AS troth_failed`,
    query: (sql) => driver.query(sql, { untrusted: true }),
    keys: [],
    cells: [...texts, ...flags.map((sql) => dialect.toText({ sql, type: parsePhysicalType('integer') }))],
  };

  const name = database.newName('failed');
  await database.run(
    `CREATE TABLE ${name} (rules VARCHAR, reasons VARCHAR${texts.map((text) => `, ${text} VARCHAR`).join('')})`,
  );
  let rejected = 0;
  const buckets = flagged.length > 0 ? present((await bucketsOf([rows]))[0]) : undefined;
  await database.withConnection(async (connection) => {
    const appender = await connection.createAppender(name);
    for await (const page of buckets ? fetchBuckets(rows, buckets, () => true, {}) : []) {
      for (const row of page) {
        const broken = flagged.filter((_, index) => row[texts.length + index] === '1');
        if (broken.some(({ rejects }) => rejects)) rejected++;
        const labels = [JSON.stringify(broken.map(({ key }) => key)), broken.map((breach) => breach.name).join('; ')];
        for (const cell of [...labels, ...forms.map((form, index) => form(row[index] ?? null))]) {
          if (cell === null) appender.appendNull();
          else appender.appendVarchar(cell);
        }
        appender.endRow();
      }
    }
    appender.closeSync();
  });
  const named = stored.map((column, index) => `, ${texts[index]} AS ${quoteName(column.name)}`).join('');
  return {
    query: `SELECT from_json(rules, '["VARCHAR"]') AS troth_rules, reasons AS troth_reasons${named} FROM ${name}`,
    rejected,
  };
}
