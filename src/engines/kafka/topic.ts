// The connection to a Kafka topic.

import type { Admin, BaseOptions, Broker, Consumer, RecordsBatch, SASLOptions } from '@platformatic/kafka';
import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import type { StoreAccess } from '../../storage/data-file.ts';
import { textOption } from '../../storage/text-option.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { loadOptional } from '../../support/package.ts';
import { chooseTls, tlsSettingsFrom } from '../common/tls.ts';
import { completeCodecs } from './codecs.ts';

/** `end` is the first offset after it. */
export interface OffsetRange {
  partition: number;
  start: bigint;
  end: bigint;
}

const mechanisms = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;
const [earliest, latest] = [-2n, -1n];
const [readUncommitted, readCommitted] = [0, 1];
const topicResource = 2 as const;
const fetchBytes = 4 * 2 ** 20;

function parseBrokers(text: string): { host: string; port: number }[] {
  return text.split(',').map((each) => {
    const [, host, port = '9092'] = /^\s*(?:\w+:\/\/)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?\/?\s*$/i.exec(each) ?? [];
    if (!host) throw new TrothError('server-incomplete', `"${each}" is not a Kafka broker's host:port`);
    return { host: host.replace(/[[\]]/g, ''), port: Number(port) };
  });
}

function saslFrom(own: ScopedSettings): SASLOptions | undefined {
  const username = own.get('SASL_USERNAME');
  if (username === undefined) return undefined;
  const mechanism = mechanisms.find((name) => name === (own.get('SASL_MECHANISM') ?? 'PLAIN').toUpperCase());
  if (mechanism) return { mechanism, username, password: own.require('SASL_PASSWORD') };
  throw new TrothError('setting-invalid', `${own.variable('SASL_MECHANISM')} must be one of ${mechanisms.join(', ')}`);
}

/** The client wraps a cause in several layers of "operation failed". */
export function rootCause(error: unknown): string {
  const { errors, cause, apiId } = error as { errors?: unknown[]; cause?: unknown; apiId?: string };
  const inner = errors?.at(-1) ?? cause;
  return inner && !apiId ? rootCause(inner) : [apiId, describeError(error)].filter(Boolean).join(': ');
}

/** Where the brokers are and how to sign in, for any client. */
export function kafkaOptions(access: StoreAccess): BaseOptions & { bootstrapBrokers: Broker[] } {
  const own = new ScopedSettings('KAFKA', access);
  const hosts = own.get('HOST') ?? textOption(access, 'host');
  if (!hosts) throw new TrothError('server-incomplete', 'The Kafka server has no "host"');
  const brokers = parseBrokers(hosts);
  const sasl = saslFrom(own);
  const tls = chooseTls(
    tlsSettingsFrom((setting) => own.get(setting)),
    sasl ? 'require' : 'disable',
  );
  const stranger = own.get('HOST') ? undefined : brokers.find(({ host }) => !own.trustsHost(host));
  if (stranger && (sasl || tls?.options.cert)) throw untrustedHost(stranger.host);

  const timeoutMs = (own.number('TIMEOUT') ?? 30) * 1000;
  return {
    clientId: 'troth',
    bootstrapBrokers: brokers,
    connectTimeout: timeoutMs,
    requestTimeout: timeoutMs,
    retries: 3,
    retryDelay: 250,
    ...(sasl && { sasl }),
    ...(tls && { tls: tls.options, tlsServerName: !brokers.some(({ host }) => /^[\d.]+$|:/.test(host)) }),
  };
}

/** Reads a topic by fetching offsets directly. It joins no group, so it can commit nothing and disturb no consumer. */
export class Topic {
  readonly location: string;
  readonly #name: string;
  readonly #consumer: Consumer;
  readonly #newAdmin: () => Admin;
  readonly #signal: AbortSignal | undefined;

  private constructor(
    name: string,
    location: string,
    consumer: Consumer,
    newAdmin: () => Admin,
    signal: AbortSignal | undefined,
  ) {
    this.location = location;
    this.#name = name;
    this.#consumer = consumer;
    this.#newAdmin = newAdmin;
    this.#signal = signal;
  }

  static async open(name: string, access: StoreAccess): Promise<Topic> {
    const options = kafkaOptions(access);
    const kafka = await loadOptional('@platformatic/kafka', () => import('@platformatic/kafka'));
    await completeCodecs(kafka.compressionsAlgorithms);
    const consumer = new kafka.Consumer({ ...options, groupId: 'troth-never-joined', autocreateTopics: false });
    const brokers = options.bootstrapBrokers;
    return new Topic(
      name,
      `kafka://${brokers[0]?.host}:${brokers[0]?.port}/${name}`,
      consumer,
      () => new kafka.Admin(options),
      access.signal,
    );
  }

  /** What each partition holds now, up to its first transaction that is still open. */
  async ranges(): Promise<OffsetRange[]> {
    const offsets = (timestamp: bigint): Promise<bigint[]> =>
      this.#ask(async () => {
        const listed = await this.#consumer.listOffsets({
          topics: [this.#name],
          timestamp,
          isolationLevel: readCommitted,
        });
        return listed.get(this.#name) ?? [];
      });
    const ends = await offsets(latest);
    const starts = await offsets(earliest);
    return ends.map((end, partition) => ({ partition, start: starts[partition] ?? 0n, end }));
  }

  /** False too where the account may not see the topic's settings. Every value is then checked. */
  async isCompacted(): Promise<boolean> {
    const admin = this.#newAdmin();
    const resources = [
      { resourceType: topicResource, resourceName: this.#name, configurationKeys: ['cleanup.policy'] },
    ];
    const [described] = await admin.describeConfigs({ resources }).catch(() => []);
    await admin.close();
    return !!described?.configs.some(({ name, value }) => name === 'cleanup.policy' && value?.includes('compact'));
  }

  /** The batches from the one that holds `offset` on, aborted ones included. None at the partition's end. */
  fetch(partition: number, offset: bigint): Promise<RecordsBatch[]> {
    const attempt = async (forceUpdate: boolean): Promise<RecordsBatch[]> => {
      const topic = (await this.#consumer.metadata({ topics: [this.#name], forceUpdate })).topics.get(this.#name);
      const position = { partition, fetchOffset: offset, currentLeaderEpoch: -1, lastFetchedEpoch: -1 };
      const { responses } = await this.#consumer.fetch({
        node: topic?.partitions[partition]?.leader ?? -1,
        topics: [{ topicId: topic?.id ?? '', partitions: [{ ...position, partitionMaxBytes: fetchBytes }] }],
        maxBytes: fetchBytes,
        maxWaitTime: 500,
        // The client's own filter lets aborted messages through when their marker is in a later reply.
        isolationLevel: readUncommitted,
      });
      return responses[0]?.partitions[0]?.records ?? [];
    };
    // The partition may have moved to another broker.
    return this.#ask(() => attempt(false).catch(() => attempt(true)));
  }

  async close(): Promise<void> {
    await this.#consumer.close(true);
  }

  async #ask<Result>(request: () => Promise<Result>): Promise<Result> {
    this.#signal?.throwIfAborted();
    try {
      return await request();
    } catch (cause) {
      const reason = rootCause(cause);
      if (/unknown.topic/i.test(reason)) throw new TrothError('data-missing', `There is no topic at ${this.location}`);
      const code = /AUTHENTICATION|AUTHORIZATION|SASL/i.test(reason) ? 'access-denied' : 'kafka-failed';
      throw new TrothError(code, `Cannot read ${this.location}: ${reason}`, { cause });
    }
  }
}
