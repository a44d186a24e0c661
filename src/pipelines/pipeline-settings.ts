// A pipeline's settings, from flags, the environment and its file.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Settings, SettingValues } from '../config/settings.ts';
import type { DatabaseAddress } from '../engines/common/address.ts';
import { parseDatabaseUrl } from '../engines/common/database-url.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';
import type { PipelineConfig } from './pipeline-file.ts';

export interface DbtSettings {
  projectDir: string;
  profilesDir: string | undefined;
  profileName: string | undefined;
  target: string | undefined;
  runsTests: boolean;
  timeoutSeconds: number;
}

export interface PipelineSettings {
  /** For PostgreSQL, `path` is its URL with no credentials. */
  warehouse: {
    path: string;
    address?: DatabaseAddress | undefined;
    /** The stored connection that gives `path` and `address`, once it is opened. */
    connection?: string | undefined;
    lockTimeoutSeconds: number;
    memoryLimit: number | undefined;
  };
  storage: { location: string; endpointUrl: string | undefined; retentionDays: number };
  schemas: Record<'bronze' | 'silver' | 'gold' | 'analytics', string>;
  transformsEnabled: boolean;
  /** Undefined when no project is named. */
  dbt: DbtSettings | undefined;
}

/** `pipeline.yml`'s keys under the names of their variables. The dbt folders are relative to `folder`. */
export function asVariables({ warehouse, storage, schema, transform }: PipelineConfig, folder: string): SettingValues {
  const below = (path: string | null | undefined): string | undefined => (path ? resolve(folder, path) : undefined);
  const values = {
    WAREHOUSE_KIND: warehouse?.kind,
    WAREHOUSE_PATH: warehouse?.path,
    WAREHOUSE_CONNECTION: warehouse?.connection,
    WAREHOUSE_URL: warehouse?.url,
    WAREHOUSE_LOCK_TIMEOUT_SECONDS: warehouse?.lock_timeout_seconds,
    WAREHOUSE_MEMORY_LIMIT_MB: warehouse?.memory_limit_mb,
    STORAGE_KIND: storage?.kind,
    STORAGE_PATH: storage?.path,
    STORAGE_ENDPOINT_URL: storage?.endpoint_url,
    STORAGE_RETENTION_DAYS: storage?.retention_days,
    SCHEMA_BRONZE: schema?.bronze,
    SCHEMA_SILVER: schema?.silver,
    SCHEMA_GOLD: schema?.gold,
    SCHEMA_ANALYTICS: schema?.analytics,
    TRANSFORM_ENABLED: transform?.enabled,
    TRANSFORM_BACKEND: transform?.backend,
    DBT_PROJECT_DIR: below(transform?.dbt_project_dir),
    DBT_PROFILES_DIR: below(transform?.dbt_profiles_dir),
    DBT_PROFILE_NAME: transform?.dbt_profile_name,
    DBT_TARGET: transform?.dbt_target,
    DBT_RUN_TESTS: transform?.dbt_run_tests,
    DBT_TIMEOUT_SECONDS: transform?.timeout_seconds,
  };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`AXIOMATIC_${name}`, value?.toString()]));
}

function unsupported(what: string, hint: string): TrothError {
  return new TrothError('setting-unsupported', `${what} is not supported`, { hint });
}

function locateWarehouse(
  get: (name: string) => string | undefined,
  cwd: string,
): { path: string; address?: DatabaseAddress; connection?: string } {
  const [url, path] = [get('WAREHOUSE_URL'), get('WAREHOUSE_PATH') ?? './data/warehouse.duckdb'];
  const connection = get('WAREHOUSE_CONNECTION');
  const kind = get('WAREHOUSE_KIND') ?? (url || connection ? 'postgres' : 'duckdb');
  const choices =
    'Troth loads into a local DuckDB file (kind: duckdb, with a path) or PostgreSQL (kind: postgres, with a url).';
  if (kind === 'postgres' || kind === 'postgresql') {
    if (connection && !url) return { path: `the connection ${connection}`, connection };
    const { type, address } = url ? parseDatabaseUrl(url) : {};
    if (type === 'postgres' && address?.database) {
      return { path: `postgresql://${address.host}:${address.port}/${address.database}`, address };
    }
    throw new TrothError('setting-invalid', 'A PostgreSQL warehouse needs the URL of its database', {
      hint: 'Set warehouse.url, or AXIOMATIC_WAREHOUSE_URL, to postgresql://user:password@host:5432/database.',
    });
  }
  if (kind === 'motherduck' || /^(md|motherduck):/i.test(path)) throw unsupported('A MotherDuck warehouse', choices);
  if (kind !== 'duckdb') throw unsupported(`The warehouse kind "${kind}"`, choices);
  if (isRemote(path)) throw unsupported('A DuckDB warehouse at a URL', choices);
  return { path: path === ':memory:' ? path : resolve(cwd, path) };
}

