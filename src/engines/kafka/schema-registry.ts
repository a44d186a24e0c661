// Looks up Avro schemas in a schema registry.

import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { type AvroSchema, compileRecordSchema, type RecordDecoder } from '../../formats/avro/schema.ts';
import { basicAuthorization } from '../../http/basic-login.ts';
import { send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { parseHttpUrl, urlBelow } from '../../http/urls.ts';
import type { StoreAccess } from '../../storage/data-file.ts';
import { textOption } from '../../storage/text-option.ts';
import { TrothError } from '../../support/errors.ts';

interface RegisteredSchema {
  schema: string;
  schemaType?: string;
  references?: { subject: string; version: number }[];
}

const mostReferences = 1000;

/** Looks up a writer's schema by id in a Confluent-compatible registry. Undefined when none is configured. */
export function schemaRegistry(access: StoreAccess): ((id: number) => Promise<RecordDecoder>) | undefined {
  const own = new ScopedSettings('KAFKA', access);
  const chosen = own.get('SCHEMA_REGISTRY_URL');
  const address = chosen ?? textOption(access, 'schemaRegistryUrl');
  if (address === undefined) return undefined;
  const base = parseHttpUrl(address, 'The schema registry');
  const username = own.get('SCHEMA_REGISTRY_USERNAME');
  if (username && !chosen && !own.trustsHost(base.hostname)) throw untrustedHost(base.hostname);
  const login = username && basicAuthorization(username, own.require('SCHEMA_REGISTRY_PASSWORD'));
  const headers: Record<string, string> = login ? { authorization: login } : {};

  const get = (path: string): Promise<RegisteredSchema> => {
    const url = urlBelow(base.href, path);
    const read = async (reply: Response): Promise<RegisteredSchema> => {
      const text = await reply.text();
      if (reply.ok) return JSON.parse(text);
      throw new TrothError('schema-registry-failed', `The schema registry answered HTTP ${reply.status} for ${url}`);
    };
    return withRetries(url.href, () => send(url, { headers, signal: access.signal }), read, { signal: access.signal });
  };
  const referencesOf = async ({ references = [] }: RegisteredSchema, seen: Set<string>): Promise<AvroSchema[]> => {
    const schemas: AvroSchema[] = [];
    for (const { subject, version } of references) {
      const path = `subjects/${subject}/versions/${version}`;
      if (seen.has(path)) continue;
      if (seen.add(path).size > mostReferences)
        throw new Error(`its schema has more than ${mostReferences} references`);
      const referenced = await get(path);
      schemas.push(...(await referencesOf(referenced, seen)), JSON.parse(referenced.schema));
    }
    return schemas;
  };
  return async (id) => {
    const registered = await get(`schemas/ids/${id}`);
    if ((registered.schemaType ?? 'AVRO') !== 'AVRO') throw new Error(`its schema ${id} is ${registered.schemaType}`);
    return compileRecordSchema(JSON.parse(registered.schema), await referencesOf(registered, new Set()));
  };
}
