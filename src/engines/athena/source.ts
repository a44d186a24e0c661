// Opens an Athena database. Its SQL and its catalog are Trino's.

import type { Server } from '../../contract/model.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { trinoDatabase } from '../trino/source.ts';
import { connectAthena, regionOf } from './connect.ts';

export async function openAthena(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('ATHENA', server, context);
  const catalog = (settings.option('catalog') ?? 'awsdatacatalog').toLowerCase();
  const schema = settings.requireOption('schema').toLowerCase();
  const pool = new Pool(await connectAthena(settings, catalog, schema), settings.number('CONNECTIONS') ?? 4);
  const location = `athena://${regionOf(settings)}/${catalog}/${schema}`;
  return databaseSource({ ...trinoDatabase(catalog, schema), location, pool }, settings, context);
}
