// Opens the database that a connection string names.

import type { Server } from '../../contract/model.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { TrothError } from '../../support/errors.ts';
import { openAtAddress } from '../url-engines.ts';
import { parseDatabaseUrl } from './database-url.ts';
import { ServerSettings } from './server-settings.ts';

/** Akad's `format: sql`, whose server is a SQLAlchemy URL. */
export async function openConnectionString(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('SQL', server, context);
  const { type, address } = parseDatabaseUrl(settings.requireOption('connectionString', 'CONNECTION_STRING'));
  const load = Object.hasOwn(openAtAddress, type) ? openAtAddress[type] : undefined;
  if (!load) {
    throw new TrothError('server-unsupported', `A connection string cannot name a ${type} database`, {
      place: server.place,
      hint: `It can name ${Object.keys(openAtAddress).join(', ')}. Trino, Spark and the warehouses need an ODCS server.`,
    });
  }
  // A URL from the user's own settings is the user's, wherever the contract came from.
  const fetched = context.fetched && settings.get('CONNECTION_STRING') === undefined;
  return (await load())(server, { ...context, fetched }, address);
}
