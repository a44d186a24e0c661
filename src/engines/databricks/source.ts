// Opens a Databricks schema.

import type { Server } from '../../contract/model.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { splitHost } from '../common/split-host.ts';
import { sparkSource } from '../spark/source.ts';
import { connectDatabricks } from './connect.ts';

export async function openDatabricks(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('DATABRICKS', server, context);
  const [catalog, schema] = [settings.requireOption('catalog'), settings.requireOption('schema')];
  const location = `databricks://${splitHost(settings.requireOption('host', 'SERVER_HOSTNAME')).host}`;
  const connection = await connectDatabricks(settings, catalog, schema);
  return sparkSource({ connection, location, catalog, schema, opening: [] }, settings, context);
}
