// Parses database URLs.

import { TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';
import type { DatabaseAddress } from './address.ts';

export interface DatabaseUrl {
  /** A server type, such as `postgres`, `mysql` or `sqlite`. */
  type: string;
  /** For a file, `database` is its path. */
  address: DatabaseAddress;
  parameters: URLSearchParams;
}

const typesByScheme: Record<string, string> = {
  postgresql: 'postgres',
  mariadb: 'mysql',
  mssql: 'sqlserver',
  hive: 'spark',
  clickhousedb: 'clickhouse',
};
const usualPorts: Record<string, number> = {
  postgres: 5432,
  mysql: 3306,
  redshift: 5439,
  trino: 8080,
  spark: 10000,
  sqlserver: 1433,
  oracle: 1521,
  clickhouse: 8123,
};

// Not `new URL`: people leave `#`, `/`, `?` and `@` unescaped in passwords, and SQLAlchemy accepts most of that.
const urlShape =
  /^(?<scheme>[a-z]\w*)(?:\+\w+)?:\/\/(?:(?<user>[^:/]*)(?::(?<password>[^@]*(?:@[^@/?]*)*))?@)?(?:\[(?<ipv6>[^\]]+)\]|(?<host>[^:/?@]*))(?::(?<port>\d+))?(?:\/(?<path>[^?]*))?(?:\?(?<query>.*))?$/is;

function unescaped(part: string | undefined): string | undefined {
  return (
    part?.replace(/(%[0-9a-f]{2})+/gi, (bytes) => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString()) || undefined
  );
}

/** Reads a SQLAlchemy-style URL, such as `postgresql+psycopg2://user:password@host/database?sslmode=require`. */
export function parseDatabaseUrl(url: string): DatabaseUrl {
  const parts = urlShape.exec(url.trim())?.groups;
  if (!parts?.scheme) {
    throw new TrothError('connection-string-invalid', 'The connection string is not a database URL', {
      hint: 'Write it as postgresql://user:password@host:5432/database, mysql://… or sqlite:///file.db.',
    });
  }
  const scheme = parts.scheme.toLowerCase();
  const type = typesByScheme[scheme] ?? scheme;
  const parameters = new URLSearchParams(parts.query);
  const parameter = (...names: string[]): string | undefined =>
    names.map((name) => parameters.get(name)).find(Boolean) ?? undefined;
  const password = unescaped(parts.password) ?? parameter('password');
  rememberSecret(password);
  const address: DatabaseAddress = {
    host: parameter('host', 'unix_socket') ?? parts.ipv6 ?? unescaped(parts.host) ?? 'localhost',
    port: Number(parts.port ?? parameter('port') ?? usualPorts[type] ?? 443),
    database: unescaped(parts.path) ?? parameter('service_name'),
    user: unescaped(parts.user) ?? parameter('user'),
    password,
    tls: {
      sslmode:
        parameter('sslmode', 'ssl_mode', 'ssl-mode') ??
        (/^(true|1|require)$/i.test(parameter('ssl', 'ssl_verify_cert') ?? '') ? 'require' : undefined),
      sslrootcert: parameter('sslrootcert', 'ssl_ca'),
      sslcert: parameter('sslcert', 'ssl_cert'),
      sslkey: parameter('sslkey', 'ssl_key'),
    },
  };
  return { type, address, parameters };
}
