// The pipelines that a tenant has deployed.

import { join } from 'node:path';
import { loadSettings } from '../../config/load-settings.ts';
import { Settings } from '../../config/settings.ts';
import { type ConnectionContext, openConnection } from '../../connections/connections.ts';
import { snakeCase } from '../../ingest/naming.ts';
import { pipelineNotFound } from '../../ingest/warehouse/pipeline-names.ts';
import type { WarehouseLocation } from '../../ingest/warehouse/pipeline-tables.ts';
import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { type Schedule, scheduleOf } from '../pipeline-file.ts';
import { asVariables, type PipelineSettings, resolveSettings } from '../pipeline-settings.ts';
import { connectSource, connectWarehouse } from '../stored-connections.ts';
import {
  assertHoldsNoSecret,
  contractsOf,
  type OpenBundle,
  openBundle,
  type PipelineBundle,
  undeployable,
} from './bundle.ts';

/** What a deployed pipeline may touch. All of it belongs to one tenant. */
export interface PipelineHost extends ConnectionContext {
  /** A local folder of the tenant's. */
  workFolder: string;
  policy: ConnectionContext['policy'] & { runsCode: boolean; confineTo?: string | undefined };
  log(line: string): void;
  signal?: AbortSignal | undefined;
}

/** Where a pipeline was deployed from on this machine. It goes on using the files and the warehouse there. */
export interface Origin {
  cwd: string;
  /** Of `pipeline.yml`. */
  folder: string;
}

export interface PipelineSummary {
  name: string;
  schedule: Schedule;
  /** The tables that it loads, without their child tables. */
  tables: string[];
  connections: string[];
  deployedAt: string;
  deployedBy: string;
}

export interface DeployedPipeline extends PipelineSummary {
  bundle: PipelineBundle;
  origin: Origin | undefined;
  warehouse: WarehouseLocation;
}

/** A pipeline that came over the API has a folder on the server, whichever paths its file names. */
export function settingsOf(
  { workFolder }: PipelineHost,
  { name, config }: OpenBundle,
  origin: Origin | undefined,
  environment: Settings,
): PipelineSettings {
  if (origin) return resolveSettings({}, environment, asVariables(config, origin.folder), origin.cwd);
  const folder = join(workFolder, '_pipelines', name);
  const warehouse = { ...config.warehouse, path: undefined, memory_limit_mb: undefined };
  const storage = { retention_days: config.storage?.retention_days };
  return resolveSettings({}, new Settings(), asVariables({ ...config, warehouse, storage }, folder), folder);
}

export function assertMayRunDbt({ policy, tenant }: PipelineHost, { transformsEnabled }: PipelineSettings): void {
  if (!transformsEnabled || policy.runsCode) return;
  throw new TrothError('code-not-trusted', 'The pipeline runs dbt, which this tenant may not', {
    hint: `The server's admin can allow it with: troth tenant set ${tenant} --trusted`,
  });
}

export async function deployPipeline(
  host: PipelineHost,
  bundle: PipelineBundle,
  origin?: Origin,
): Promise<PipelineSummary> {
  const { db, policy } = host;
  const opened = openBundle(bundle);
  const { name, source, config } = opened;
  assertHoldsNoSecret(bundle);
  contractsOf(bundle, source);
  if (await db.selectFrom('deployments').select('name').where('name', '=', name).executeTakeFirst()) {
    throw undeployable(`a product is called ${name} too`);
  }
  const environment = origin ? loadSettings({ cwd: origin.cwd }) : policy.sourceSettings;
  // The warehouse is fixed now, so that readers find it.
  const settings = settingsOf(host, openBundle(bundle, environment), origin, environment);
  if (settings.warehouse.address || settings.warehouse.path === ':memory:')
    throw undeployable('its warehouse must be a DuckDB file or a stored connection');
  assertMayRunDbt(host, settings);
  await connectWarehouse(settings, environment, (named) => openConnection(host, named));
  await connectSource(source, environment, (named) => openConnection(host, named));

  const { path, connection } = settings.warehouse;
  const summary = {
    schedule: scheduleOf(config),
    tables: source.resources.map((resource) => snakeCase(resource.name)),
    connections: [...new Set([source.connection ?? [], connection ?? []].flat())],
  };
  const row = {
    summary: JSON.stringify(summary),
    bundle: JSON.stringify(bundle),
    origin: origin ? JSON.stringify(origin) : null,
    warehouse: JSON.stringify({
      path,
      connection,
      schemas: Object.values(settings.schemas),
    } satisfies WarehouseLocation),
    deployed_at: host.now().getTime(),
    deployed_by: host.actor,
  };
  await db
    .insertInto('pipelines')
    .values({ name, ...row })
    .onConflict((conflict) => conflict.columns(['tenant_id', 'name']).doUpdateSet(row))
    .execute();
  return summaryOf({ name, ...row });
}

function summaryOf(row: { name: string; summary: string; deployed_at: number; deployed_by: string }): PipelineSummary {
  return {
    name: row.name,
    ...JSON.parse(row.summary),
    deployedAt: new Date(row.deployed_at).toISOString(),
    deployedBy: row.deployed_by,
  };
}

export async function listPipelines(db: Db): Promise<PipelineSummary[]> {
  return (
    await db.selectFrom('pipelines').select(['name', 'summary', 'deployed_at', 'deployed_by']).orderBy('name').execute()
  ).map(summaryOf);
}

export async function requirePipeline(db: Db, name: string): Promise<DeployedPipeline> {
  const row = await db.selectFrom('pipelines').selectAll().where('name', '=', name).executeTakeFirst();
  if (!row) throw await pipelineNotFound(db, name);
  const origin = row.origin === null ? undefined : JSON.parse(row.origin);
  return { ...summaryOf(row), bundle: JSON.parse(row.bundle), origin, warehouse: JSON.parse(row.warehouse) };
}
