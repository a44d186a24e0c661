// Fills in a pipeline's source and warehouse from the stored connections that they name.

import type { Settings } from '../config/settings.ts';
import type { Connection } from '../connections/connection-types.ts';
import { type Keys, settingsFor, sourceFrom, warehouseAt, wrongType } from '../ingest/connection-source.ts';
import type { ExtractOptions } from '../ingest/extract/extraction.ts';
import type { Source } from '../ingest/source-config.ts';
import type { PipelineSettings } from './pipeline-settings.ts';

export type OpenConnection = (name: string) => Promise<Connection>;

/** A pipeline that is ready to run. */
export interface ConnectedPipeline {
  source: Source;
  reach: Pick<ExtractOptions, 'settings' | 'baseFolders' | 'confineTo' | 'fetch'>;
  pipeline: PipelineSettings;
}

const typeForKind: Record<Source['kind'], Connection['type']> = {
  rest_api: 'http',
  http_file: 'http',
  file: 'file',
  s3: 's3',
  postgres: 'postgres',
  mysql: 'mysql',
};

/** The connections of the store on this machine. */
export function localConnections(settings: Settings): OpenConnection {
  return async (name) => {
    const { withLocalConnection } = await import('../connections/local-connections.ts');
    return withLocalConnection(settings, name, (await import('../connections/connections.ts')).openConnection);
  };
}

export async function connectWarehouse(
  pipeline: PipelineSettings,
  settings: Settings,
  open: OpenConnection,
): Promise<PipelineSettings> {
  const { connection: name } = pipeline.warehouse;
  return name === undefined
    ? pipeline
    : { ...pipeline, warehouse: { ...pipeline.warehouse, ...warehouseAt(name, await open(name), settings) } };
}

/** `settings` are those to extract with. */
export async function connectSource(
  written: Source,
  settings: Settings,
  open: OpenConnection,
): Promise<{ source: Source; settings: Settings }> {
  const { connection: name, resources, ...own } = written;
  if (name === undefined) return { source: written, settings };
  const connection = await open(name);
  if (connection.type === 'kafka' || connection.type !== typeForKind[written.kind])
    throw wrongType(name, connection, typeForKind[written.kind]);
  return { source: sourceFrom(connection, resources as Keys[], own), settings: settingsFor(connection, settings) };
}
