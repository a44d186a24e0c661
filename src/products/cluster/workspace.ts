// One run's schema and staging folder on a cluster.

import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { ServerSettings } from '../../engines/common/server-settings.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { isRemote, type ObjectStore } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { mapLimited } from '../../support/map-limited.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { SeenColumn } from '../logic/cast.ts';
import type { CodeHost } from '../logic/child-process.ts';
import { describeQuery } from '../logic/sandbox.ts';
import type { Product } from '../manifest/product.ts';
import { secondsOf } from '../manifest/quantities.ts';
import type { Cluster } from './cluster.ts';
import { assertConfined, schemaPrefix } from './confine.ts';
import type { ClusterEngine, Session } from './engine.ts';
import { clusterEngines } from './engines.ts';

const cleanUpMs = 60_000;
/** How long past its run's timeout a workspace is left alone, since clocks differ. */
const graceSeconds = 3600;
const uploadsAtOnce = 4;

/** A schema on the cluster and a staging folder, which hold one run's tables and nothing else. */
export class Workspace {
  readonly engine: ClusterEngine;
  readonly session: Session;
  /** The cluster's catalogs and schemas. */
  readonly #namespaces: string[] = [];
  readonly #cluster: Cluster;
  readonly #host: CodeHost;
  #tables = 0;

  private constructor(cluster: Cluster, session: Session, host: CodeHost) {
    this.engine = clusterEngines[cluster.kind];
    this.session = session;
    this.#cluster = cluster;
    this.#host = host;
  }

  /** Lends `work` a new workspace, and removes it afterwards. */
  static async use<Result>(
    cluster: Cluster,
    product: Product,
    host: CodeHost,
    work: (workspace: Workspace) => Promise<Result>,
  ): Promise<Result> {
    const seconds = Math.ceil(secondsOf(product.manifests.compute.resources.timeout));
    const expiry = Math.ceil(Date.now() / 1000) + seconds + graceSeconds;
    const schema = `${schemaPrefix}${expiry}_${randomBytes(12).toString('hex')}`;
    const settings = runSettings(cluster, host.settings, schema, seconds);
    const server = { name: 'cluster', type: cluster.kind, options: {} };
    const serverSettings = new ServerSettings(cluster.kind.toUpperCase(), server, { settings, fetched: false });
    const connection = await clusterEngines[cluster.kind].connect(serverSettings, schema);
    const ask = async (sql: string): Promise<string[][]> =>
      (await connection.query(sql, { signal: host.signal })).rows.map((row) => row.map((cell) => cell ?? ''));
    const session = { connection, settings: serverSettings, schema, ask };
    const workspace = new Workspace(cluster, session, { ...host, settings });
    try {
      const schemas = (await ask('SHOW SCHEMAS')).flat();
      try {
        // A run that was killed could not remove its own.
        for (const stale of schemas.filter(hasExpired)) await workspace.#remove(stale);
        await workspace.#create();
        workspace.#namespaces.push(...schemas, ...(await workspace.engine.catalogs(session)));
        return await work(workspace);
      } finally {
        await workspace.#remove(schema);
      }
    } finally {
      await connection.close();
    }
  }

  get #folder(): string {
    return `${this.#cluster.staging}/${this.session.schema}`;
  }

  #store(location: string, signal = this.#host.signal): Promise<ObjectStore> {
    return openObjectStore(location, { options: {}, settings: this.#host.settings, trusted: true, signal });
  }

  async #create(): Promise<void> {
    const folder = `${this.#folder}/schema`;
    // Trino wants the folder to exist.
    await (await this.#store(folder)).put('_troth', '');
    await this.engine.createSchema(this.session, folder);
  }

  /** Throws unless requoted SQL reads only `tables`. */
  assertConfined(sql: string, tables: string[]): void {
    assertConfined(sql, this.engine, tables, { namespaces: this.#namespaces, isTrusted: this.#host.runsCode });
  }

  /** Streams the rows of one of DuckDB's queries to the staging folder, where they become a table. */
  async addTable(database: DuckDb, name: string, query: string): Promise<void> {
    const columns = await describeQuery(database, query);
    const local = database.scratch.newPath();
    const folder = `${this.#folder}/table-${this.#tables++}`;
    await database.run(
      `COPY (SELECT ${columns.map(this.engine.fileColumn).join(', ')} FROM (${query}))
       TO ${quoteText(local)} (FORMAT parquet, FILE_SIZE_BYTES '256MB')`,
    );
    const store = await this.#store(folder);
    await mapLimited(readdirSync(local), uploadsAtOnce, (file) => store.putFile(file, join(local, file)));
    await rm(local, { recursive: true, force: true });
    await this.engine.addTable(this.session, name, columns, folder);
  }

  /** Runs a query on the cluster. Its rows come back as Parquet files in the database's scratch folder. */
  async fetch(database: DuckDb, query: string, columns: SeenColumn[]): Promise<string[]> {
    const paths: string[] = [];
    for (const folder of await this.engine.writeResult(this.session, query, columns, `${this.#folder}/result`)) {
      const store = await this.#store(folder);
      const objects = (await store.list()).filter(({ key }) => !/(^|\/)[._]/.test(key));
      if (objects.length === 0)
        throw new TrothError('staging-unshared', `The cluster wrote its result to ${folder}, where Troth sees nothing`);
      for (const found of await store.localPaths(objects, database.scratch)) {
        const kept = isRemote(folder) ? found : database.scratch.newPath('.parquet');
        if (kept !== found) await copyFile(found, kept);
        paths.push(kept);
      }
    }
    return paths;
  }

  source(context: SourceContext): Promise<Source> {
    return this.engine.source(this.session, { ...context, settings: this.#host.settings });
  }

  /** It also runs once the run's own signal has aborted. */
  async #remove(schema: string): Promise<void> {
    const signal = AbortSignal.timeout(cleanUpMs);
    const folder = `${this.#cluster.staging}/${schema}`;
    try {
      await this.session.connection.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`, { signal }).finally(async () => {
        if (!isRemote(folder)) return rm(folder, { recursive: true, force: true });
        const store = await this.#store(folder, signal);
        await mapLimited(await store.list(), uploadsAtOnce, ({ key }) => store.delete(key));
      });
    } catch (error) {
      this.#host.log(`${schema} was not removed from the cluster: ${describeError(error)}`);
    }
  }
}

function hasExpired(schema: string): boolean {
  const [, expiry] = new RegExp(`^${schemaPrefix}(\\d+)_[\\da-f]{24}$`).exec(schema) ?? [];
  return Number(expiry) * 1000 < Date.now();
}

/** What is set for contracts on the same cluster must neither move nor widen a run. */
function runSettings({ kind }: Cluster, settings: Settings, schema: string, seconds: number): Settings {
  const prefix = `DATACONTRACT_${kind.toUpperCase()}_CLUSTER`;
  return settings.with({
    [`${prefix}_SCHEMA`]: schema,
    [`${prefix}_EXTRA_TABLES`]: ',',
    [`${prefix}_STATEMENT_TIMEOUT`]: String(seconds),
  });
}
