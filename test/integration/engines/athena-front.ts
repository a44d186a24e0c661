// Athena's API, as its reference describes it, in front of the test Trino.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Connection, Rows } from '../../../src/sql/connection.ts';

/** Small, so that the suite goes through paging. */
const pageRows = 20;

export async function startAthenaFront(trino: Connection) {
  const queries: { Status: object; result?: Rows; stop: AbortController }[] = [];
  const actions = {
    StartQueryExecution({ QueryString }) {
      const query: (typeof queries)[number] = { Status: { State: 'QUEUED' }, stop: new AbortController() };
      trino.query(QueryString, { signal: query.stop.signal }).then(
        (result) => Object.assign(query, { result, Status: { State: 'SUCCEEDED' } }),
        ({ message }) => Object.assign(query, { Status: { State: 'FAILED', StateChangeReason: message } }),
      );
      return { QueryExecutionId: String(queries.push(query) - 1) };
    },
    GetQueryExecution: ({ QueryExecutionId }) => ({ QueryExecution: { Status: queries[QueryExecutionId]?.Status } }),
    StopQueryExecution: ({ QueryExecutionId }) => queries[QueryExecutionId]?.stop.abort() ?? {},
    GetQueryResults({ QueryExecutionId, NextToken = '0' }) {
      const { names = [], rows = [] } = queries[QueryExecutionId]?.result ?? {};
      const end = Number(NextToken) + pageRows;
      const Rows = [names, ...rows]
        .slice(end - pageRows, end)
        .map((row) => ({ Data: row.map((cell) => ({ VarCharValue: cell ?? undefined })) }));
      const ResultSetMetadata = { ColumnInfo: names.map((Name) => ({ Name })) };
      return { ResultSet: { Rows, ResultSetMetadata }, NextToken: end <= rows.length ? String(end) : undefined };
    },
  };
  const server = createServer(async (request, response) => {
    const action = actions[String(request.headers['x-amz-target']).replace('AmazonAthena.', '')];
    if (/Credential=testkey\/\d+\/eu-west-1\/athena\//.test(request.headers.authorization ?? ''))
      response.end(JSON.stringify(action(await json(request))));
    else response.writeHead(400).end('{"message": "The security token included in the request is invalid."}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}
