// The client that product commands use on a server.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionSummary, NewConnection } from '../../connections/connections.ts';
import type { ProductRequest } from '../../operations/operation.ts';
import type { OperationName, ReportOf, RequestOf } from '../../operations/operations.ts';
import type { PipelineBundle } from '../../pipelines/deploy/bundle.ts';
import type { PipelineSummary } from '../../pipelines/deploy/deployed-pipelines.ts';
import type { DeployedRun } from '../../pipelines/deploy/run-deployed.ts';
import { type Linked, referenceTo } from '../../products/catalog/lineage.ts';
import type { ProductFiles } from '../../products/manifest/product-files.ts';
import type { RunRequest } from '../../products/run/run-product.ts';
import type { ProductRun } from '../../products/run/step.ts';
import type { Rollback, TableVersion } from '../../products/table-versions.ts';
import type { DeployReport } from '../../products/validate/deploy-report.ts';
import { collectPages, largestPage } from '../../registry/paging.ts';
import { ApiConnection, type ConnectionOptions, type Query } from '../../registry/remote/api-connection.ts';
import type { QueuedRun } from '../../scheduler/requests.ts';
import type { ProductSummary } from '../../serving/catalog/shapes.ts';
import { openStates } from '../../store/production-tables.ts';

const timeoutMs = 300_000;
const longestPollMs = 2000;

const productPath = (reference: string): string =>
  `/products/${encodeURIComponent(reference.replace(/^\.\/|\/+$/g, ''))}`;

/** What the product commands do, done by a server. */
export class RemoteProducts {
  readonly #api: ApiConnection;

  constructor(url: string, options: ConnectionOptions) {
    this.#api = new ApiConnection(url, { timeoutMs, ...options });
  }

  createConnection(request: NewConnection): Promise<ConnectionSummary> {
    return this.#create('/connections', request);
  }

  listConnections(): Promise<ConnectionSummary[]> {
    return this.#list('/connections');
  }

  async deleteConnection(name: string): Promise<void> {
    await this.#api.send('DELETE', `/api/v1/connections/${encodeURIComponent(name)}`);
  }

