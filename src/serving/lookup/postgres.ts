// Lookup tables in PostgreSQL.

import { CompiledQuery } from 'kysely';
import type { ProductContext } from '../../products/context.ts';
import type { Product } from '../../products/manifest/product.ts';
import type { Db } from '../../store/open-store.ts';
import { tenantPolicy, tenantRole } from '../../store/postgres.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { Execute, LookupDatabase } from './database.ts';
import { digest } from './shape.ts';

const missingTableCodes = ['42P01', '3F000'];

function inLockedTransaction(db: Db, lock: string, work: (execute: Execute) => Promise<void>): Promise<void> {
  return db.transaction().execute(async (within) => {
    const execute: Execute = async (text) => void (await within.executeQuery(CompiledQuery.raw(text)));
    // A load reads the lake between its statements.
    await execute(
      `set local standard_conforming_strings = on; set local idle_in_transaction_session_timeout = 0;
       select pg_advisory_xact_lock(hashtextextended(${quoteText(lock)}, 0))`,
    );
    await work(execute);
  });
}

/** The role exists only where the server's own user would bypass row-level security. */
const grant = (right: string): string => `
  do $$ begin if to_regrole('${tenantRole}') is not null then grant ${right} to ${tenantRole}; end if; end $$`;

/** A schema for each domain. Tables are a tenant's own, and row-level security guards them as well. */
export function postgresLookups({ store, db, tenant }: ProductContext, product: Product): LookupDatabase {
  const schema = quoteName(`troth_${product.manifests.product.metadata.domain.replaceAll('-', '_')}`.slice(0, 63));
  const stem = `${product.name.replaceAll('-', '_').slice(0, 20)}_${digest([tenant, product.name, product.major], 20)}`;
  const index = (name: string): string => quoteName(`${stem}_${name}`);
  const table = (name: string): string => `${schema}.${index(name)}`;
  return {
    table,
    index,
    textType: 'text collate "C"',
    createTable: (name, columns, key) => `
      create table ${table(name)} (tenant_id text not null default ${quoteText(tenant)}, ${columns},
        constraint ${index(`${name}_key`)} primary key (${key}));
      alter table ${table(name)} enable row level security, force row level security;
      create policy tenant_rows on ${table(name)} using (${tenantPolicy});
      ${grant(`select on ${table(name)}`)}`,
    async read<Row>(sql: string, values: string[]) {
      try {
        return (await db.executeQuery<Row>(CompiledQuery.raw(sql, values))).rows;
      } catch (error) {
        if (missingTableCodes.includes((error as { code: string }).code)) return undefined;
        throw error;
      }
    },
    async write(work) {
      await inLockedTransaction(store.system, schema, (execute) =>
        execute(`create schema if not exists ${schema}; ${grant(`usage on schema ${schema}`)}`),
      );
      await inLockedTransaction(store.system, stem, work);
    },
    async drop() {
      const own = `select oid::regclass::text as name from pg_class
        where relkind = 'r' and relnamespace = to_regnamespace($1) and starts_with(relname, $2)`;
      const { rows } = await store.system.executeQuery<{ name: string }>(CompiledQuery.raw(own, [schema, `${stem}_`]));
      if (rows.length === 0) return;
      await inLockedTransaction(store.system, stem, (execute) =>
        execute(`drop table if exists ${rows.map(({ name }) => name)}`),
      );
    },
    async compact() {},
    close() {},
  };
}
