// Writes a topic's messages as JSON or Parquet files.

import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import { ByteReader } from '../../formats/avro/byte-reader.ts';
import { RecordSpool } from '../../formats/avro/record-spool.ts';
import { type AvroSchema, compileRecordSchema, type RecordDecoder } from '../../formats/avro/schema.ts';
import type { DataFile, StoreAccess } from '../../storage/data-file.ts';
import { ScratchWriter, type Workspace } from '../../storage/scratch-writer.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { schemaRegistry } from './schema-registry.ts';

/** Turns message values into files. `source` names the partition that a message came from. */
export interface Sink {
  /** Returns a promise only when it must wait for a schema. */
  add(source: string, value: Buffer): Promise<void> | undefined;
  finish(): Promise<DataFile[]>;
}

// A registry's serializers put a zero byte and the schema's id before the value.
const frameLength = 5;
const isFramed = (value: Buffer): boolean => value[0] === 0 && value.length >= frameLength;

function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text) !== null && text.startsWith('{');
  } catch {
    return false;
  }
}

/** One line per message, in its own spelling, so that no number is rounded. */
export function jsonSink(workspace: Workspace): Sink {
  const writers = new Map<string, ScratchWriter>();
  const decoder = new TextDecoder('utf-8', { fatal: true });
  return {
    add(source, value) {
      const text = decoder.decode(isFramed(value) ? value.subarray(frameLength) : value).trim();
      // The parser's own message would quote the data.
      if (!isJsonObject(text)) throw new Error('it is not a JSON object');
      if (!writers.has(source)) writers.set(source, new ScratchWriter(workspace, source, '.ndjson'));
      writers.get(source)?.writeLine(text.replace(/[\r\n]/g, ' '));
    },
    finish: async () => [...writers].map(([name, writer]) => ({ name, ...writer.finish(), partition: {} })),
  };
}

function declaredSchema({ options: { avroSchema } }: StoreAccess): RecordDecoder | undefined {
  if (avroSchema === undefined) return undefined;
  try {
    return compileRecordSchema(typeof avroSchema === 'string' ? JSON.parse(avroSchema) : (avroSchema as AvroSchema));
  } catch (cause) {
    throw new TrothError('server-incomplete', `The server's avroSchema cannot be used: ${describeError(cause)}`, {
      cause,
    });
  }
}

/** One Parquet file per partition and writer's schema. */
export function avroSink(request: StoreAccess & Workspace): Sink {
  const declared = declaredSchema(request);
  const lookUp = declared ? undefined : schemaRegistry(request);
  if (!declared && !lookUp) {
    throw new TrothError('server-incomplete', 'Avro messages cannot be read without their schema', {
      hint: 'Set DATACONTRACT_KAFKA_SCHEMA_REGISTRY_URL, or avroSchema on the server for messages with no schema id.',
    });
  }
  const decoders = new Map<number, RecordDecoder>();
  const spools = new Map<string, RecordSpool>();
  const decode = (name: string, decoder: RecordDecoder, bytes: Buffer): undefined => {
    const reader = new ByteReader(bytes);
    if (!spools.has(name)) spools.set(name, new RecordSpool(decoder, request, name));
    spools.get(name)?.add(reader);
    if (!reader.isAtEnd) throw new Error('it is longer than its schema describes');
  };
  const add: Sink['add'] = (source, value) => {
    if (declared) return decode(source, declared, value);
    if (!isFramed(value)) throw new Error('it does not start with a schema id');
    const id = value.readUInt32BE(1);
    const decoder = decoders.get(id);
    if (decoder) return decode(`${source} (schema ${id})`, decoder, value.subarray(frameLength));
    return lookUp?.(id).then((found) => {
      decoders.set(id, found);
      return add(source, value);
    });
  };
  const finish = (): Promise<DataFile[]> =>
    withDuckDb(async (database) => {
      const files: DataFile[] = [];
      for (const [name, spool] of spools) files.push({ name, ...(await spool.toParquet(database)), partition: {} });
      return files;
    }, request.signal);
  return { add, finish };
}
