// The store on PostgreSQL, with row-level security.

import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import type { TrothError } from '../support/errors.ts';
import { type Backend, type Db, mostPreparedStatements, storable } from './backend.ts';
import { shownAddress } from './locate-store.ts';
import { SilenceWatch } from './postgres-watch.ts';
import type { Tables } from './tables.ts';
import { storeUnavailable } from './unavailable.ts';

const schema = 'troth';
const everyTenant = '*';
/** Superusers ignore row-level security, so their connections take this role for a tenant's queries. */
export const tenantRole = 'troth_tenant';
export const tenantPolicy = `current_setting('app.tenant_id', true) in (tenant_id, '${everyTenant}')`;
const migrationLock = 0x74726f7468;

const types: pg.CustomTypesConfig = {
  getTypeParser: (id, format) => (id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id, format)),
};

/** A lost connection, a shutdown, a full disk, too many connections, a standby, and a transaction that was ended. */
const outageCodes = /^(08|53|57P|58|25006|25P03)/;
const isOutage = (error: unknown): boolean =>
  !(error instanceof pg.DatabaseError) || outageCodes.test(error.code ?? '');

/** The last two free the locks of a server that vanished in a transaction, for which all others would wait. */
const sessionSettings = `select set_config('search_path', '${schema}', false), set_config('app.tenant_id', $1, false),
  set_config('role', $2, false), set_config('idle_in_transaction_session_timeout', '60s', false),
  set_config('tcp_keepalives_idle', '60', false)`;

export function openPostgres(url: string): Backend {
  const location = shownAddress(url);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    allowExitOnIdle: true,
  });
  // A lost connection fails its next query, and the pool replaces it. Unheard, the event would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const watch = new SilenceWatch(url);
  const tenantOf = new WeakMap<pg.PoolClient, string>();
  const statementNames = new Map<string, string>();
  let role = 'none';

  function nameOf(text: string): string | undefined {
    if (!statementNames.has(text) && statementNames.size < mostPreparedStatements) {
      statementNames.set(text, `troth_${statementNames.size}`);
    }
    return statementNames.get(text);
  }

  async function borrow(): Promise<pg.PoolClient> {
    let arriving: Promise<pg.PoolClient> | undefined;
    try {
      return await watch.during(() => {
        arriving = pool.connect();
        return arriving;
      }, false);
    } catch (error) {
      arriving?.then((late) => late.release()).catch(() => {});
      throw storeUnavailable(location, error);
    }
  }

  async function connect(tenant: string): Promise<PostgresPoolClient> {
    const client = await borrow();
    let outage: TrothError | undefined;
    async function query(text: string, values: unknown[]): Promise<pg.QueryResult> {
      // Nothing more is sent, so the database rolls back what was begun.
      if (outage) throw outage;
      const statement = { text, values: values.map(storable), name: values.length > 0 ? nameOf(text) : undefined };
      try {
        return await watch.during(() => client.query(statement));
      } catch (error) {
        if (isOutage(error)) outage = storeUnavailable(location, error);
        throw outage ?? error;
      }
    }
    if (tenantOf.get(client) !== tenant) {
      await query(sessionSettings, [tenant, tenant === everyTenant ? 'none' : role]).catch((error) => {
        client.release(true);
        throw error;
      });
      tenantOf.set(client, tenant);
    }
    return { query, release: () => client.release(outage) } as unknown as PostgresPoolClient;
  }

  const guarded = (tenant: string): Db =>
    new Kysely<Tables>({
      dialect: new PostgresDialect({ pool: { connect: () => connect(tenant), end: async () => {} } }),
    });

  return {
    kind: 'postgres',
    location,
    system: guarded(everyTenant),
    guarded,
    async beforeMigrating(db) {
      await sql`select pg_advisory_xact_lock(${sql.lit(migrationLock)})`.execute(db);
      const { rows } = await sql`select from pg_namespace where nspname = ${schema}`.execute(db);
      if (rows.length === 0) await db.schema.createSchema(schema).execute();
    },
    async afterMigrating(db) {
      await protectTenantTables(db);
      const bypass = sql`select from pg_roles where rolname = current_user and (rolsuper or rolbypassrls)`;
      if ((await bypass.execute(db)).rows.length === 0) return;
      await grantTenantRole(db);
      role = tenantRole;
    },
    close() {
      watch.close();
      return pool.end();
    },
  };
}

async function protectTenantTables(db: Db): Promise<void> {
  const { rows } = await sql<{ relname: string }>`
    select relname from pg_class join pg_attribute on attrelid = pg_class.oid
    where relnamespace = ${sql.lit(schema)}::regnamespace and relkind = 'r' and attname = 'tenant_id'
      and not relforcerowsecurity`.execute(db);
  for (const { relname } of rows) {
    await sql`
      alter table ${sql.id(relname)} enable row level security, force row level security;
      create policy tenant_rows on ${sql.id(relname)} using (${sql.raw(tenantPolicy)})`.execute(db);
  }
}

async function grantTenantRole(db: Db): Promise<void> {
  // Roles belong to the cluster, where a server on another database may be making this one too.
  const statements = `
    do $$ begin
      if to_regrole('${tenantRole}') is null then create role ${tenantRole} nologin; end if;
    exception when duplicate_object or unique_violation then null; end $$;
    do $$ begin
      if current_setting('is_superuser') = 'off' then execute format('grant ${tenantRole} to %I', current_user); end if;
    end $$;
    grant usage on schema ${schema} to ${tenantRole};
    grant select, insert, update, delete on all tables in schema ${schema} to ${tenantRole}`;
  await sql.raw(statements).execute(db);
}
