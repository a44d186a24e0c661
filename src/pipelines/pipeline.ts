// The SDK's pipeline.

import { dirname, resolve } from 'node:path';
import { loadSettings } from '../config/load-settings.ts';
import type { Settings, SettingValues } from '../config/settings.ts';
import type { send } from '../http/client.ts';
import type { DatabaseSource, FileSource, HttpFileSource, RestApiSource, Source } from '../ingest/source-config.ts';
import { buildSource, type PipelineConfig, readPipelineFile } from './pipeline-file.ts';
import type { PipelineReport } from './pipeline-report.ts';
import { asVariables, type PipelineSettings, resolveSettings } from './pipeline-settings.ts';
import type { PipelineRunOptions } from './run-pipeline.ts';
import { type ConnectedPipeline, connectSource, connectWarehouse, localConnections } from './stored-connections.ts';

/** The sections of `pipeline.yml`, which here win over the environment as flags do. */
export interface PipelineOptions extends PipelineConfig {
  /** Where relative paths start and `.env` is looked for. */
  cwd?: string | undefined;
  /** In place of `process.env`. */
  env?: SettingValues | undefined;
  /** Sends every request of `rest_api` and `http_file` sources. */
  fetch?: typeof send | undefined;
  /** Local source files outside this folder are refused. */
  confineTo?: string | undefined;
}

/**
 * Extracts, checks, loads and transforms, as `troth run --config` does.
 *
 * @example
 * const source = fileSource({ resources: [{ name: 'orders', path: 'exports/*.csv' }] });
 * const report = await new Pipeline({ warehouse: { path: 'shop.duckdb' } }).run(source);
 */
export class Pipeline {
  readonly settings: PipelineSettings;
  readonly #environment: Settings;
  readonly #options: PipelineOptions;
  readonly #baseFolders: string[];

  /** `file` is for `Pipeline.fromFile`. */
  constructor(options: PipelineOptions = {}, file?: { config: PipelineConfig; folder: string }) {
    const cwd = resolve(options.cwd ?? '.');
    const fromFile = file ? asVariables(file.config, file.folder) : {};
    this.#options = options;
    this.#baseFolders = [...new Set([cwd, file?.folder ?? cwd])];
    this.#environment = loadSettings({ cwd, env: options.env });
    this.settings = resolveSettings(asVariables(options, cwd), this.#environment, fromFile, cwd);
  }

  /** Reads a `pipeline.yml`. `warnings` names the keys that were ignored. */
  static fromFile(
    path: string,
    options: PipelineOptions = {},
  ): { pipeline: Pipeline; source: Source; warnings: string[] } {
    const file = options.cwd === undefined ? path : resolve(options.cwd, path);
    const { source, config, warnings } = readPipelineFile(file, loadSettings({ cwd: options.cwd, env: options.env }));
    return { pipeline: new Pipeline(options, { config, folder: dirname(resolve(file)) }), source, warnings };
  }

  /** Throws a `PipelineError`, which has the report, when the data or dbt breaks a promise. */
  async run(source: Source, options: PipelineRunOptions = {}): Promise<PipelineReport> {
    const { runPipeline } = await import('./run-pipeline.ts');
    const connected = await this.connect(source);
    return runPipeline(connected.source, connected.pipeline, { ...options, ...connected.reach });
  }

  /** The source and settings with their stored connections filled in. */
  async connect(written: Source): Promise<ConnectedPipeline> {
    const { fetch, confineTo } = this.#options;
    const open = localConnections(this.#environment);
    const { source, settings } = await connectSource(buildSource(written), this.#environment, open);
    const reach = { settings, baseFolders: this.#baseFolders, fetch, confineTo };
    return { source, reach, pipeline: await this.connectedSettings() };
  }

  /** `settings`, with the address of a warehouse that names a stored connection. */
  connectedSettings(): Promise<PipelineSettings> {
    return connectWarehouse(this.settings, this.#environment, localConnections(this.#environment));
  }
}

type Definition<Kind extends Source> = Omit<Kind, 'kind'>;

/** A source of REST API endpoints, with paging and sign-in. */
export const restApiSource = (source: Definition<RestApiSource>): RestApiSource =>
  buildSource({ ...source, kind: 'rest_api' });
/** A source of files that are downloaded from URLs. */
export const httpFileSource = (source: Definition<HttpFileSource>): HttpFileSource =>
  buildSource({ ...source, kind: 'http_file' });
/** A source of local or remote files. */
export const fileSource = (source: Definition<FileSource>): FileSource => buildSource({ ...source, kind: 'file' });
/** A source of PostgreSQL tables. */
export const postgresSource = (source: Definition<DatabaseSource>): DatabaseSource =>
  buildSource({ ...source, kind: 'postgres' });
/** A source of MySQL or MariaDB tables. */
export const mysqlSource = (source: Definition<DatabaseSource>): DatabaseSource =>
  buildSource({ ...source, kind: 'mysql' });
