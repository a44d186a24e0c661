// Opens a database on HiveServer2 or on Impala.

import type { Server } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog } from '../../sql/catalog.ts';
import { closing } from '../../sql/connection.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import type { Ask } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectThrift, type ThriftOptions, usualThriftOptions } from '../common/thrift.ts';
import { hiveDialect, hiveRules, impalaDialect } from './dialect.ts';

const { quoteName } = hiveDialect;

/** Names are kept in lower case. */
function hiveCatalog(ask: Ask, database: string): Catalog {
  // Some servers put the database before the name.
  const tableNames = async (): Promise<string[]> =>
    (await ask(`SHOW TABLES IN ${quoteName(database)}`)).flatMap((row) => row[1] ?? row[0] ?? []);
  let listing: Promise<string[]> | undefined;
  return {
    tableNames,
    async lookUp(written) {
      listing ??= tableNames();
      const name = (await listing).find((each) => each.toLowerCase() === written.toLowerCase());
      if (name === undefined) return [];
      const rows = await ask(`DESCRIBE ${quoteName(database)}.${quoteName(name)}`);
      // A section on the partitions may follow the columns.
      const end = rows.findIndex(([, type]) => !type?.trim());
      const columns = (end < 0 ? rows : rows.slice(0, end)).map(([column, type, comment]) => ({
        name: String(column).trim(),
        type: parsePhysicalType(String(type).trim()),
        nullable: true,
        comment: comment?.replace('from deserializer', '').trim() || undefined,
      }));
      return [{ path: [database, name], columns }];
    },
  };
}

/** `options` are those that could otherwise make a result inexact or stale, with the server's time limit. */
async function open(
  thrift: ThriftOptions,
  dialect: Dialect,
  options: string[],
  settings: ServerSettings,
  context: SourceContext,
): Promise<Source> {
  const database = (settings.option('database') ?? 'default').toLowerCase();
  const connection = await connectThrift(settings, thrift);
  const prepare = async (): Promise<void> => {
    for (const sql of [...options.map((option) => `SET ${option}`), `USE ${quoteName(database)}`])
      await connection.query(sql, { signal: context.signal });
  };
  await prepare().catch(closing(connection));
  return databaseSource(
    {
      location: `${thrift.product.toLowerCase()}://${settings.requireOption('host')}/${database}`,
      pool: new Pool(connection, settings.number('CONNECTIONS') ?? 4),
      dialect,
      rules: hiveRules,
      physicalTypes: { oneTextType: true },
      catalog: (ask, other = database) => hiveCatalog(ask, other.toLowerCase()),
    },
    settings,
    context,
  );
}

export function openHive(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('HIVE', server, context);
  // Hive would answer a count from its statistics, which miss files that were added by hand.
  const options = ['hive.compute.query.using.stats=false'];
  return open({ ...usualThriftOptions(settings), product: 'Hive' }, hiveDialect, options, settings, context);
}

export function openImpala(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('IMPALA', server, context);
  const hasPassword = settings.get('PASSWORD') !== undefined;
  const path = settings.flag('USE_HTTP_TRANSPORT') ? (settings.get('HTTP_PATH') ?? 'cliservice') : undefined;
  const thrift = {
    product: 'Impala',
    path,
    usualPort: path ? 28000 : 21050,
    usesSasl:
      settings.choice('AUTH_MECHANISM', ['NOSASL', 'PLAIN', 'LDAP'], hasPassword ? 'LDAP' : 'NOSASL') !== 'NOSASL',
    usesTls: settings.flag('USE_SSL') ?? true,
  };
  const limit = `EXEC_TIME_LIMIT_S=${Math.ceil(settings.statementSeconds) + 1}`;
  const options = ['UTF8_MODE=true', 'APPX_COUNT_DISTINCT=false', 'DECIMAL_V2=true', limit];
  return open(thrift, impalaDialect, options, settings, context);
}
