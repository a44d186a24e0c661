import { vi } from 'vitest';
import { addressOf } from '../../../src/engines/common/address.ts';
import { connectSqlServer } from '../../../src/engines/sqlserver/connect.ts';
import { standardTypes } from '../../engines/test-engine.ts';
import { uniqueName } from '../../support/servers.ts';
import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { livePlace, onTranslator, settingsOf, translatedKeys } from '../engines/spellings.ts';

vi.mock('tedious', async (real) =>
  process.env.TROTH_TEST_SQLSERVER ? real() : (await import('../engines/translated-clients.ts')).tedious,
);

const live = livePlace('sqlserver');
const own = {
  text: 'NVARCHAR(MAX)',
  looseText: 'NVARCHAR(100)',
  double: 'FLOAT',
  boolean: 'BIT',
  timestamp: 'DATETIME2',
  instant: 'DATETIMEOFFSET',
};

describeParsedEngine('tsql', {
  name: 'SQL Server',
  types: { ...standardTypes, ...(live ? own : { looseText: 'VARCHAR COLLATE NOCASE', boolean: 'UTINYINT' }) },
  literal(kind, text) {
    if (kind === 'boolean') return text === 'true' ? '1' : '0';
    return live && kind.toLowerCase().endsWith('text') ? `N'${text.replaceAll("'", "''")}'` : undefined;
  },
  keyed: translatedKeys,
  lacks: { NaN: 'SQL Server cannot store NaN', 'nested values': 'SQL Server has none' },
  async open() {
    if (!live) return onTranslator({ type: 'sqlserver', database: 'shop' }, uniqueName('troth'));
    const [settings, schema] = [settingsOf(live), uniqueName('troth')];
    const connection = await connectSqlServer(addressOf(settings, 1433), settings);
    // A user of its own makes the schema the one for bare names.
    const run = (sql: string) => connection.query(`${sql}; COMMIT`);
    await run(
      `EXEC ('CREATE SCHEMA ${schema}'); CREATE USER ${schema} WITHOUT LOGIN WITH DEFAULT_SCHEMA = ${schema}; ALTER ROLE db_owner ADD MEMBER ${schema}`,
    );
    await run(`EXECUTE AS USER = '${schema}'`);
    return { server: { ...live.server, schema }, env: live.env, run, close: connection.close };
  },
});
