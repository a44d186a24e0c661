// PostgreSQL as a warehouse. Rows travel between it and the stage as CSV, through COPY.

import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import type { DatabaseAddress } from '../../engines/common/address.ts';
import { requestCancel, signIn } from '../../engines/postgres/connect.ts';
import { cancellable, closing, withinGracePeriod } from '../../sql/connection.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { exportedCsv } from '../extract/exported-rows.ts';
import {
  type Catalog,
  type Column,
  Destination,
  positionalNames,
  type StagedValues,
  type TableRef,
} from '../load/destination.ts';
import type { SqlSession } from '../sql-session.ts';

export interface PostgresOptions {
  readOnly?: boolean | undefined;
  lockTimeoutSeconds: number;
  signal?: AbortSignal | undefined;
  onWait?: (() => void) | undefined;
}

/** DuckDB's name for a type, and PostgreSQL's. The first of each wins, and any other type is text. */
const types: [string, string][] = [
  ['BIGINT', 'bigint'],
  ['DOUBLE', 'double precision'],
  ['BOOLEAN', 'boolean'],
  ['TIMESTAMP WITH TIME ZONE', 'timestamp with time zone'],
  ['TIMESTAMP', 'timestamp without time zone'],
  ['DATE', 'date'],
  ['TIME', 'time without time zone'],
  ['BLOB', 'bytea'],
  ['UUID', 'uuid'],
  ['FLOAT', 'real'],
  ['INTEGER', 'integer'],
  ['SMALLINT', 'smallint'],
  ['UBIGINT', 'numeric(38,0)'],
];

export function postgresTypeOf(type: string): string {
  return type.startsWith('DECIMAL(') && type.endsWith(')')
    ? type.replace('DECIMAL', 'numeric')
    : (types.find(([own]) => own === type)?.[1] ?? 'text');
}

function stageTypeOf(type: string): string {
  return /^numeric\(\d+,\d+\)$/.test(type)
    ? type.replace('numeric', 'DECIMAL')
    : (types.find(([, theirs]) => theirs === type)?.[0] ?? 'VARCHAR');
}

const longestName = 63;
const fullNameMark = 'Shortened from ';

/** PostgreSQL would cut a long name silently, and so give two columns the same one. A comment keeps the full name. */
export function shortened(name: string): string {
  if (Buffer.byteLength(name) <= longestName) return name;
  const start = Buffer.from(name)
    .subarray(0, longestName - 9)
    .toString()
    .replace(/\uFFFD+$/, '');
  return `${start}_${createHash('sha1').update(name).digest('hex').slice(0, 8)}`;
}

/** The server's own detail and context quote the data, so only the column is taken from them. */
function failure(error: unknown): unknown {
  if (error instanceof TrothError) return error;
  const column = error instanceof pg.DatabaseError ? /column (\w+)/.exec(error.where ?? '')?.[1] : undefined;
  const code = error instanceof pg.DatabaseError ? error.code : undefined;
  const hint = code === '22021' ? 'PostgreSQL cannot store a NUL character in text.' : undefined;
  const message = code?.startsWith('22') ? describeError(error).replace(/: ".*/s, '') : describeError(error);
  return new TrothError(
    code === '55P03' ? 'warehouse-locked' : 'warehouse-failed',
    `PostgreSQL: ${message}${column ? ` (column ${column})` : ''}`,
    { hint },
  );
}

/** The bytes of a file as they are written, so that the server loads some rows while the stage writes the next. */
async function* follow(path: string, written: Promise<unknown>): AsyncIterable<Buffer> {
  let isWhole = false;
  const ended = written.finally(() => {
    isWhole = true;
  });
  ended.catch(() => {});
  while (!isWhole && !existsSync(path)) await sleep(2);
  const file = await open(path);
  try {
    for (;;) {
      const wasWhole: boolean = isWhole;
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(2 ** 18));
      if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
      else if (wasWhole) return void (await ended);
      else await Promise.race([ended, sleep(5)]);
    }
  } finally {
    await file.close();
  }
}

/** One connection to the warehouse. Closing it rolls back what is not committed, and frees its locks. */
export class PostgresSession {
  readonly #client: pg.Client;
  readonly #address: DatabaseAddress;
  readonly #options: PostgresOptions;

