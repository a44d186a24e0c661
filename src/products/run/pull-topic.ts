import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Settings } from '../../config/settings.ts';
import { readTopic } from '../../engines/kafka/read-topic.ts';
import { type Pulled, pull } from '../../ingest/pull.ts';
import type { FileSource } from '../../ingest/source-config.ts';
import type { Connection } from '../connections/connection-types.ts';
import { inputKey } from '../manifest/inputs-schema.ts';
import { keepsRows, type PullRequest } from './pull-request.ts';

/** A topic's messages as records. Under `incremental` the cursor is the offsets that were reached. */
export async function pullTopic(
  { context, input, source, cursor, scratch, signal }: PullRequest,
  config: Extract<Connection, { type: 'kafka' }>['config'],
): Promise<Pulled> {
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
  const startOffsets = JSON.parse(cursor ?? '{}');
  const read = await readTopic({ topic, format, startOffsets, options: {}, settings, trusted: true, scratch, signal });
  const reached = keepsRows(input) ? JSON.stringify(read.nextOffsets) : undefined;
  if (read.files.length === 0) return { files: undefined, children: {}, cursor: reached };

  const path = scratch.newPath('-topic');
  mkdirSync(path);
  for (const [index, file] of read.files.entries()) {
    linkSync(
      file.path,
      join(path, `${String(index).padStart(6, '0')}.${read.format === 'json' ? 'ndjson' : 'parquet'}`),
    );
  }
  const primary_key = inputKey(input);
  const resource: FileSource['resources'][number] = {
    name: topic,
    path,
    ...(primary_key.length > 0 && { load_hints: { write_disposition: 'merge', primary_key } }),
  };
  return {
    ...(await pull({ kind: 'file', resources: [resource] }, resource, { settings, scratch, baseFolders: [], signal })),
    cursor: reached,
  };
}
