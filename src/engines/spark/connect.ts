// Opens a session on a Spark Thrift server.

import type { Connection } from '../../sql/connection.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { connectThrift, usualThriftOptions } from '../common/thrift.ts';
import { limitedQuery, sparkReason } from './statements.ts';

export async function connectSpark(settings: ServerSettings): Promise<Connection> {
  const connection = await connectThrift(settings, {
    ...usualThriftOptions(settings),
    product: 'Spark',
    reasonOf: sparkReason,
  });
  return { ...connection, query: (sql, options) => connection.query(limitedQuery(sql, options?.maxRows), options) };
}