  private constructor(client: pg.Client, address: DatabaseAddress, options: PostgresOptions) {
    this.#client = client;
    this.#address = address;
    this.#options = options;
  }

  static async open(address: DatabaseAddress, options: PostgresOptions): Promise<PostgresSession> {
    const session = new PostgresSession(await signIn(address, 'The PostgreSQL warehouse'), address, options);
    const settings = {
      application_name: 'troth load',
      TimeZone: 'UTC',
      DateStyle: 'ISO, YMD',
      extra_float_digits: '3',
      bytea_output: 'hex',
      standard_conforming_strings: 'on',
      client_min_messages: 'warning',
      work_mem: '64MB',
      lock_timeout: `${Math.max(1, Math.round(options.lockTimeoutSeconds * 1000))}ms`,
    };
    const statements = Object.entries(settings).map(([name, value]) => `SET ${name} = ${quoteText(value)}`);
    if (options.readOnly) statements.push('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
    await session.use((client) => client.query(statements.join('; '))).catch(closing(session));
    return session;
  }

  use<Result>(work: (client: pg.Client) => Promise<Result>): Promise<Result> {
    return cancellable(
      this.#options.signal,
      () => work(this.#client).catch((error) => Promise.reject(failure(error))),
      () => requestCancel(this.#client, this.#address),
    );
  }

  /** Waits for an advisory lock, and holds it until the session ends. */
  async lock(name: string): Promise<void> {
    const { lockTimeoutSeconds, signal, onWait } = this.#options;
    const deadline = Date.now() + lockTimeoutSeconds * 1000;
    for (let tries = 0; ; tries++) {
      const { rows } = await this.use((client) =>
        client.query('SELECT pg_try_advisory_lock(hashtextextended($1, 0)) AS held', [name]),
      );
      if (rows[0].held === 'true') return;
      if (Date.now() >= deadline) {
        throw new TrothError('warehouse-locked', 'Another run is loading the same schema of the warehouse', {
          hint: 'Let it finish, or raise warehouse.lock_timeout_seconds.',
        });
      }
      if (tries === 0) onWait?.();
      await sleep(100, undefined, { signal });
    }
  }

  close(): Promise<void> {
    return withinGracePeriod(this.#client.end());
  }
}

export class PostgresDestination extends Destination {
  readonly #session: PostgresSession;
  readonly #sql: SqlSession;
  #sent = 0;

  constructor(session: PostgresSession, sql: SqlSession) {
    super();
    this.#session = session;
    this.#sql = sql;
  }

  async run(statement: string, values?: (string | null)[]): Promise<number> {
    return (await this.#session.use((client) => client.query(statement, values))).rowCount ?? 0;
  }

  async rows<Row>(query: string, values?: string[]): Promise<Row[]> {
    return (await this.#session.use((client) => client.query(query, values))).rows;
  }

  override quote(name: string): string {
    return quoteName(shortened(name));
  }

  override typeName(type: string): string {
    return postgresTypeOf(type);
  }

  nameOf({ schema, table }: TableRef): string {
    return `${this.quote(schema)}.${this.quote(table)}`;
  }

  async readCatalog(schema: string): Promise<Catalog> {
    const fullName = (name: string, comment: string): string =>
      `CASE WHEN starts_with(${comment}, '${fullNameMark}') THEN substr(${comment}, ${fullNameMark.length + 1}) ELSE ${name}::text END`;
    const columns = await this.rows<{ owner: string; name: string; type: string }>(
      `SELECT ${fullName('relname', "obj_description(attrelid, 'pg_class')")} AS owner,
         ${fullName('attname', 'col_description(attrelid, attnum)')} AS name, format_type(atttypid, atttypmod) AS type
       FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
       WHERE nspname = $1 AND relkind IN ('r', 'p', 'v', 'm') AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum`,
      [shortened(schema)],
    );
    const catalog: Catalog = new Map();
    for (const { owner, name, type } of columns)
      catalog.set(owner, (catalog.get(owner) ?? new Map()).set(name, stageTypeOf(type)));
    return catalog;
  }

  async ensureColumns(table: TableRef, columns: Column[]): Promise<void> {
    const name = this.nameOf(table);
    await this.#ensureSchema(table.schema);
    const existing = (await this.readCatalog(table.schema)).get(table.table);
    const lacking = columns.filter((column) => !existing?.has(column.name));
    if (lacking.length === 0) return;
    const definitions = lacking.map((column) => `${this.quote(column.name)} ${postgresTypeOf(column.type)}`);
    const comment = (what: string, full: string): string[] =>
      shortened(full) === full ? [] : [`COMMENT ON ${what} IS ${quoteText(fullNameMark + full)}`];
    const statements = [
      existing
        ? `ALTER TABLE ${name} ${definitions.map((column) => `ADD COLUMN ${column}`).join(', ')}`
        : `CREATE TABLE ${name} (${definitions.join(', ')})`,
      comment(`TABLE ${name}`, table.table),
      ...lacking.map((column) => comment(`COLUMN ${name}.${this.quote(column.name)}`, column.name)),
    ];
    await this.run(statements.flat().join('; '));
  }

  insert(table: TableRef, rows: StagedValues): Promise<number> {
    return this.#copyInto(
      `${this.nameOf(table)} (${rows.columns.map(({ name }) => this.quote(name)).join(', ')})`,
      rows,
    );
  }

  protected override async temporary(query: string): Promise<string> {
    const name = await super.temporary(query);
    await this.run(`ANALYZE ${name}`);
    return name;
  }

  protected async send(rows: StagedValues): Promise<string> {
    const name = `troth_sent_${this.#sent++}`;
    await this.run(
      `CREATE TEMP TABLE ${name} (${rows.columns.map(({ type }, index) => `k${index} ${postgresTypeOf(type)}`).join(', ')})`,
    );
    await this.#copyInto(name, rows);
    await this.run(`ANALYZE ${name}`);
    return name;
  }

  protected async fetch(query: string, columns: Column[]): Promise<string> {
    const path = this.#sql.database.scratch.newPath('.csv');
    // The last column keeps a lone null from being an empty line.
    const copy = copyStreams.to(`COPY (SELECT *, 0 FROM (${query}) AS fetched) TO STDOUT (FORMAT csv)`);
    await this.#session.use((client) =>
      pipeline(client.query(copy), createWriteStream(path, { highWaterMark: 2 ** 20 })),
    );
    const names = columns.map((_, index) => `c${index} AS k${index}`).join(', ');
    const rows = await this.#sql.materialise(
      `SELECT ${names} FROM ${exportedCsv(path, [...columns.map(({ type }) => type), 'INTEGER'])}`,
    );
    rmSync(path);
    return rows;
  }

  /** IF NOT EXISTS would ask for the right to create schemas even where there is one, and fails beside another creator. */
  async #ensureSchema(schema: string): Promise<void> {
    const exists = async (): Promise<boolean> =>
      (await this.rows('SELECT 1 FROM pg_namespace WHERE nspname = $1', [shortened(schema)])).length > 0;
    if (await exists()) return;
    await this.run('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`troth schema ${schema}`]);
    if (!(await exists())) await this.run(`CREATE SCHEMA ${this.quote(schema)}`);
  }

  async #copyInto(target: string, { columns, query }: StagedValues): Promise<number> {
    const path = this.#sql.database.scratch.newPath('.csv');
    const values = columns.map(({ type }, index) => (type === 'BLOB' ? `'\\x' || hex(k${index})` : `k${index}`));
    const written =
      this.#sql.runOnOneThread(`COPY (SELECT ${values.join(', ')} FROM (${query}) AS sent (${positionalNames(columns)}))
      TO ${quoteText(path)} (FORMAT csv, HEADER false, USE_TMP_FILE false)`);
    const copy = copyStreams.from(`COPY ${target} FROM STDIN (FORMAT csv)`);
    const sent = this.#session.use((client) => pipeline(follow(path, written), client.query(copy)));
    await Promise.allSettled([written, sent]);
    const staged = await written;
    await sent;
    if (copy.rowCount !== staged) {
      throw new TrothError(
        'rows-unaccounted',
        `PostgreSQL took ${copy.rowCount} of the ${staged} rows for ${target.split(' (')[0]}`,
        {
          hint: 'Nothing was committed. Does a trigger on the table turn rows away?',
        },
      );
    }
    rmSync(path);
    return copy.rowCount;
  }
}
