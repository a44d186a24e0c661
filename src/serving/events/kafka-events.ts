// Product events on Kafka.

import type { Producer } from '@platformatic/kafka';
import { Settings } from '../../config/settings.ts';
import { kafkaOptions, rootCause } from '../../engines/kafka/topic.ts';
import type { Catalog } from '../../products/catalog/catalog.ts';
import { downstreamOf, linksOf, namesIn } from '../../products/catalog/lineage.ts';
import type { Product } from '../../products/manifest/product.ts';
import { tableVersions } from '../../products/table-versions.ts';
import { loadOptional } from '../../support/package.ts';
import { withLease } from '../sink-lease.ts';
import type { Published, TenantServing } from '../tenant-serving.ts';
import { deliverRuns, type FinishedRun } from './finished-runs.ts';

/** It says what happened, and holds no row. */
interface ProductEvent {
  /** The same when an event is delivered again. */
  event_id: string;
  event_type: 'data.available' | 'quality.check.failed' | 'execution.failed';
  /** The run's id. */
  correlation_id: string | null;
  timestamp: string;
  payload: Record<string, unknown>;
}

const prefix = 'TROTH_KAFKA_';

/** The server's own brokers, apart from any that contracts are tested on. */
function brokerSettings(settings: Settings): Settings {
  const names = settings.names().filter((name) => name.startsWith(prefix));
  const values = names.map((name) => [`DATACONTRACT_KAFKA_${name.slice(prefix.length)}`, settings.get(name)]);
  return new Settings({ DATACONTRACT_KAFKA_HOST: settings.get(`${prefix}BROKERS`) }, Object.fromEntries(values));
}

function failureEvent(catalog: Catalog, run: FinishedRun): ProductEvent {
  const linked = catalog.all.map(({ product }) => linksOf(catalog, product));
  return {
    event_id: run.id,
    event_type: run.status === 'failed' ? 'quality.check.failed' : 'execution.failed',
    correlation_id: run.id,
    timestamp: new Date(run.finished_at ?? run.started_at).toISOString(),
    payload: {
      version: run.version,
      partition: run.partition_key,
      attempt: run.attempt,
      reason: run.reason,
      downstream_affected: namesIn(downstreamOf(linked, `${run.product}@${Number.parseInt(run.version, 10)}`)),
    },
  };
}

/** Events on `{tenant}.{domain}.{product}.events`, each at least once. */
export class KafkaEvents {
  readonly #settings: Settings;
  /** By table, the last version that is known to have been announced. */
  readonly #announced = new Map<string, number>();
  #producer: Promise<Producer<string, string, string, string>> | undefined;

  private constructor(settings: Settings) {
    this.#settings = brokerSettings(settings);
  }

  static from(settings: Settings): KafkaEvents | undefined {
    return settings.get(`${prefix}BROKERS`) === undefined ? undefined : new KafkaEvents(settings);
  }

  async catchUp(serving: TenantServing): Promise<void> {
    const { context } = serving;
    const catalog = await serving.catalog();
    for (const served of catalog.all) {
      context.signal?.throwIfAborted();
      const published = await serving.published([served]);
      if (published) await this.#announceVersions(serving, published);
    }
    await deliverRuns(context, catalog, 'sent_to_kafka', async (run, product) => {
      if (run.status !== 'published') await this.#send(context.tenant, product, [failureEvent(catalog, run)]);
    });
  }

  async close(): Promise<void> {
    await this.#producer?.then((producer) => producer.close(true)).catch(() => {});
  }

  /** Read from the table's log, so that a commit is announced even if its run died, and a rollback too. */
  async #announceVersions({ context }: TenantServing, { product, table, version }: Published): Promise<void> {
    const { location } = table.store;
    if (this.#announced.get(location) === version) return;
    await withLease(context.db, `kafka:${product.name}@${product.major}`, async ({ position, advance }) => {
      const last = Number(position ?? -1);
      let unsent = await tableVersions(table, Math.max(version - last, 1));
      // More was committed meanwhile.
      if ((unsent[0]?.version ?? 0) > version) unsent = await tableVersions(table);
      const events = unsent
        .filter((entry) => entry.version > last && entry.version <= version)
        .map(
          ({ version, committedAt, runId, productVersion, partitions, restored }): ProductEvent => ({
            event_id: `${product.name}@${product.major}:${version}`,
            event_type: 'data.available',
            correlation_id: runId ?? null,
            timestamp: committedAt.toISOString(),
            payload: { version: productVersion, table_version: version, partitions: partitions ?? null, restored },
          }),
        )
        .reverse();
      for (let at = 0; at < events.length; at += 100)
        await this.#send(context.tenant, product, events.slice(at, at + 100));
      await advance(String(Math.max(version, last)));
      this.#announced.set(location, version);
    });
  }

  async #send(tenant: string, { name, manifests }: Product, events: ProductEvent[]): Promise<void> {
    const topic = `${tenant}.${manifests.product.metadata.domain}.${name}.events`;
    const messages = events.map((event) => ({
      topic,
      key: name,
      value: JSON.stringify({ ...event, tenant_id: tenant, payload: { product: name, ...event.payload } }),
    }));
    this.#producer ??= this.#connect();
    const producer = await this.#producer;
    await producer.send({ messages, acks: -1 }).catch((cause) => {
      throw new Error(`Cannot write to the topic ${topic}: ${rootCause(cause)}`, { cause });
    });
  }

  async #connect(): Promise<Producer<string, string, string, string>> {
    const options = kafkaOptions({ options: {}, settings: this.#settings, trusted: true });
    const { Producer, stringSerializers } = await loadOptional(
      '@platformatic/kafka',
      () => import('@platformatic/kafka'),
    );
    return new Producer({ ...options, serializers: stringSerializers, autocreateTopics: true });
  }
}
