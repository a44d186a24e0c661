import { describeEngine } from '../../../test/engines/behaviour.ts';
import { duckDbTables } from '../../../test/engines/duckdb-tables.ts';
import { parcelsAsJson } from '../../../test/engines/parcels.ts';
import { type EngineSpelling, keyedTables, standardTypes } from '../../../test/engines/test-engine.ts';
import { mariadb, mysqlServer, postgres } from '../../../test/integration/engines/spellings.ts';
import { servers } from '../../../test/support/servers.ts';
import { notFromPython, ofFrames, openHost } from './behaviour-host.ts';

const json = { type: 'JSON', parse: 'json' };

describeEngine({ name: 'pandas', ...duckDbTables, ...ofFrames, json, open: async () => openHost('pandas') });
describeEngine({ name: 'Polars', ...duckDbTables, ...ofFrames, open: async () => openHost('polars') });
describeEngine({ name: 'Arrow', ...duckDbTables, ...ofFrames, json, open: async () => openHost('arrow') });

describeEngine({
  name: 'a DuckDB connection',
  ...duckDbTables,
  json,
  lacks: notFromPython,
  open: async () => openHost('duckdb'),
});

describeEngine({
  name: 'a sqlite3 connection',
  types: { ...standardTypes, looseText: 'TEXT COLLATE NOCASE' },
  literal: (kind, text) => (['date', 'timestamp', 'instant'].includes(kind) ? `'${text}'` : undefined),
  parcels: parcelsAsJson('TEXT'),
  keyed: keyedTables,
  lacks: { ...notFromPython, NaN: 'SQLite stores NaN as null' },
  open: async () => openHost('sqlite'),
});

/** The tables are made as for Troth's own driver, and tested through Python's. */
function describeDriver(name: string, spelling: EngineSpelling, connect: (server) => ReturnType<typeof openHost>) {
  describeEngine({
    ...spelling,
    name,
    lacks: { ...spelling.lacks, ...notFromPython },
    async open() {
      const own = await spelling.open();
      const host = connect(own.server);
      return { ...own, caller: host.caller, close: () => host.close().then(own.close) };
    },
  });
}

const login = ({ host, port, user, password }) => ({ host, port, user, password });

describeDriver('a psycopg connection', postgres, ({ database, schema }) =>
  openHost('postgres', { ...login(servers.postgres), dbname: database, options: `-c search_path=${schema}` }),
);
describeDriver('a PyMySQL connection to MySQL', mysqlServer, ({ database }) =>
  openHost('mysql', { ...login(servers.mysql), database }),
);
describeDriver('a PyMySQL connection to MariaDB', mariadb, ({ database }) =>
  openHost('mysql', { ...login(servers.mariadb), database }),
);
