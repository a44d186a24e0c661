import { describe, expect, it } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { addressOf, tlsFor } from '../../src/engines/common/address.ts';
import { parseDatabaseUrl } from '../../src/engines/common/database-url.ts';
import { withoutValues } from '../../src/engines/common/failures.ts';
import { ServerSettings } from '../../src/engines/common/server-settings.ts';
import { TrothError } from '../../src/support/errors.ts';
import { runOn } from './test-engine.ts';

const login = { DATACONTRACT_POSTGRES_USERNAME: 'reader', DATACONTRACT_POSTGRES_PASSWORD: 'shared-password' };

function address(options: object, env: object, { fetched = false, url = '' } = {}) {
  const server = {
    name: 'eu-reporting',
    type: 'postgres',
    options: { host: 'db.example', database: 'shop', ...options },
  };
  const settings = new ServerSettings('POSTGRES', server, { settings: new Settings({ ...login, ...env }), fetched });
  return addressOf(settings, 5432, url ? parseDatabaseUrl(url).address : undefined);
}

describe('settings', () => {
  it("prefers a server's own settings to the shared ones, and those to the contract", () => {
    const env = {
      DATACONTRACT_POSTGRES_EU_REPORTING_PASSWORD: 'own-password',
      DATACONTRACT_POSTGRES_PORT: '6432',
      NAME: 'eu',
    };
    expect(address({ port: 1, database: '${NAME}' }, env)).toMatchObject({
      user: 'reader',
      password: 'own-password',
      port: 6432,
      database: 'eu',
    });
  });

  it('names what is missing or wrong', () => {
    expect(() => address({ host: undefined }, {})).toThrow(/"eu-reporting" has no "host"/);
    expect(() => address({ port: 'x' }, {})).toThrow(/port "x"/);
    expect(() => address({}, { DATACONTRACT_POSTGRES_USERNAME: '' })).toThrow(
      /DATACONTRACT_POSTGRES_USERNAME is not set/,
    );
  });

  it('verifies TLS whenever it is on, unless told not to', () => {
    const tls = (env: object, host = 'db.example') => tlsFor(address({ host }, env));
    expect(tls({})).toMatchObject({ required: false, options: { rejectUnauthorized: true } });
    expect(tls({ DATACONTRACT_POSTGRES_SSLMODE: 'require' })).toMatchObject({
      required: true,
      checksHostName: true,
      options: { rejectUnauthorized: true },
    });
    expect(tls({ DATACONTRACT_POSTGRES_SSLMODE: 'no-verify' })?.options.rejectUnauthorized).toBe(false);
    expect(tls({}, 'localhost')).toBeUndefined();
    expect(() => tls({ DATACONTRACT_POSTGRES_SSLMODE: 'requier' })).toThrow(/not one of/);
  });
});

describe('a fetched contract', () => {
  it('gets credentials only for a host that the user has named', () => {
    expect(() => address({}, {}, { fetched: true })).toThrow(/not sent to db.example/);
    expect(() => address({}, {}, { fetched: true, url: 'postgresql://reader@other.example/shop' })).toThrow(
      /not sent to other.example/,
    );
    expect(address({}, { TROTH_TRUSTED_HOSTS: 'a.example, DB.example' }, { fetched: true }).password).toBe(
      'shared-password',
    );
    expect(address({}, { DATACONTRACT_POSTGRES_HOST: 'mine.example' }, { fetched: true }).host).toBe('mine.example');
  });

  it("cannot read variables, weaken TLS or name the user's files", () => {
    expect(() => address({ database: '${NAME}' }, { NAME: 'x' }, { fetched: true })).toThrow(/not expanded/);
    const url = 'postgresql://own:own-secret@db.example/shop?sslmode=disable&sslkey=key.pem';
    expect(address({}, {}, { fetched: true, url })).toMatchObject({
      password: 'own-secret',
      tls: { sslmode: undefined, sslkey: undefined },
    });
  });

  const secrets = { USERNAME: 'reader', PASSWORD: 'shared-password', TOKEN: 'shared-token', HTTP_PATH: '/path' };
  // A closed loopback port, should a guard ever fail to stop the connection.
  const keys = {
    host: '127.0.0.1',
    port: 9,
    account: 'a',
    project: 'p',
    dataset: 'd',
    catalog: 'c',
    database: 'd',
    schema: 's',
  };
  it.each(['postgres', 'redshift', 'mysql', 'trino', 'spark', 'databricks', 'snowflake', 'bigquery'])(
    'is held to that on %s',
    async (type) => {
      const own = { ...secrets, API_ENDPOINT: 'http://127.0.0.1:9', ACCOUNT_INFO_JSON_PATH: 'no-such-key.json' };
      const env = Object.fromEntries(
        Object.entries(own).map(([name, value]) => [`DATACONTRACT_${type.toUpperCase()}_${name}`, value]),
      );
      const run = await runOn({ server: { type, ...keys }, env }, [{ name: 'orders' }], { fetched: true });
      expect(run.checks).toMatchObject([
        { result: 'error', reason: expect.stringContaining('credentials were not sent') },
      ]);
    },
  );
});

it.each([
  [
    'postgresql+psycopg2://ann:p%40ss@db.example:6432/shop?sslmode=require',
    'postgres',
    { user: 'ann', password: 'p@ss', port: 6432, database: 'shop', tls: { sslmode: 'require' } },
  ],
  ['postgres://ann:a#b/c?d%@db.example/shop', 'postgres', { password: 'a#b/c?d%', host: 'db.example', port: 5432 }],
  [
    'mysql+pymysql://ann:p@ss@[::1]/shop?ssl_ca=ca.pem',
    'mysql',
    { password: 'p@ss', host: '::1', port: 3306, tls: { sslrootcert: 'ca.pem' } },
  ],
  [
    'postgresql:///shop?host=/run/postgresql',
    'postgres',
    { host: '/run/postgresql', user: undefined, database: 'shop' },
  ],
  ['sqlite:///data/shop.db', 'sqlite', { database: 'data/shop.db' }],
  ['sqlite:////srv/a@b/shop.db', 'sqlite', { database: '/srv/a@b/shop.db' }],
])('reads the connection string %s', (url, type, address) =>
  expect(parseDatabaseUrl(url)).toMatchObject({ type, address }),
);

it.each(['db2', 'teradata'])('says that %s is not supported', async (type) => {
  const run = await runOn({ server: { type }, env: {} }, [{ name: 'orders' }]);
  expect(run.checks).toMatchObject([
    { result: 'error', reason: expect.stringContaining(`"${type}" are not supported`) },
  ]);
});

it.each([
  ['PostgreSQL: invalid input syntax for type integer: "ann"', 'PostgreSQL: invalid input syntax for type integer …'],
  ["Trino: Cannot cast 'O'Brien' to INT", 'Trino: Cannot cast …'],
  ['PostgreSQL: column "emial" does not exist', 'PostgreSQL: column "emial" does not exist'],
])('keeps stored values out of %s', (message, kept) => {
  expect(withoutValues(new TrothError('query-failed', message), 'SELECT emial FROM "orders"')).toMatchObject({
    message: kept,
  });
});
