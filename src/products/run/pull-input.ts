// Gives a product's connector input to the loader.

import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expandVariables } from '../../config/variables.ts';
import { maskSecrets } from '../../connections/connection-types.ts';
import { openConnection } from '../../connections/connections.ts';
import { type Keys, settingsFor, sourceFrom } from '../../ingest/connection-source.ts';
import { type Pulled, type PullOptions, pull } from '../../ingest/pull.ts';
import type { Resource } from '../../ingest/source-config.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { type ConnectorInput, inputKey, tableName } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { cursorFieldOf, inputContract } from '../validate/rules/connectors.ts';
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
  const found = (connection: InputSource['connection'], ownFolder?: string): InputSource => {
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
  if (inline.type === 'pipeline') return found({ type: 'pipeline', config: { name: inline.name } });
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
function placeOf({ type, config }: InputSource['connection'], { format, table }: InputSource['config']): unknown {
  const withoutSlashes = (path = ''): string => path.replace(/^\/+|\/+$/g, '');
  if (type === 'file') return withoutSlashes(config.path);
  if (type === 's3') return [config.endpoint, config.bucket, withoutSlashes(config.prefix)];
  if (type === 'pipeline') return [config.name, table];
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

async function gateOf(request: PullRequest): Promise<PullOptions['gate']> {
  const { context, product, input, scratch, signal, onVerdict } = request;
  const contract = inputContract(product, input);
  if (!contract) return undefined;
  const [{ openGate }, { checkHistory }] = await Promise.all([
    import('../../ingest/gate/check-load.ts'),
    import('../../registry/measures.ts'),
  ]);
  const deployment = {
    contracts: new Map([[String(request.source.config.contract), contract]]),
    history: (key: string) => checkHistory(context.db, product.name, key),
  };
  const gate = await openGate(resourceOf(request) as Resource, {
    settings: context.policy.sourceSettings,
    baseFolders: [],
    scratch,
    signal,
    deployment,
  });
  return (load) => gate(load, onVerdict);
}

export async function pullInput(request: PullRequest): Promise<Pulled & { state: InputProgress }> {
  const { context, product, input, kept, scratch, signal, forceReload, whileReading } = request;
  const { connection, config, ownFolder } = request.source;
  const { sourceSettings, confineTo } = context.policy;
  const options: PullOptions = {
    settings: connection.type === 'pipeline' ? sourceSettings : settingsFor(connection, sourceSettings),
    scratch,
    baseFolders: [],
    kept: kept && { tables: kept.tables, state: stateOf(request, kept.progress), movedHint: resetHint(product, input) },
    owner: ownerOf(context, product, input.id),
    conform: (sql, staged, tables) => conformArrivals(request, sql, staged, tables),
    gate: await gateOf(request),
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
  if (connection.type === 'pipeline')
    return pullPipelineTable(request, connection.config.name, resourceOf(request) as Resource, options);
  const { rate_limit_rps, max_attempts, format } = config;
  const source = sourceFrom(connection, [resourceOf(request)], {
    ...(connection.type === 'http' && format !== undefined && { kind: 'http_file' }),
    ...(rate_limit_rps && { rate_limit_rps }),
    ...(max_attempts && { max_attempts }),
  });
  return pull(source, source.resources[0] as Resource, options);
}

function pullPipelineTable(
  { context, input, source, scratch }: PullRequest,
  pipeline: string,
  resource: Resource,
  options: PullOptions,
): Promise<Pulled> {
  const { table = resource.name, schema } = source.config;
  const needed = [inputKey(input), cursorFieldOf(input) ?? [], resource.load_hints?.hard_delete ?? []].flat();
  const columns = input.columns && [...new Set([...input.columns.map(({ name }) => name), ...needed])];
  const read: PullOptions['read'] = async ({ signal }) => {
    const { exportPipelineTable } = await import('../../ingest/warehouse/pipeline-tables.ts');
    const { files, allColumns } = await exportPipelineTable(context, {
      pipeline,
      table,
      schema,
      columns,
      scratch,
      signal,
    });
    const fingerprints = { columns: columns ?? allColumns };
    return { kind: 'files', files, fingerprints, table: { columns: allColumns, filtersByCursor: false } };
  };
  return pull({ kind: 'file', resources: [] }, resource, { ...options, read });
}
