// Stand-ins for tedious and node-oracledb, which send each statement to the translator.

import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { servers } from '../../support/servers.ts';

export async function askTranslator(request: object) {
  const reply = await (await fetch(servers.translator.url, { method: 'POST', body: JSON.stringify(request) })).json();
  if (reply.error) throw Object.assign(new Error(reply.error), { code: 'EREQUEST' });
  return reply;
}

export const tedious = {
  Request: class extends EventEmitter {
    sql: string;
    done: (error?: Error) => void;

    constructor(sql: string, done: (error?: Error) => void) {
      super();
      Object.assign(this, { sql, done });
    }
  },
  Connection: class extends EventEmitter {
    session = randomUUID();
    connect = (done: () => void) => done();
    close = () => {};
    cancel = () => askTranslator({ session: this.session });

    async execSqlBatch(request) {
      const [, most, sql] = /^IF @@TRANCOUNT = 0 BEGIN TRANSACTION; SET ROWCOUNT (\d+);\n(.*)/s.exec(request.sql) ?? [];
      // As on SQL Server, a bare name is not looked for in the contract's schema.
      const reply = await askTranslator({ session: this.session, schema: 'main', dialect: 'tsql', sql }).catch(
        request.done,
      );
      if (!reply) return;
      request.emit(
        'columnMetadata',
        reply.names.map((colName) => ({ colName })),
      );
      const field = (cell, index) =>
        reply.singles[index]
          ? { value: cell && Number(cell), metadata: { type: { name: 'Real' } } }
          : { value: cell, metadata: { type: {} } };
      for (const row of reply.rows.slice(0, Number(most) || undefined)) request.emit('row', row.map(field));
      request.done();
    }
  },
};

export const oracledb = {
  DB_TYPE_BINARY_FLOAT: 'single',
  async getConnection() {
    const [session, state] = [randomUUID(), { schema: 'main' }];
    return {
      async execute(sql: string, _binds, { maxRows }) {
        state.schema = /^ALTER SESSION SET CURRENT_SCHEMA = "(\w+)"/.exec(sql)?.[1] ?? state.schema;
        if (/^(ALTER SESSION|SET TRANSACTION)/.test(sql)) return {};
        const { names, singles, rows } = await askTranslator({ session, ...state, dialect: 'oracle', sql });
        const metaData = names.map((name, index) => ({ name, dbType: singles[index] && 'single' }));
        return { metaData, rows: rows.slice(0, maxRows || undefined) };
      },
      break: () => askTranslator({ session }),
      isHealthy: () => true,
      close: async () => {},
    };
  },
};
