import { rmSync } from 'node:fs';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { DatabaseAddress } from '../../engines/common/address.ts';
import { tlsSettingsFrom } from '../../engines/common/tls.ts';
import type { ExportedColumn, ExportingConnection } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import type { DatabaseSource } from '../source-config.ts';
import { SqlSession } from '../sql-session.ts';
import { exportRows } from '../stage/export.ts';
import type { Extraction, ExtractRequest } from './extraction.ts';

type Table = DatabaseSource['resources'][number];

const warehouseTypes: [RegExp, string][] = [
  [/^bigint unsigned/, 'DECIMAL(38,0)'],
  [/^((tiny|small|medium|big)?int(eger)?|year)\b/, 'BIGINT'],
  [/^(real|float|double)\b/, 'DOUBLE'],
  [/^boolean$/, 'BOOLEAN'],
  [/^date$/, 'DATE'],
  [/^(timestamp|datetime)\b/, 'TIMESTAMPTZ'],
  [/^time(\(\d\))? without/, 'TIME'],
  [/^(bytea|blob)$/, 'BLOB'],
];

function connect(source: DatabaseSource, { settings }: ExtractRequest): Promise<ExportingConnection> {
  const setting = (name: string): string | undefined =>
    settings.get(`DATACONTRACT_${source.kind.toUpperCase()}_${name}`);
  const tls = tlsSettingsFrom(setting);
  const address: DatabaseAddress = {
    host: source.host,
    port: Number(source.port ?? (source.kind === 'postgres' ? 5432 : 3306)),
    database: source.database,
    user: source.username ?? setting('USERNAME'),
    password: source.password ?? setting('PASSWORD'),
    tls: { ...tls, sslmode: source.ssl_mode ?? tls.sslmode },
  };
  rememberSecret(address.password);
  return source.kind === 'postgres'
    ? import('../../engines/postgres/connect.ts').then(({ connectPostgres }) => connectPostgres(address))
    : import('../../engines/mysql/connect.ts').then(({ connectMysql }) => connectMysql(address));
}

async function selectFrom(
  connection: ExportingConnection,
  source: DatabaseSource,
  table: Table,
  request: ExtractRequest,
): Promise<string> {
  const isMysql = source.kind === 'mysql';
  const name = (text: string): string => (isMysql ? `\`${text.replaceAll('`', '``')}\`` : quoteName(text));
  const schema = table.schema ?? source.schema;
  const written = table.table ?? table.name;
  const from = (schema === undefined ? written.split('.') : [schema, written]).map(name).join('.');
  const select = `SELECT ${table.columns?.map(name).join(', ') ?? '*'} FROM ${from}`;
  if (table.incremental === undefined) return select;

  const { names } = await connection.query(`${select} LIMIT 0`, { signal: request.signal });
  const wanted = table.incremental.cursor_field;
  const column = names.includes(wanted) ? wanted : names.find((known) => known.toLowerCase() === wanted.toLowerCase());
  if (column === undefined) {
    throw new TrothError('field-missing', `${written} has no column "${wanted}"`, { hint: didYouMean(wanted, names) });
  }
  if (request.start === undefined) return select;
  // MySQL's session is in UTC, and MariaDB reads no offset. Rows with no cursor come too, so that they are noticed.
  const start = isMysql
    ? request.start.replace(/(?<=:\d\d(\.\d+)?)(Z|\+00(:00)?)$/, '').replaceAll('\\', '\\\\')
    : request.start;
  return `${select} WHERE ${name(column)} >= ${quoteText(start)} OR ${name(column)} IS NULL`;
}

/** A column with a value that its usual type cannot hold, such as the date `0000-00-00`, stays text. */
async function typedColumns(sql: SqlSession, rows: string, columns: ExportedColumn[]): Promise<string[]> {
  const types: string[] = [];
  for (const [index, { type }] of columns.entries()) {
    const [decimal, digits, scale] = /^(?:numeric|decimal)(?:\((\d+),(\d+)\))?$/.exec(type) ?? [];
    if (type.endsWith('[]')) types.push('VARCHAR');
    else if (!decimal) types.push(warehouseTypes.find(([pattern]) => pattern.test(type))?.[1] ?? 'VARCHAR');
    else if (Number(digits) <= 38 && Number(scale) <= Number(digits)) types.push(`DECIMAL(${digits},${scale})`);
    else {
      const [found] = await sql.rows<{ scale: string }>(
        `SELECT greatest(9, max(length(rtrim(split_part(c${index}, '.', 2), '0')))) AS scale FROM ${rows}`,
      );
      types.push(Number(found?.scale) <= 38 ? `DECIMAL(38,${found?.scale})` : 'VARCHAR');
    }
  }
  const values = types.map((type, index) =>
    type === 'BLOB' ? `unhex(c${index}[3:])` : `TRY_CAST(c${index} AS ${type})`,
  );
  const misfits = await sql.count(
    rows,
    values.map((value, index) => `c${index} IS NOT NULL AND ${value} IS NULL`),
  );
  return columns.map(({ name }, index) => `${misfits[index] ? `c${index}` : values[index]} AS ${quoteName(name)}`);
}

/** One snapshot of a table, or of its rows from the cursor on, as a Parquet file. */
export async function readDatabase(source: DatabaseSource, table: Table, request: ExtractRequest): Promise<Extraction> {
  const { scratch, signal } = request;
  const path = scratch.newPath('.csv');
  const connection = await connect(source, request);
  const { columns, rowCount } = await selectFrom(connection, source, table, request)
    .then((select) => connection.exportCsv(select, path, { signal }))
    .finally(() => connection.close());
  request.onProgress?.(rowCount);

  const rows = `read_csv(${quoteLiteralPath(path)}, columns = {${columns.map((_, index) => `c${index}: 'VARCHAR'`).join(', ')}},
    auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n',
    allow_quoted_nulls = false, hive_partitioning = false, max_line_size = ${2 ** 25}, buffer_size = ${2 ** 25})`;
  const database = await DuckDb.open({ signal });
  try {
    return await SqlSession.lend(database, signal, async (sql) => {
      const query = `SELECT ${(await typedColumns(sql, rows, columns)).join(', ')} FROM ${rows}`;
      return { kind: 'files', files: await exportRows(sql, query, 'parquet', table.table ?? table.name, scratch) };
    });
  } finally {
    database.close();
    rmSync(path);
  }
}
