// Holds the rows that have just arrived for an input to its declared columns, before they join the gathered ones.

import type { ParquetTables } from '../../ingest/load/parquet-tables.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { fieldAs } from '../../ingest/stage/convert.ts';
import { exportRows } from '../../ingest/stage/export.ts';
import type { Field, Staged } from '../../ingest/stage/staged.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { fileRelation } from '../logic/file-relation.ts';
import type { ConnectorInput } from '../manifest/inputs-schema.ts';
import { holdsSensitiveData } from '../manifest/to-contract.ts';
import type { PullRequest } from './pull-request.ts';

/** The declared columns that come from the source, and not from the loader. */
export function sourceColumnsOf({ columns = [] }: ConnectorInput): string[] {
  return columns.map(({ name }) => name).filter((name) => !name.startsWith('_dlt_'));
}

const spelt = (path: string[]): string => path.join('__').toLowerCase();

/** Kept rows have the column still, so its loss would otherwise show only as nulls. */
async function assertNoneLost(
  { input }: PullRequest,
  { root, origin, rows }: Staged,
  tables: ParquetTables,
): Promise<void> {
  const present = [...root.fields.map(({ path }) => path), ...(root.nullPaths ?? [])].map(spelt);
  for (const name of rows > 0 ? sourceColumnsOf(input) : []) {
    if (present.some((path) => `${spelt([name])}__`.startsWith(`${path}__`))) continue;
    // A record may leave out a field that it has no value for, unless every record so far has had one.
    if (origin === 'records' && !(await tables.isAlwaysFilled(name))) continue;
    throw new TrothError('field-missing', `The new rows of the input ${input.id} have no column "${name}"`, {
      hint: didYouMean(name, present) ?? 'If the source has dropped it for good, remove it from the declared columns.',
    });
  }
}

/** CSV text is read as its declared types by the same reader as a file that is not staged. */
async function typeText({ input, product }: PullRequest, sql: SqlSession, { root }: Staged): Promise<void> {
  const declared = (input.columns ?? []).flatMap((column) => {
    const field = root.fields.find(({ path }) => spelt(path) === spelt([column.name]));
    return field?.parts.length === 1 && column.type !== 'string' ? [{ ...column, field }] : [];
  });
  if (declared.length === 0) return;
  const texts = declared.map(({ name, field }) => `nullif(${fieldAs(field, 'VARCHAR')}, '') AS ${quoteName(name)}`);
  const query = `SELECT _row AS "#row", ${texts.join(', ')} FROM ${root.relation}`;
  const files = await exportRows(sql, query, 'csv', `the input ${input.id}`, sql.database.scratch);
  const typed = await fileRelation(sql.database, files, {
    columns: declared,
    showsValues: !holdsSensitiveData(product),
  });
  const described = await sql.rows<{ column_name: string; column_type: string }>(`DESCRIBE ${typed.query}`);
  const replacements = declared.map(({ name, field }) => {
    const [{ column }] = field.parts as [Field['parts'][number]];
    field.parts = [{ column, type: String(described.find((found) => found.column_name === name)?.column_type) }];
    return `typed.${quoteName(name)} AS ${column}`;
  });
  root.relation =
    await sql.materialise(`SELECT staged.* REPLACE (${replacements.join(', ')}) FROM ${root.relation} AS staged
    JOIN (${typed.query}) AS typed ON staged._row = typed."#row"::BIGINT ORDER BY staged._row`);
}

export async function conformArrivals(
  request: PullRequest,
  sql: SqlSession,
  staged: Staged,
  tables: ParquetTables,
): Promise<void> {
  if (request.kept) await assertNoneLost(request, staged, tables);
  // A contract judges the text itself, and may set a bad value aside.
  if (staged.origin === 'text' && !request.input.ingestion_config.contract) await typeText(request, sql, staged);
}
