// What a query can learn of the connection that sent it.
import { trothVersion } from '../../../support/package.ts';

export interface SqlSession {
  user: string;
  database: string;
  processId: number;
  /** By name, in lower case. */
  settings: Record<string, string>;
}

/** Clients choose their catalog queries by this. */
export const serverVersion = `14.0 (Troth ${trothVersion})`;

/** Settings that describe the server, or how values are written. */
export const fixedSettings: Record<string, string> = {
  server_version: serverVersion,
  server_version_num: '140000',
  server_encoding: 'UTF8',
  client_encoding: 'UTF8',
  datestyle: 'ISO, MDY',
  intervalstyle: 'postgres',
  bytea_output: 'hex',
  integer_datetimes: 'on',
  standard_conforming_strings: 'on',
  is_superuser: 'off',
  max_identifier_length: '255',
  max_index_keys: '32',
  lc_collate: 'C',
  lc_ctype: 'C',
  transaction_isolation: 'read committed',
  transaction_read_only: 'on',
};

export const defaultSettings: Record<string, string> = {
  application_name: '',
  default_transaction_isolation: 'read committed',
  default_table_access_method: 'heap',
  extra_float_digits: '1',
  jit: 'off',
  search_path: 'public',
  statement_timeout: '0',
  timezone: 'UTC',
  'troth.as_of': '',
};

/** For a catalog query that came over HTTP or from the command line. */
export const noSession: SqlSession = {
  user: 'troth',
  database: 'troth',
  processId: 0,
  settings: { ...defaultSettings, ...fixedSettings },
};