/** Flags over the environment over the file over the defaults. Other relative paths are taken from `cwd`. */
export function resolveSettings(
  flags: SettingValues,
  environment: Settings,
  file: SettingValues,
  cwd: string,
): PipelineSettings {
  const above = environment.with(flags);
  const fallbacks: SettingValues = {
    ...file,
    AXIOMATIC_SCHEMA_BRONZE: above.get('AXIOMATIC_WAREHOUSE_SCHEMA') ?? file.AXIOMATIC_SCHEMA_BRONZE,
  };
  const merged = above.with(
    Object.fromEntries(Object.entries(fallbacks).map(([name, value]) => [name, (above.get(name) ?? value)?.trim()])),
  );
  const get = (name: string): string | undefined => merged.get(`AXIOMATIC_${name}`);
  const amount = (name: string): number | undefined => {
    const value = merged.number(`AXIOMATIC_${name}`);
    if (value !== undefined && value < 0)
      throw new TrothError('setting-invalid', `AXIOMATIC_${name} must not be negative`);
    return value;
  };

  if ((get('TRANSFORM_BACKEND') ?? 'dbt') !== 'dbt') {
    throw unsupported(`The transform backend "${get('TRANSFORM_BACKEND')}"`, 'Use dbt.');
  }

  const location = get('STORAGE_PATH') ?? './data/raw_vault';
  const storageKind = get('STORAGE_KIND') ?? (isRemote(location) ? 's3' : 'local');
  if (storageKind !== 'local' && storageKind !== 's3')
    throw unsupported(`The storage kind "${storageKind}"`, 'Use local or s3.');
  if (storageKind === 's3' && !/^s3:\/\//.test(location)) {
    throw new TrothError('setting-invalid', `The storage path ${location} is not an s3://bucket/prefix`);
  }

  const projectDir = get('DBT_PROJECT_DIR');
  const profilesDir = get('DBT_PROFILES_DIR');
  const megabytes = amount('WAREHOUSE_MEMORY_LIMIT_MB');
  return {
    warehouse: {
      ...locateWarehouse(get, cwd),
      lockTimeoutSeconds: amount('WAREHOUSE_LOCK_TIMEOUT_SECONDS') ?? 60,
      memoryLimit: megabytes ? megabytes * 2 ** 20 : undefined,
    },
    storage: {
      location: isRemote(location) ? location : resolve(cwd, location),
      endpointUrl: get('STORAGE_ENDPOINT_URL'),
      retentionDays: amount('STORAGE_RETENTION_DAYS') ?? 30,
    },
    schemas: {
      bronze: get('SCHEMA_BRONZE') ?? 'bronze',
      silver: get('SCHEMA_SILVER') ?? 'silver',
      gold: get('SCHEMA_GOLD') ?? 'gold',
      analytics: get('SCHEMA_ANALYTICS') ?? 'analytics',
    },
    transformsEnabled: merged.flag('AXIOMATIC_TRANSFORM_ENABLED') ?? false,
    dbt:
      projectDir === undefined
        ? undefined
        : {
            projectDir: resolve(cwd, projectDir),
            profilesDir: profilesDir && resolve(cwd, profilesDir),
            profileName: get('DBT_PROFILE_NAME'),
            target: get('DBT_TARGET'),
            runsTests: merged.flag('AXIOMATIC_DBT_RUN_TESTS') ?? true,
            timeoutSeconds: Math.min(amount('DBT_TIMEOUT_SECONDS') ?? 3600, 604_800),
          },
  };
}

/** Undefined when transforms are off. */
export function dbtToRun({ transformsEnabled, dbt }: PipelineSettings): DbtSettings | undefined {
  if (!transformsEnabled) return undefined;
  if (dbt && existsSync(join(dbt.projectDir, 'dbt_project.yml'))) return dbt;
  const cause = dbt ? `${dbt.projectDir} holds no dbt_project.yml` : 'no dbt project is named';
  throw new TrothError('setting-invalid', `Transforms are on, but ${cause}`, {
    hint: 'Set transform.dbt_project_dir, or pass --skip-transforms.',
  });
}
