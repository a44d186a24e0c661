import { sql } from 'kysely';
import { newCheck, newRun } from '../../src/checks/outcome.ts';
import type { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { publishContract } from '../../src/registry/publish.ts';
import { recordRun } from '../../src/registry/record-runs.ts';
import { defaultTenant, openStore } from '../../src/store/open-store.ts';

const contracts = 1000;
const failingContracts = 50;

export function akadContract(name: string, version: string): object {
  const columns = Array.from({ length: 12 }, (_, index) => ({
    name: `column_${index}`,
    type: 'string',
    nullable: index > 2,
  }));
  return {
    apiVersion: 'datacontract/v1',
    kind: 'DataContract',
    metadata: { name, version, owner: { team: 'Data', email: 'data@example.org' } },
    dataset: { format: 'parquet', location: `lake/${name}.parquet` },
    schema: { columns },
    volume: { min_rows: 100 },
  };
}

/**
 * Fills a store by copying one recorded run in SQL. One in 97 is a breach, and left a resolved incident. One contract
 * has never passed, and 50 have an open incident.
 */
export async function fillWithRuns(settings: Settings, count: number): Promise<void> {
  const store = await openStore({ settings, administering: true });
  const db = store.tenant(defaultTenant);
  await db.transaction().execute(async (transaction) => {
    for (let index = 0; index < contracts; index++) {
      for (const version of index < failingContracts ? ['1.0.0', '1.1.0'] : ['1.1.0']) {
        const contract = contractFromDocument(akadContract(`table_${index}`, version), { location: '<bench>' });
        await publishContract(transaction, contract, { publishedBy: 'bench' });
      }
    }
  });
  const check = newCheck({
    key: 'rows',
    type: 'row_count',
    name: 'Row count',
    result: 'passed',
    diagnostics: { value: 1000 },
  });
  const { id } = await recordRun(db, newRun([check], { dataContractId: 'table_1' }));
  if (store.kind === 'sqlite') await sql`pragma cache_size = -500000`.execute(store.system);
  await sql`
    insert into runs (tenant_id, run_key, contract_name, contract_version, dataset_location, validated_at, status,
      row_count, duration_ms, checks, failed_checks, warnings, measures, report)
    with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < ${sql.lit(count - 1)})
    select tenant_id, 'copy-' || n, 'table_' || (n % ${sql.lit(contracts)}), '1.1.0', dataset_location,
      validated_at - cast(${sql.lit(count)} - n as bigint) * 30000,
      case when n % 97 = 0 or n % ${sql.lit(contracts)} = 0 then 'BREACH' else 'COMPLIANT' end,
      1000 + n % 71, 40 + n % 13, checks, failed_checks, warnings, measures, report
    from numbers cross join runs where runs.id = ${sql.lit(id)}`.execute(store.system);
  await sql`delete from newest_runs`.execute(store.system);
  await sql`
    insert into newest_runs (tenant_id, contract_name, server, run_id, validated_at)
    select tenant_id, contract_name, '', max(id), max(validated_at) from runs group by tenant_id, contract_name`.execute(
    store.system,
  );
  for (let index = 0; index < failingContracts; index++) {
    await recordRun(db, newRun([{ ...check, result: 'failed' }], { dataContractId: `table_${index}` }));
  }
  await sql`
    insert into incidents (tenant_id, uid, contract_name, server, state, headline, failing_checks, opened_at,
      failing_since, last_run_at, newest_run_holds, run_id, reopenings, resolved_at, resolution, is_announced,
      alert_failures, upstream, checks)
    select tenant_id, run_key, contract_name, '', 'breach', 'Row count', 1, validated_at, validated_at, validated_at,
      0, id, 0, validated_at + 1, 'passed', 0, 0, '[]', '[]'
    from runs where status = 'BREACH'`.execute(store.system);
  await sql`
    insert into incident_events (tenant_id, incident_id, at, kind, text)
    select tenant_id, id, resolved_at, 'resolved', headline from incidents where resolved_at is not null`.execute(
    store.system,
  );
  // As autovacuum would have done by the time that so many runs had arrived.
  if (store.kind === 'postgres') await sql`vacuum analyze`.execute(store.system);
  await store.close();
}