  /** Sends what a deployment keeps, and the fixtures that its validation looks for. */
  async deploy(folders: ProductFiles[]): Promise<DeployReport> {
    const [{ validateSchemas }, { snapshotOf }, { deployReportOf }] = await Promise.all([
      import('../../products/validate/validation.ts'),
      import('../../products/manifest/snapshot.ts'),
      import('../../products/validate/deploy-report.ts'),
    ]);
    const validations = folders.map((files) => validateSchemas(files, 'deploy'));
    const products = validations.flatMap(({ folder, product }) =>
      product ? { folder, files: snapshotOf(product, ['tests/fixtures']) } : [],
    );
    if (products.length < folders.length) return deployReportOf({ validations, deployed: [] });
    return this.#create<DeployReport>('/deployments', { products }).catch((error) => {
      if (error.code === 'deploy-invalid') return error.problem.report;
      throw error;
    });
  }

  /** Queues the run and follows it to its end. If this is interrupted, the run goes on. */
  async run(
    { product, onRun, ...plan }: RunRequest,
    log: (line: string) => void,
    signal?: AbortSignal,
  ): Promise<ProductRun[]> {
    const queued = await this.#create<{ request: string; runs: number }>(`${productPath(product)}/runs`, plan);
    const runs: ProductRun[] = [];
    let [cursor, pause, lastNote] = [undefined as string | undefined, 50, ''];
    while (runs.length < queued.runs) {
      const { items, next } = await this.#api.getPage<QueuedRun>('/api/v1/runs', {
        request: queued.request,
        limit: 1,
        cursor,
      });
      const [{ id, state, attempts, reason, result }] = items as [QueuedRun];
      if (result && !(openStates as readonly string[]).includes(state)) {
        // The staged rows are on the server.
        const run = { ...result, ...(result.rejectedRows && { rejectedRows: this.#api.url }) };
        runs.push(run);
        onRun?.(run);
        [cursor, pause] = [next, 50];
        continue;
      }
      const note = attempts > 0 ? `Run ${id}: attempt ${attempts} failed, and another follows: ${reason}` : '';
      if (note && note !== lastNote) log(note);
      lastNote = note;
      await sleep(pause, undefined, { signal });
      pause = Math.min(pause * 1.25, longestPollMs);
    }
    return runs;
  }

  deployPipeline(bundle: PipelineBundle): Promise<PipelineSummary> {
    return this.#create('/pipelines', bundle);
  }

  async undeployPipeline(name: string): Promise<void> {
    await this.#api.send('DELETE', `/api/v1/pipelines/${encodeURIComponent(name)}`);
  }

  /** Queues the run and follows it to its end. If this is interrupted, the run goes on. */
  async runPipeline(name: string, forceReload?: boolean, signal?: AbortSignal): Promise<DeployedRun> {
    const { id } = await this.#create<{ id: number }>(`/pipelines/${encodeURIComponent(name)}/runs`, { forceReload });
    for (let pause = 50; ; pause = Math.min(pause * 1.25, longestPollMs)) {
      const { state, reason, result } = await this.getRun(id);
      if (!(openStates as readonly string[]).includes(state))
        return { status: 'error', reason, ...(result as object) } as DeployedRun;
      await sleep(pause, undefined, { signal });
    }
  }

  /** The majors in service, with those that each reads. */
  async lineage(): Promise<Linked[]> {
    const products = await this.#list<ProductSummary>('/products', { majors: 'all' });
    return products.map((product) => ({ name: referenceTo(product), upstream: product.upstream_refs }));
  }

  listRuns({
    deadLetters,
    product,
    limit,
  }: {
    deadLetters?: boolean | undefined;
    product?: string | undefined;
    limit: number;
  }): Promise<QueuedRun[]> {
    return this.#list(deadLetters ? '/dead-letters' : '/runs', { product }, limit);
  }

  async getRun(id: number): Promise<QueuedRun> {
    return (await this.#api.send<QueuedRun>('GET', `/api/v1/runs/${id}`)).body;
  }

  cancel(id: number): Promise<QueuedRun> {
    return this.#create(`/runs/${id}/cancel`, {});
  }

  replay(id: number, refetch = false): Promise<QueuedRun> {
    return this.#create(`/dead-letters/${id}/replay${refetch ? '?refetch=true' : ''}`, {});
  }

  async dismiss(id: number): Promise<void> {
    await this.#api.send('DELETE', `/api/v1/dead-letters/${id}`);
  }

  /** Saves the answer as a file of that format. */
  query(
    request: { sql: string; as_of?: string | undefined; rejected?: boolean | undefined; format: string },
    path: string,
  ): Promise<Headers> {
    return this.#api.download('/api/v1/query', request, path);
  }

  async listVersions(product: string): Promise<TableVersion[]> {
    const versions = await this.#list<TableVersion>(`${productPath(product)}/table-versions`);
    return versions.map((version) => ({ ...version, committedAt: new Date(version.committedAt) }));
  }

  rollBack(product: string, to: string | undefined): Promise<Rollback> {
    return this.#create(`${productPath(product)}/rollback`, { to });
  }

  perform<Name extends OperationName>(name: Name, request: RequestOf<Name>): Promise<ReportOf<Name>> {
    const { product, pipeline, ...body } = request as Partial<ProductRequest> & { pipeline?: string };
    if (pipeline !== undefined)
      return this.#create(`/pipelines/${encodeURIComponent(pipeline)}/${name.replace('pipeline-', '')}`, body);
    return this.#create(`${product === undefined ? '' : productPath(product)}/${name}`, body);
  }

  /** The key makes a retry safe. */
  async #create<Reply>(path: string, body: unknown): Promise<Reply> {
    return (await this.#api.send<Reply>('POST', `/api/v1${path}`, body, { 'idempotency-key': randomUUID() })).body;
  }

  #list<Item>(path: string, query: Query = {}, most = Number.POSITIVE_INFINITY): Promise<Item[]> {
    const limit = Math.min(most, largestPage);
    return collectPages((cursor) => this.#api.getPage<Item>(`/api/v1${path}`, { ...query, limit, cursor }), most);
  }
}
