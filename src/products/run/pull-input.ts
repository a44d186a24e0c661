import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Settings } from '../../config/settings.ts';
import { expandVariables } from '../../config/variables.ts';
import { type Pulled, pull } from '../../ingest/pull.ts';
import type { Resource, Source } from '../../ingest/source-config.ts';
import type { Scratch } from '../../support/scratch.ts';
import { type Connection, maskSecrets } from '../connections/connection-types.ts';
import { openConnection } from '../connections/connections.ts';
import type { ProductContext } from '../context.ts';
import { type ConnectorInput, inputKey, tableName } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { cursorFieldOf } from '../validate/rules/connectors.ts';
import { type InputSource, keepsRows, type PullRequest } from './pull-request.ts';

export async function sourceOf(
  context: ProductContext,
  product: Product,
  input: ConnectorInput,
  scratch: Scratch,
): Promise<InputSource> {
  const { policy } = context;
  const inline = input.connection;
  const config = expandVariables(input.ingestion_config, policy.sourceSettings);
  const { endpoint, endpoint_path, query_params, body, path, table, schema, topic } = input.ingestion_config;
  const what = [
    endpoint ?? endpoint_path,
    query_params,
    body,
    path,
    table,
    schema,
    topic,
    cursorFieldOf(input),
    inputKey(input),
  ];
  const identity = [input.connector_ref ?? inline, input.ingestion_strategy, what];
  const hash = createHash('sha256').update(JSON.stringify(identity)).digest('hex');
  if (!inline) return { connection: await openConnection(context, input.connector_ref ?? ''), config, hash };
  if (inline.type === 'http') {
    const base_url = policy.sourceSettings.expand(inline.base_url);
    maskSecrets(config.auth);
    return { connection: await policy.admit({ type: 'http', config: { base_url } }), config, hash };
  }
  const ownFolder = scratch.newPath('-own');
  const file = join(ownFolder, basename(inline.path));
  mkdirSync(ownFolder);
  writeFileSync(file, product.files.read(inline.path) ?? '');
  return { connection: { type: 'file', config: { path: file } }, config, hash, ownFolder };
}

export async function pullInput(request: PullRequest): Promise<Pulled> {
  const { context, product, input, cursor, scratch, signal } = request;
  const { connection, config, ownFolder } = request.source;
  const { sourceSettings, confineTo } = context.policy;
  if (connection.type === 'kafka') return (await import('./pull-topic.ts')).pullTopic(request, connection.config);

  const { cursor_field: _field, primary_key: _key, load_hints: _hints, rate_limit_rps, max_attempts, ...keys } = config;
  const [cursor_field, primary_key] = [cursorFieldOf(input), inputKey(input)];
  const common = {
    ...keys,
    name: tableName(input.id),
    ...(cursor_field && { incremental: { ...keys.incremental, cursor_field } }),
    ...(primary_key.length > 0 && keepsRows(input) && { load_hints: { write_disposition: 'merge', primary_key } }),
  };
  const [source, resource] = describeSource(connection, common, {
    ...(rate_limit_rps && { rate_limit_rps }),
    ...(max_attempts && { max_attempts }),
  });
  return pull({ ...source, resources: [resource] } as Source, resource as Resource, {
    settings: connection.type === 's3' ? s3Settings(connection.config, sourceSettings) : sourceSettings,
    scratch,
    baseFolders: [],
    cursor,
    // With no cursor field, what is new in a folder is its new files.
    newFilesOnly: input.ingestion_strategy === 'incremental' && cursor_field === undefined,
    memoryLimit: bytesOf(product.manifests.compute.resources.memory),
    confineTo: ownFolder ?? confineTo,
    signal,
  });
}

type Keys = Record<string, unknown>;

function describeSource(
  connection: Exclude<Connection, { type: 'kafka' }>,
  resource: Keys,
  pacing: Keys,
): [Keys, Keys] {
  const under = (root: string): string => [root.replace(/(.)\/+$/, '$1'), resource.path ?? []].flat().join('/');
  switch (connection.type) {
    case 'file':
      return [{ kind: 'file' }, { ...connection.config, ...resource, path: under(connection.config.path) }];
    case 's3': {
      const { bucket, prefix = '', endpoint } = connection.config;
      const path = under(`s3://${bucket}/${prefix.replace(/^\/+/, '')}`);
      return [
        { kind: 's3', endpoint_url: endpoint },
        { ...connection.config, ...resource, path },
      ];
    }
    case 'http': {
      const { auth_type: _, token, ...source } = connection.config;
      const reach = { ...(token && { auth: { type: 'bearer', token } }), ...source, ...pacing };
      if (resource.format === undefined) return [{ kind: 'rest_api', ...reach }, resource];
      const endpoint = resource.endpoint ?? resource.endpoint_path;
      const url = endpoint
        ? `${source.base_url.replace(/\/+$/, '')}/${String(endpoint).replace(/^\/+/, '')}`
        : source.base_url;
      return [
        { kind: 'http_file', ...reach },
        { ...resource, url },
      ];
    }
    default:
      return [{ kind: connection.type, ...connection.config }, resource];
  }
}

/** A connection that has keys of its own takes nothing from the settings. */
function s3Settings(config: Extract<Connection, { type: 's3' }>['config'], settings: Settings): Settings {
  return (config.access_key_id ? new Settings() : settings).with({
    DATACONTRACT_S3_ENDPOINT_URL: config.endpoint,
    DATACONTRACT_S3_REGION: config.region,
    DATACONTRACT_S3_ACCESS_KEY_ID: config.access_key_id,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: config.secret_access_key,
    DATACONTRACT_S3_SESSION_TOKEN: config.session_token,
  });
}
