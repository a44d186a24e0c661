// Gives a product's connector input to the loader.

import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Settings } from '../../config/settings.ts';
import { expandVariables } from '../../config/variables.ts';
import { type Pulled, type PullOptions, pull } from '../../ingest/pull.ts';
import type { Resource, Source } from '../../ingest/source-config.ts';
import type { Scratch } from '../../support/scratch.ts';
import { type Connection, maskSecrets } from '../connections/connection-types.ts';
import { openConnection } from '../connections/connections.ts';
import type { ProductContext } from '../context.ts';
import { type ConnectorInput, inputKey, tableName } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { cursorFieldOf } from '../validate/rules/connectors.ts';
import { conformArrivals, sourceColumnsOf } from './pull-columns.ts';
import { type InputProgress, type InputSource, keepsRows, type PullRequest, resetHint } from './pull-request.ts';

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
  const found = (connection: Connection, ownFolder?: string): InputSource => {
    const request = [
      String(endpoint ?? endpoint_path ?? '').replace(/^\/+|\/+$/g, ''),
      sorted(query_params),
      sorted(body),
    ];
    const rules = [
      inputKey(input),
      cursorFieldOf(input),
      input.ingestion_strategy === 'cdc',
      config.load_hints?.merge_strategy === 'scd2',
    ];
    const place = ownFolder ? inline : placeOf(connection, config);
    const definition = hashOf([
      keepsRows(input),
      rules,
      request,
      connection.type === 'kafka' && (topic ?? input.id),
      place,
    ]);
    return { connection, config, hash: hashOf(identity), definition, ...(ownFolder && { ownFolder }) };
  };
  if (!inline) return found(await openConnection(context, input.connector_ref ?? ''));
  if (inline.type === 'http') {
    const base_url = policy.sourceSettings.expand(inline.base_url);
    maskSecrets(config.auth);
    return found(await policy.admit({ type: 'http', config: { base_url } }));
  }
  const ownFolder = scratch.newPath('-own');
  const file = join(ownFolder, basename(inline.path));
  mkdirSync(ownFolder);
  writeFileSync(file, product.files.read(inline.path) ?? '');
  return found({ type: 'file', config: { path: file } }, ownFolder);
}

const hashOf = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex');
const sorted = (keys: Keys = {}): unknown => Object.entries(keys).sort(([a], [b]) => (a < b ? -1 : 1));

/** Where files or messages come from. Which files are chosen there does not matter, since each is known by its content. */
function placeOf({ type, config }: Connection, { format }: InputSource['config']): unknown {
  const withoutSlashes = (path = ''): string => path.replace(/^\/+|\/+$/g, '');
  if (type === 'file') return withoutSlashes(config.path);
  if (type === 's3') return [config.endpoint, config.bucket, withoutSlashes(config.prefix)];
  if (type === 'kafka') return [config.brokers].flat().sort();
  return type === 'http' && format !== undefined ? withoutSlashes(config.base_url) : type;
}

/** Names the input's replication slot. */
export function ownerOf(
  { lake }: ProductContext,
  { name, major }: Pick<Product, 'name' | 'major'>,
  input: string,
): string {
  return JSON.stringify([lake, name, major, input]);
}

function resourceOf({ input, source }: PullRequest): Keys {
  const {
    cursor_field: _field,
    primary_key: _key,
    load_hints,
    rate_limit_rps: _rate,
    max_attempts: _attempts,
    ...keys
  } = source.config;
  const [cursor_field, primary_key] = [cursorFieldOf(input), inputKey(input)];
  const { merge_strategy, hard_delete, allow_empty } = load_hints ?? {};
  const isCdc = input.ingestion_strategy === 'cdc';
  const isKeyed = primary_key.length > 0 && (keepsRows(input) || source.connection.type === 'kafka');
  return {
    ...keys,
    name: tableName(input.id),
    columns: input.columns && sourceColumnsOf(input),
    ...(cursor_field && { incremental: { ...keys.incremental, cursor_field } }),
    ...(isCdc && { incremental: { ...keys.incremental, mode: 'cdc' } }),
    load_hints: {
      merge_strategy,
      hard_delete,
      allow_empty,
      ...(isKeyed && { write_disposition: 'merge', primary_key }),
    },
  };
}

/** The state to load on from. An API is asked for everything again when a newly declared column has to be filled. */
function stateOf({ input, source }: PullRequest, progress: InputProgress): InputProgress {
  const hasNewColumn = sourceColumnsOf(input).some((name) => progress.declared?.includes(name) === false);
  return hasNewColumn && source.connection.type === 'http' && inputKey(input).length > 0
    ? { ...progress, cursor: undefined, fingerprints: { origin: progress.fingerprints?.origin } }
    : progress;
}

export async function pullInput(request: PullRequest): Promise<Pulled & { state: InputProgress }> {
  const { context, product, input, kept, scratch, signal, forceReload, whileReading } = request;
  const { connection, config, ownFolder } = request.source;
  const { sourceSettings, confineTo } = context.policy;
  const options: PullOptions = {
    settings: connection.type === 's3' ? s3Settings(connection.config, sourceSettings) : sourceSettings,
    scratch,
    baseFolders: [],
    kept: kept && { tables: kept.tables, state: stateOf(request, kept.progress), movedHint: resetHint(product, input) },
    owner: ownerOf(context, product, input.id),
    conform: (sql, staged, tables) => conformArrivals(request, sql, staged, tables),
    memoryLimit: bytesOf(product.manifests.compute.resources.memory),
    confineTo: ownFolder ?? confineTo,
    forceReload,
    whileReading,
    signal,
  };
  if (connection.type === 'kafka') {
    return (await import('./pull-topic.ts')).pullTopic(
      request,
      connection.config,
      resourceOf(request) as Resource,
      options,
    );
  }
  const { rate_limit_rps, max_attempts } = config;
  const [source, resource] = describeSource(connection, resourceOf(request), {
    ...(rate_limit_rps && { rate_limit_rps }),
    ...(max_attempts && { max_attempts }),
  });
  return pull({ ...source, resources: [resource] } as Source, resource as Resource, options);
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
