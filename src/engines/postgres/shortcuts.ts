// What PostgreSQL's own storage and indexes spare a scan of a table.

import type { Field } from '../../checks/shape.ts';
import type { CatalogTable } from '../../sql/catalog.ts';
import type { Job } from '../../sql/job.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { quoteName } from '../../support/sql-text.ts';
import type { Ask } from '../common/catalog.ts';
import type { TableShortcuts } from '../common/database-source.ts';
import { tableId } from './catalog.ts';
import { countByPages } from './page-scan.ts';

/** Scans of page ranges came with 14, and the version of a database's collation with 15. */
export const firstVersionWithShortcuts = 150_000;

/** An index that was built under another version of its collation may let a duplicate in. */
const hasStaleCollation = `EXISTS (SELECT 1 FROM pg_collation AS o WHERE o.oid = ANY (i.indcollation) AND CASE o.collprovider
  WHEN 'd' THEN (SELECT datcollversion IS DISTINCT FROM pg_database_collation_actual_version(oid) FROM pg_database WHERE datname = current_database())
  ELSE o.collversion IS DISTINCT FROM pg_collation_actual_version(o.oid) END)`;

/** Those that hold for every row that a query of the table gives, which includes the rows of its heirs. */
const uniqueIndexes = (table: CatalogTable): string => `
  SELECT i.indisprimary, (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY ((CAST(i.indkey AS int2[]))[0:i.indnkeyatts - 1]))
  FROM pg_index AS i JOIN pg_class AS c ON c.oid = i.indrelid
  WHERE c.oid = ${tableId(table)} AND (c.relkind = 'p' OR NOT c.relhassubclass)
    AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL AND NOT ${hasStaleCollation}`;

/** An index tells apart arrays that differ only in their bounds, and JSON values that read as the same. */
const isComparedAsIndexed = ({ steps, stored }: Field): boolean =>
  steps.length === 0 && !['array', 'json'].includes(stored.type.family);

async function proveKeys(jobs: Job[], table: CatalogTable, ask: Ask): Promise<void> {
  const keyed = jobs.flatMap((job) => (job.probe?.form === 'duplicates' ? { job, probe: job.probe } : []));
  if (keyed.length === 0) return;
  for (const [isPrimary, names] of (await unlessFaulty(ask(uniqueIndexes(table)))) ?? []) {
    const columns: string[] = JSON.parse(names ?? '[]');
    for (const { job, probe } of keyed) {
      // An index lets nulls repeat, and a primary key has none.
      if (probe.counting === 'surplusRows' && isPrimary !== 'true') continue;
      if (!probe.fields.every(isComparedAsIndexed)) continue;
      if (columns.every((name) => probe.fields.some(({ stored }) => stored.name === name))) job.reading = { value: 0 };
    }
  }
}

/** Naming the table locks it, so that nothing can rewrite it while its pages are read. */
const pageCountQuery = (table: CatalogTable): string => `
  SELECT pg_relation_size(c.oid) / CAST(current_setting('block_size') AS integer), (SELECT 1 FROM ${table.path.map(quoteName).join('.')} LIMIT 0)
  FROM pg_class AS c JOIN pg_am AS m ON m.oid = c.relam
  WHERE c.oid = ${tableId(table)} AND m.amname = 'heap' AND NOT c.relhassubclass
    AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AND current_setting('enable_tidscan') = 'on'`;

export function postgresShortcuts(ask: Ask, table: CatalogTable, connections: number): TableShortcuts {
  const pageCount = async (): Promise<number> =>
    Number((await unlessFaulty(ask(pageCountQuery(table))))?.[0]?.[0] ?? 0);
  return {
    prove: (jobs) => proveKeys(jobs, table, ask),
    // Twice as many statements as connections, so that none is left idle for long.
    count: (jobs, target) => countByPages(jobs, target, pageCount, 2 * connections),
  };
}
