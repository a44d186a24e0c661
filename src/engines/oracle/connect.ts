// Opens a session on Oracle, with the client's thin mode, which needs no Oracle software.

import {
  type Connection,
  cancellable,
  closing,
  connectTimeoutMs,
  type Rows,
  toCell,
  withinGracePeriod,
} from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { loadOptional } from '../../support/package.ts';
import { scanSql } from '../../support/sql-lexer.ts';
import { type DatabaseAddress, describeAddress } from '../common/address.ts';
import { singleText } from '../common/dialect-parts.ts';
import { connectionFailure, lostConnection, queryFailure } from '../common/failures.ts';
import { chooseTls } from '../common/tls.ts';

const product = 'Oracle';

/** Oracle takes no AS before a table's alias, and needs none before a column's. Troth's aliases are quoted or its own. */
export function withoutAs(sql: string): string {
  const pieces = [...scanSql(sql)].map(({ written }) => written);
  return pieces.filter((piece, index) => piece !== 'AS' || !/^("|troth_)/.test(pieces[index + 2] ?? '')).join('');
}

export async function connectOracle(address: DatabaseAddress, opening: string[]): Promise<Connection> {
  const { host, port, database: service = '', user, password } = address;
  // Anything else could add to the connect string.
  if (!/^[\w.:-]+$/.test(host) || !/^[\w.$#-]+$/.test(service))
    throw new TrothError('server-incomplete', `"${host}" and "${service}" are not a host and a service name`);
  const tls = chooseTls(address.tls ?? {}, [1522, 2484].includes(port) ? 'require' : 'disable');
  const { default: oracledb } = await loadOptional('oracledb', () => import('oracledb'));
  const client = await oracledb
    .getConnection({
      user,
      password,
      connectString: `${tls ? 'tcps' : 'tcp'}://${host.includes(':') ? `[${host}]` : host}:${port}/${service}`,
      transportConnectTimeout: connectTimeoutMs / 1000,
      sslServerDNMatch: tls?.checksHostName,
      ...(tls?.options.ca && { walletContent: [tls.options.key, tls.options.cert, tls.options.ca].join('\n') }),
    })
    .catch((error) => Promise.reject(connectionFailure(product, describeAddress(address), error)));
  client.module = 'troth';

  const asText: unknown[] = [oracledb.DB_TYPE_NUMBER, oracledb.DB_TYPE_CLOB, oracledb.DB_TYPE_NCLOB];
  const run = async (sql: string, maxRows: number): Promise<Rows> => {
    const { metaData = [], rows = [] } = await client
      .execute<unknown[]>(withoutAs(sql), [], {
        maxRows,
        fetchArraySize: 1000,
        outFormat: oracledb.OUT_FORMAT_ARRAY,
        fetchTypeHandler: ({ dbType }) => (asText.includes(dbType) ? { type: oracledb.STRING } : undefined),
      })
      .catch((error) => {
        const reason = String(error.message).replace(/\nHelp: .*/s, '');
        throw client.isHealthy() ? queryFailure(product, reason) : lostConnection(product, reason);
      });
    const isSingle = metaData.map(({ dbType }) => dbType === oracledb.DB_TYPE_BINARY_FLOAT);
    return {
      names: metaData.map(({ name }) => name),
      rows: rows.map((row) =>
        row.map((value, index) => (isSingle[index] && value !== null ? singleText(Number(value)) : toCell(value))),
      ),
    };
  };
  const connection: Connection = {
    query: (sql, { signal, maxRows = 0 } = {}) =>
      cancellable(
        signal,
        () => run(sql, maxRows),
        () => client.break(),
      ),
    close: () => withinGracePeriod(client.close()),
  };
  for (const sql of opening) await connection.query(sql).catch(closing(connection));
  return connection;
}
