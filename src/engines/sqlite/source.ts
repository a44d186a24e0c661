// Opens a SQLite database, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import type { DatabaseAddress } from '../common/address.ts';
import { findDatabaseFile } from '../common/database-file.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { sqliteCatalog } from './catalog.ts';
import { connectSqlite } from './connect.ts';
import { sqliteDialect, sqliteRules } from './dialect.ts';
import { sqliteValue } from './values.ts';

export async function openSqlite(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const settings = new ServerSettings('SQLITE', server, context);
  const path = findDatabaseFile(
    fromUrl?.database ?? settings.option('path') ?? settings.requireOption('database'),
    settings,
  );
  return databaseSource(
    {
      location: path,
      pool: new Pool(await connectSqlite(path)),
      dialect: sqliteDialect,
      rules: sqliteRules,
      catalog: sqliteCatalog,
      value: sqliteValue,
    },
    settings,
    context,
  );
}
