// Connections to the sources that contracts are tested on and that products do not load from.

import * as z from 'zod';
import { text } from './source-keys.ts';

const optional = () => text().optional();
const port = () => z.coerce.number().int().min(1).max(65_535).optional();
const login = () => ({ host: text(), port: port(), username: text(), password: optional(), ssl_mode: optional() });

/**
 * Each key is a `DATACONTRACT_*` setting in lower case. None names a file, and a type whose client would fall back on
 * the machine's own credentials requires its own.
 */
export const warehouseSchemas = {
  clickhouse: () => z.strictObject({ ...login(), database: optional(), final: z.boolean().optional() }),
  sqlserver: () => z.strictObject({ ...login(), password: text(), database: optional(), schema: optional() }),
  oracle: () => z.strictObject({ ...login(), password: text(), service_name: optional(), schema: optional() }),
  hive: () => z.strictObject({ ...login(), database: optional(), http_path: optional(), authentication: optional() }),
  impala: () =>
    z.strictObject({
      ...{ ...login(), username: optional(), database: optional(), auth_mechanism: optional() },
      ...{ use_http_transport: z.boolean().optional(), http_path: optional() },
    }),
  athena: () =>
    z.strictObject({
      ...{ region: text(), access_key_id: text(), secret_access_key: text(), session_token: optional() },
      ...{
        catalog: optional(),
        schema: optional(),
        workgroup: optional(),
        staging_dir: optional(),
        endpoint_url: optional(),
      },
    }),
  trino: () =>
    z.strictObject({
      ...{ host: text(), port: port(), catalog: optional(), schema: optional(), ssl_mode: optional() },
      ...{ username: optional(), password: optional(), jwt_token: optional() },
    }),
  spark: () =>
    z.strictObject({
      ...{ host: text(), port: port(), http_path: optional(), catalog: optional(), schema: optional() },
      ...{ username: optional(), password: optional(), authentication: optional(), ssl_mode: optional() },
    }),
  databricks: () =>
    z
      .strictObject({
        ...{ server_hostname: text(), http_path: text(), catalog: optional(), schema: optional() },
        ...{ token: optional(), client_id: optional(), client_secret: optional() },
      })
      .refine(
        (own) => own.token ?? (own.client_id && own.client_secret),
        'needs a token, or a client_id and client_secret',
      ),
  snowflake: () =>
    z
      .strictObject({
        ...{ account: text(), host: optional(), port: port(), database: optional(), schema: optional() },
        ...{ warehouse: optional(), role: optional(), username: optional(), password: optional(), token: optional() },
        ...{ private_key: optional(), private_key_passphrase: optional() },
      })
      .refine((own) => own.password ?? own.token ?? own.private_key, 'needs a password, a token or a private_key'),
  bigquery: () =>
    z.strictObject({
      ...{ project: text(), dataset: optional(), billing_project: optional(), location: optional() },
      ...{ api_endpoint: optional(), maximum_bytes_billed: z.int().positive().optional() },
      // Other kinds of key make Google's client read files and run programs, so only these fields are kept.
      service_account_key: z.object({ client_email: text(), private_key: text() }),
    }),
  iceberg: () =>
    z.strictObject({
      ...{
        catalog_url: text(),
        warehouse: optional(),
        namespace: optional(),
        token: optional(),
        credential: optional(),
      },
      ...{ s3_endpoint: optional(), s3_access_key_id: optional(), s3_secret_access_key: optional() },
    }),
  gcs: () => z.strictObject({ key_id: text(), secret: text(), endpoint_url: optional() }),
  azure: () =>
    z
      .strictObject({
        ...{ connection_string: optional(), storage_account: optional(), endpoint_url: optional() },
        ...{ storage_account_key: optional(), sas_token: optional() },
        ...{ tenant_id: optional(), client_id: optional(), client_secret: optional() },
      })
      .refine((own) => own.connection_string ?? own.storage_account, 'needs a connection_string or a storage_account'),
};

export type WarehouseType = keyof typeof warehouseSchemas;

export interface WarehouseConnection {
  type: WarehouseType;
  config: Record<string, unknown>;
}

export const isWarehouseType = (type: string): type is WarehouseType => Object.hasOwn(warehouseSchemas, type);
