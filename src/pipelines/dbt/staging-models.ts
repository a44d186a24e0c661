// Writes a dbt staging model for each loaded table.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { childTablesOf, type Destination } from '../../ingest/load/destination.ts';
import { firstFreeName, snakeCase } from '../../ingest/naming.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { coalesce, convert, timestampType } from '../../ingest/stage/convert.ts';
import { withWarehouse } from '../../ingest/warehouse/warehouse.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { writeWhole } from '../../support/write-file.ts';
import type { PipelineSettings } from '../pipeline-settings.ts';

export interface StagingOptions {
  resources: string[];
  outputDir?: string | undefined;
  /** Writes nothing. */
  diff?: boolean | undefined;
  /** Overwrites a model that differs. */
  force?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface StagingModel {
  path: string;
  status: 'written' | 'unchanged' | 'differs' | 'missing';
  /** The lines that writing would remove (`-`) and add (`+`). */
  changes: string[];
}

const sampledRows = 100_000;
const reservedInPostgres = /^(user|grant|current_\w+|session_user|system_user|localtime(stamp)?)$/;
const textHolds = ['BIGINT', 'DOUBLE', 'DATE', timestampType];

/** The type that every value of a text column could have. */
async function likelyType(sql: SqlSession, table: string, column: string): Promise<string | undefined> {
  const fits = textHolds.map((type) => `${convert(column, 'VARCHAR', type)} IS NOT NULL`);
  const [filled, ...counts] = await sql.count(`(SELECT ${column} FROM ${table} WHERE ${column} <> '')`, [
    'true',
    ...fits,
  ]);
  return filled ? textHolds[counts.indexOf(filled)] : undefined;
}

async function modelText(
  sql: SqlSession,
  destination: Destination,
  schema: string,
  table: string,
  columns: Map<string, string>,
  hasChildren: boolean,
): Promise<string> {
  const keywords = await sql.rows<{ word: string }>(
    "SELECT keyword_name AS word FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'",
  );
  const quoted = (name: string): string =>
    /^[a-z_]\w{0,62}$/.test(name) && !keywords.some(({ word }) => word === name) && !reservedInPostgres.test(name)
      ? name
      : destination.quote(name);
  const renamed = new Map([
    ['_dlt_load_id', 'load_id'],
    ['_axiomatic_extracted_at_utc', 'extracted_at_utc'],
    ['_dlt_parent_id', 'parent_row_id'],
    ['_dlt_list_idx', 'list_index'],
    ['_dlt_id', hasChildren ? 'row_id' : undefined],
    ['_dlt_root_id', undefined],
  ]);
  const aliases = new Set<string>();
  const lines: string[] = [];
  for (const [name, type] of columns) {
    const wanted = renamed.has(name) ? renamed.get(name) : name.replace(/__+/g, '_');
    const variants = [...columns.keys()].filter((other) => other.startsWith(`${name}__v_`));
    if (wanted === undefined || columns.has(/^(.+)__v_[a-z]+$/.exec(name)?.[1] ?? '')) continue;
    const alias = firstFreeName(wanted, (taken) => aliases.has(taken) || (taken !== name && columns.has(taken)));
    aliases.add(alias);
    const isNumber = [name, ...variants].every((part) => /^(BIGINT|DOUBLE)$/.test(columns.get(part) ?? ''));
    const target = variants.length === 0 ? type : isNumber ? 'DOUBLE' : 'VARCHAR';
    const likely =
      type === 'VARCHAR' && !renamed.has(name)
        ? await likelyType(
            sql,
            await destination.read({ schema, table }, [{ name, type }], undefined, sampledRows),
            quoteName(name),
          )
        : undefined;
    if (variants.length > 0) lines.push(`    -- Check: ${name} came with several types.\n`);
    else if (likely) lines.push(`    -- Check: ${name} is text whose values look like ${likely.toLowerCase()}.\n`);
    const casts = [name, ...variants].map((part) => `cast(${quoted(part)} as ${destination.typeName(target)})`);
    lines.push(`    ${coalesce(casts)} as ${quoted(alias)},\n`);
  }
  const from = `{{ adapter.quote(env_var('AXIOMATIC_SCHEMA_BRONZE', ${JSON.stringify(schema).replace(/^"([\w-]*)"$/, "'$1'")})) }}.${quoted(table)}`;
  return `select\n${lines.join('').replace(/,\n$/, '\n')}from ${from}\n`;
}

function writeModel(path: string, text: string, { diff, force }: StagingOptions): StagingModel {
  const old = existsSync(path) ? readFileSync(path, 'utf8').replaceAll('\r\n', '\n') : undefined;
  if (old === text) return { path, status: 'unchanged', changes: [] };
  const only = (sign: string, these = '', others = ''): string[] =>
    these
      .split('\n')
      .filter((line) => !others.split('\n').includes(line))
      .map((line) => sign + line);
  const changes = [...only('-', old, text), ...only('+', text, old)];
  if (diff || (old !== undefined && !force))
    return { path, status: old === undefined ? 'missing' : 'differs', changes };
  writeWhole(path, text);
  return { path, status: 'written', changes };
}

/** Writes `stg_TABLE.sql` for each resource's bronze table and child tables. An edited model is left alone. */
export async function generateStaging(settings: PipelineSettings, options: StagingOptions): Promise<StagingModel[]> {
  const folder = options.outputDir ?? (settings.dbt && join(settings.dbt.projectDir, 'models', 'silver'));
  if (!folder)
    throw new TrothError('setting-missing', 'No dbt project is named', {
      hint: 'Set transform.dbt_project_dir, or pass --output-dir.',
    });
  const notLoaded = (what: string): TrothError =>
    new TrothError('data-missing', `${what} does not exist yet`, {
      hint: 'Load it first: troth run --skip-transforms.',
    });
  if (!settings.warehouse.address && !existsSync(settings.warehouse.path)) throw notLoaded(settings.warehouse.path);
  const schema = settings.schemas.bronze;
  const texts = await withWarehouse(
    { ...settings.warehouse, schema, readOnly: true, signal: options.signal },
    async (sql, destination) => {
      const catalog = await destination.readCatalog(schema);
      const models = new Map<string, string>();
      for (const table of options.resources.map(snakeCase).flatMap((name) => [name, ...childTablesOf(catalog, name)])) {
        const columns = catalog.get(table);
        if (!columns) throw notLoaded(`${schema}.${table}`);
        models.set(
          table,
          await modelText(sql, destination, schema, table, columns, childTablesOf(catalog, table).length > 0),
        );
      }
      return models;
    },
  );
  return [...texts].map(([table, text]) => writeModel(join(folder, `stg_${table}.sql`), text, options));
}
