// Product runs as OpenLineage events.

import type { Settings } from '../../config/settings.ts';
import { send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import type { Catalog } from '../../products/catalog/catalog.ts';
import type { ProductContext } from '../../products/context.ts';
import { majorOf } from '../../products/deployments.ts';
import { columnsOf, type Product } from '../../products/manifest/product.ts';
import { type InputRead, productLocation } from '../../products/product-table.ts';
import { TrothError } from '../../support/errors.ts';
import { trothVersion } from '../../support/package.ts';
import type { TenantServing } from '../tenant-serving.ts';
import { deliverRuns, type FinishedRun } from './finished-runs.ts';

const spec = 'https://openlineage.io/spec';
const producer = `pkg:npm/troth@${trothVersion}`;

const facet = (version: string, name: string, fields: object): object => ({
  _producer: producer,
  _schemaURL: `${spec}/facets/${version}/${name}.json#/$defs/${name}`,
  ...fields,
});

/** Named by its place in the lake, as Spark and Trino name it, so that their lineage joins up with ours. */
function tableDataset(context: ProductContext, product: Product, tableVersion: number | null | undefined): object {
  const location = `${productLocation(context, product)}/v${product.major}`;
  const [, namespace = 'file', name = location] = /^(\w+:\/\/[^/]+)\/(.*)$/.exec(location) ?? [];
  const fields = columnsOf(product).map(({ name, type, description }) => ({ name, type, description }));
  const version = typeof tableVersion === 'number' && { datasetVersion: String(tableVersion) };
  return {
    namespace,
    name,
    facets: {
      schema: facet('1-1-1', 'SchemaDatasetFacet', { fields }),
      ...(version && { version: facet('1-0-1', 'DatasetVersionDatasetFacet', version) }),
    },
  };
}

/** A run's START event and the one that ends it. */
function eventsOf(context: ProductContext, catalog: Catalog, run: FinishedRun, product: Product): object[] {
  const namespace = `troth://${context.tenant}`;
  const inputs = (JSON.parse(run.inputs) as InputRead[]).map(({ id, productVersion, tableVersion, connection }) => {
    const [upstream] = productVersion ? catalog.matching(`${id}@${majorOf(productVersion)}`) : [];
    return upstream
      ? tableDataset(context, upstream.product, tableVersion)
      : { namespace, name: `${connection ?? product.name}/${id}` };
  });
  const common = {
    producer,
    schemaURL: `${spec}/2-0-2/OpenLineage.json#/$defs/RunEvent`,
    job: { namespace, name: `${product.manifests.product.metadata.domain}.${product.name}.v${product.major}` },
    run: { runId: run.id },
    inputs,
  };
  const statistics = {
    outputStatistics: facet('1-0-2', 'OutputStatisticsOutputDatasetFacet', { rowCount: run.row_count ?? undefined }),
  };
  const errorMessage = facet('1-0-1', 'ErrorMessageRunFacet', {
    message: run.reason ?? run.status,
    programmingLanguage: product.runtime,
  });
  const ending =
    run.status === 'published'
      ? {
          eventType: 'COMPLETE',
          outputs: [{ ...tableDataset(context, product, run.table_version), outputFacets: statistics }],
        }
      : { eventType: 'FAIL', run: { runId: run.id, facets: { errorMessage } } };
  return [
    { ...common, eventType: 'START', eventTime: new Date(run.started_at).toISOString() },
    { ...common, ...ending, eventTime: new Date(run.finished_at ?? run.started_at).toISOString() },
  ];
}

/** Posts each finished run to `TROTH_OPENLINEAGE_URL`. */
export class OpenLineage {
  readonly #url: URL;
  readonly #key: string | undefined;

  private constructor(url: URL, key: string | undefined) {
    this.#url = url;
    this.#key = key;
  }

  static from(settings: Settings): OpenLineage | undefined {
    const written = settings.get('TROTH_OPENLINEAGE_URL');
    if (written === undefined) return undefined;
    const url = /^https?:\/\/[^@/]+(\/|$)/.test(written) && URL.canParse(written) ? new URL(written) : undefined;
    if (!url) throw new TrothError('setting-invalid', 'TROTH_OPENLINEAGE_URL must be an http(s) URL with no password');
    if (url.pathname === '/') url.pathname = '/api/v1/lineage';
    return new OpenLineage(url, settings.get('TROTH_OPENLINEAGE_API_KEY'));
  }

  async catchUp(serving: TenantServing): Promise<void> {
    const [{ context }, catalog] = [serving, await serving.catalog()];
    await deliverRuns(context, catalog, 'sent_to_lineage', async (run, product) => {
      for (const event of eventsOf(context, catalog, run, product)) await this.#post(context, event);
    });
  }

  #post({ signal, log }: ProductContext, event: object): Promise<void> {
    const { origin } = this.#url;
    const headers = { 'content-type': 'application/json', ...(this.#key && { authorization: `Bearer ${this.#key}` }) };
    const post = (): Promise<Response> =>
      send(this.#url, {
        method: 'POST',
        headers,
        body: JSON.stringify(event),
        signal: AbortSignal.timeout(5000),
      });
    const read = async ({ ok, status }: Response): Promise<void> => {
      // Sending it again would only hold up every later event.
      if ([400, 413, 422].includes(status)) log(`${origin} refused a lineage event with ${status}, and it was dropped`);
      else if (!ok) throw new TrothError('lineage-failed', `${origin} answered ${status} to a lineage event`);
    };
    return withRetries(origin, post, read, { attempts: 2, longestWaitMs: 5000, signal });
  }
}
