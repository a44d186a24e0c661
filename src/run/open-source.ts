// Opens the source that a run reads.

import { createHash } from 'node:crypto';
import { dirname, join, resolve } from 'node:path';
import { Settings } from '../config/settings.ts';
import { type Contract, type Server, storedName, type Table } from '../contract/model.ts';
import { databaseEngines } from '../engines/databases.ts';
import type { FileDataset, FileSourceOptions, FoundData } from '../engines/files/source.ts';
import { openData } from '../formats/open-data.ts';
import type { Dataset, Source, SourceContext } from '../sql/source.ts';
import type { FileRequest } from '../storage/data-file.ts';
import { TrothError } from '../support/errors.ts';
import type { Scratch } from '../support/scratch.ts';
import type { RunOptions } from './options.ts';

const fileServerTypes = new Set(['local', 's3', 'gcs', 'azure', 'api', 'kafka', 'iceberg']);

/** Where one table's data is. */
export interface Home {
  contract: Contract;
  server: Server | undefined;
}

export function readsFiles(server: Server | undefined, options: RunOptions): boolean {
  return options.data !== undefined || options.reader !== undefined || fileServerTypes.has(server?.type ?? '');
}

export const isFromFiles = (dataset: Dataset): dataset is FileDataset => 'parts' in dataset;

function fileRequest(
  table: Table,
  { contract, server }: Home,
  options: RunOptions,
  scratch: Scratch,
  given?: string,
): FileRequest {
  const { fetched, location: contractLocation } = contract.origin;
  const settings = options.settings ?? Settings.fromEnvironment();
  const expanded = Object.entries(server?.options ?? {}).flatMap(([key, value]) => {
    if (given !== undefined && (key === 'path' || key === 'location')) return [];
    return [
      [key, typeof value === 'string' && !fetched ? settings.expand(value.replaceAll('${model}', '{model}')) : value],
    ];
  });
  const keys: Record<string, unknown> = Object.fromEntries(expanded);
  const isService = server?.type === 'kafka' || server?.type === 'iceberg';
  const location = given ?? keys.path ?? keys.location ?? (isService ? String(keys.host ?? '') : undefined);
  if (typeof location !== 'string') {
    throw new TrothError('server-incomplete', `The server "${server?.name}" has no path or location`, {
      place: server?.place,
    });
  }
  // A file given in place of the server's says by its own name what it is.
  const isStdin = given === '-';
  const namesItsFormat = isStdin || (given !== undefined && /\.[a-z]\w{1,7}$/i.test(given));
  const readsOnlyDeclared =
    !options.filter &&
    !options.filters &&
    !options.failedRows &&
    !options.quarantine &&
    !options.validators?.length &&
    contract.tables.every(({ rules }) =>
      rules.every(
        ({ kind, column }) =>
          ![
            'sql',
            'predicate',
            'expression',
            'foreignKey',
            'duplicateValues',
            'order',
            'modified',
            'reconcile',
          ].includes(kind) &&
          (!column || table.columns.some(({ name }) => name === column[0])),
      ),
    );
  return {
    location: location.replace(/\{(model|object|table)\}/g, () => table.name),
    isStdin,
    format: namesItsFormat || keys.format == null ? undefined : String(keys.format),
    baseFolders: given !== undefined || fetched ? [process.cwd()] : [process.cwd(), dirname(resolve(contractLocation))],
    options: keys,
    expectedColumns: table.columns.map(storedName),
    parquetColumns: readsOnlyDeclared ? table.columns.map(storedName) : undefined,
    settings,
    serverName: server?.name,
    // These keys of a fetched contract would still decide where credentials go.
    trusted: !fetched || (given !== undefined && !(keys.endpointUrl ?? keys.storageAccount ?? keys.headers)),
    scratch,
    signal: options.signal,
  };
}

async function findData(
  table: Table,
  home: Home,
  own: boolean,
  options: RunOptions,
  scratch: Scratch,
  reading: Pick<FileRequest, 'inBatches'>,
): Promise<FoundData> {
  const given = options.reader ? await options.reader.read(table, home.contract) : own ? options.data : undefined;
  if (given !== undefined && typeof given !== 'string') return { data: given, options: home.server?.options ?? {} };
  if (given === undefined && !fileServerTypes.has(home.server?.type ?? '')) {
    throw new TrothError('not-supported', `${table.name} is not in files, so it cannot be joined with this data`);
  }
  const request = fileRequest(table, home, options, scratch, given);
  if (given === undefined && home.server?.type === 'iceberg') {
    const { openCatalogTable } = await import('../formats/iceberg/rest-catalog.ts');
    return { data: await openCatalogTable({ ...request, ...reading }, storedName(table)), options: request.options };
  }
  const isTopic = given === undefined && home.server?.type === 'kafka';
  const data = isTopic
    ? await (await import('../engines/kafka/read-topic.ts')).readTopic({
        ...request,
        topic: String(request.options.topic ?? storedName(table)),
      })
    : await openData({ ...request, ...reading });
  return { data, options: request.options };
}

function cacheFolder(table: Table, location: string, { contract }: Home, settings: Settings): string {
  const owner = JSON.stringify([contract.id, contract.origin.location, table.name, location]);
  return join(settings.home, 'incremental', createHash('sha256').update(owner).digest('hex').slice(0, 32));
}

interface Reading extends Pick<FileSourceOptions, 'onlyMeasures' | 'isOnlyMeasured'> {
  inBatches?: (table: Table) => boolean;
}

/** `homes` has the tables of other contracts that foreign keys point at. */
export async function openSource(
  home: Home,
  homes: ReadonlyMap<Table, Home>,
  options: RunOptions,
  { inBatches, ...reuse }: Reading = {},
): Promise<Source> {
  const { contract, server } = home;
  const { memoryLimit, ruleTimeoutSeconds, signal, settings = Settings.fromEnvironment() } = options;
  const context: SourceContext = {
    settings,
    fetched: contract.origin.fetched,
    memoryLimit,
    ruleTimeoutSeconds,
    signal,
    onProgress: options.onProgress,
  };
  if (options.source) return options.source(context);
  if (readsFiles(server, options)) {
    const { FileSource } = await import('../engines/files/source.ts');
    return FileSource.open({
      ...context,
      find: (table, { scratch }) =>
        findData(table, homes.get(table) ?? home, !homes.has(table), options, scratch, {
          inBatches: inBatches?.(table),
        }),
      needsEveryColumn: options.failedRows !== undefined || options.quarantine !== undefined,
      readsNoRows: options.metadataOnly || options.explain !== undefined,
      scan: options.scan,
      ...reuse,
      cacheFolder: options.incremental ? (table, location) => cacheFolder(table, location, home, settings) : undefined,
    });
  }
  return databaseEngineOf(server)(context);
}

export function databaseEngineOf(server: Server | undefined): (context: SourceContext) => Promise<Source> {
  if (!server)
    throw new TrothError('server-missing', 'The contract names no server', {
      hint: 'Add one, or give the data with --data PATH.',
    });
  const load = Object.hasOwn(databaseEngines, server.type) ? databaseEngines[server.type] : undefined;
  if (load) return async (context) => (await load())(server, context);
  throw new TrothError('server-unsupported', `Servers of the type "${server.type}" are not supported`, {
    place: server.place,
    hint: `Supported: ${[...fileServerTypes, ...Object.keys(databaseEngines)].join(', ')}.`,
  });
}
