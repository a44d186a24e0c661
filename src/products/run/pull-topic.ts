// Reads a Kafka topic for a product's input.

import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Settings } from '../../config/settings.ts';
import type { Connection } from '../../connections/connection-types.ts';
import { readTopic } from '../../engines/kafka/read-topic.ts';
import { readFiles } from '../../ingest/extract/files.ts';
import { type Pulled, type PullOptions, pull } from '../../ingest/pull.ts';
import type { FileSource, Resource } from '../../ingest/source-config.ts';
import type { InputProgress, PullRequest } from './pull-request.ts';

/** A topic's messages as records. Under `incremental` the progress is the offsets that were reached. */
export async function pullTopic(
  { context, input, source, kept, forceReload, scratch }: PullRequest,
  config: Extract<Connection, { type: 'kafka' }>['config'],
  { name, load_hints, incremental }: Resource,
  options: PullOptions,
): Promise<Pulled & { state: InputProgress }> {
  const settings = new Settings({
    DATACONTRACT_KAFKA_HOST: [config.brokers].flat().join(','),
    DATACONTRACT_KAFKA_SASL_MECHANISM: config.sasl_mechanism,
    DATACONTRACT_KAFKA_SASL_USERNAME: config.username,
    DATACONTRACT_KAFKA_SASL_PASSWORD: config.password,
    DATACONTRACT_KAFKA_SSLMODE:
      config.security_protocol && (config.security_protocol.endsWith('SSL') ? 'require' : 'disable'),
  });
  const { topic = input.id, format } = source.config;
  context.policy.admitTopic?.(topic);
  const resource = { name, path: scratch.newPath('-topic'), load_hints, ...(incremental && { incremental }) };
  const files: FileSource = { kind: 'file', resources: [resource] };
  let offsets = (forceReload ? undefined : kept?.progress.offsets) ?? {};
  const read: PullOptions['read'] = async (request) => {
    const { signal } = request;
    const found = await readTopic({
      topic,
      format,
      startOffsets: offsets,
      options: {},
      settings,
      trusted: true,
      scratch,
      signal,
    });
    offsets = found.nextOffsets;
    if (found.files.length === 0) return { kind: 'unchanged' };
    mkdirSync(resource.path);
    for (const [index, file] of found.files.entries()) {
      const extension = found.format === 'json' ? 'ndjson' : 'parquet';
      linkSync(file.path, join(resource.path, `${String(index).padStart(6, '0')}.${extension}`));
    }
    // The offsets say what is new, so equal messages are never taken for a file that was loaded before.
    return {
      ...(await readFiles(files, resource, { ...request, known: undefined, confineTo: undefined })),
      areNew: true,
    };
  };
  const pulled = await pull(files, resource, { ...options, read });
  return { ...pulled, state: { ...pulled.state, offsets } };
}
