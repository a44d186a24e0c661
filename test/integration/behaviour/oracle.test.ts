import { vi } from 'vitest';
import { standardTypes } from '../../engines/test-engine.ts';
import { uniqueName } from '../../support/servers.ts';
import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { livePlace, onTranslator, translatedKeys } from '../engines/spellings.ts';

vi.mock('oracledb', async (real) =>
  process.env.TROTH_TEST_ORACLE ? real() : { default: (await import('../engines/translated-clients.ts')).oracledb },
);

const live = livePlace('oracle');

describeParsedEngine('oracle', {
  name: 'Oracle',
  types: {
    ...standardTypes,
    bigint: 'DECIMAL(19, 0)',
    ...(live && { single: 'BINARY_FLOAT', double: 'BINARY_DOUBLE' }),
  },
  literal(kind, text) {
    if (text === '') return 'NULL';
    if (!live || !['date', 'timestamp', 'instant'].includes(kind)) return undefined;
    return `${kind === 'date' ? 'DATE' : 'TIMESTAMP'} '${text.replace(/(?<=:\d\d(\.\d+)?)(?=[+-])/, ' ')}'`;
  },
  keyed: live ? undefined : translatedKeys,
  lacks: {
    'empty text': 'Oracle stores it as null',
    'nested values': 'Troth refuses rules on them',
    'times as text': 'Troth refuses to read them',
  },
  async open() {
    const schema = uniqueName('troth').toUpperCase();
    if (!live) return onTranslator({ type: 'oracle', port: 1521, serviceName: 'shop' }, schema);
    const { host, port, serviceName } = live.server;
    const { DATACONTRACT_ORACLE_USERNAME: user, DATACONTRACT_ORACLE_PASSWORD: password } = live.env;
    const client = await (await import('oracledb')).default.getConnection({
      user,
      password,
      connectString: `${host}:${port}/${serviceName}`,
    });
    const run = (sql: string) => client.execute(sql, [], { autoCommit: true });
    await run(`CREATE USER ${schema} NO AUTHENTICATION QUOTA UNLIMITED ON users DEFAULT TABLESPACE users`);
    await run(`ALTER SESSION SET CURRENT_SCHEMA = ${schema}`);
    return {
      server: { ...live.server, schema },
      env: live.env,
      run,
      close: () => run(`DROP USER ${schema} CASCADE`).then(() => client.close()),
    };
  },
});
