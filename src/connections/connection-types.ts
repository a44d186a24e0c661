// What each type of stored connection holds, and which of that is secret.

import * as z from 'zod';
import { TrothError } from '../support/errors.ts';
import { throwIfInvalid } from '../support/problems.ts';
import { isSecretName, redact, rememberSecret } from '../support/secrets.ts';
import { didYouMean } from '../support/suggest.ts';
import { unlocatedYaml } from '../support/yaml/parse.ts';
import { validateYaml } from '../support/yaml/problems.ts';
import { fileKeys, httpShape, paginationSchema, text } from './source-keys.ts';
import { type WarehouseConnection, warehouseSchemas } from './warehouse-types.ts';

const optional = () => text().optional();

const database = () =>
  z.strictObject({
    host: text(),
    port: z.coerce.number().int().min(1).max(65_535).optional(),
    database: text(),
    schema: optional(),
    username: optional(),
    password: z.string().optional(),
    ssl_mode: optional(),
  });

const configSchemas = {
  file: () => z.strictObject({ path: text(), ...fileKeys() }),
  s3: () =>
    z.strictObject({
      bucket: text(),
      prefix: z.string().optional(),
      endpoint: optional(),
      region: optional(),
      path_style: z.boolean().optional(),
      access_key_id: optional(),
      secret_access_key: optional(),
      session_token: optional(),
      ...fileKeys(),
    }),
  http: () => {
    const rest = { ...httpShape(), pagination: paginationSchema().optional() };
    return z
      .strictObject({ ...rest, base_url: text(), auth_type: z.enum(['bearer', 'none']).optional(), token: optional() })
      .refine((config) => config.auth_type !== 'bearer' || config.token, 'auth_type bearer needs a token');
  },
  postgres: database,
  mysql: database,
  kafka: () =>
    z.strictObject({
      brokers: z.union([text(), z.array(text()).min(1)]),
      security_protocol: z.enum(['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']).optional(),
      sasl_mechanism: optional(),
      username: optional(),
      password: optional(),
    }),
};

export type ConnectionType = keyof typeof configSchemas;
const storedSchemas = { ...configSchemas, ...warehouseSchemas };
export const connectionTypes = Object.keys(storedSchemas) as StoredConnection['type'][];

export type Connection = {
  [Type in ConnectionType]: { type: Type; config: z.output<ReturnType<(typeof configSchemas)[Type]>> };
}[ConnectionType];

/** Products read from a `Connection`. Contracts are tested through any. */
export type StoredConnection = Connection | WarehouseConnection;

const otherNames: Record<string, StoredConnection['type']> = {
  mssql: 'sqlserver',
  postgresql: 'postgres',
  redshift: 'postgres',
  mariadb: 'mysql',
  redpanda: 'kafka',
  rest_api: 'http',
};

export function parseConnection(writtenType: string, config: unknown): StoredConnection {
  const type = connectionTypes.find((known) => known === writtenType || known === otherNames[writtenType]);
  if (!type) {
    throw new TrothError('connection-invalid', `The connector type "${writtenType}" is not supported`, {
      hint: didYouMean(writtenType, connectionTypes) ?? `Use one of ${connectionTypes.join(', ')}.`,
    });
  }
  maskSecrets(config);
  const { data, problems } = validateYaml(unlocatedYaml(config, `${type} config`), storedSchemas[type]() as z.ZodType);
  throwIfInvalid('connection-invalid', problems);
  return { type, config: data } as StoredConnection;
}

/** Any header may carry a credential, whatever it is called. */
const isSecretKey = (key: string): boolean => isSecretName(key) || ['key', 'headers', 'access_key_id'].includes(key);

/** A copy that is safe to show. From then on its secrets are masked in every message too. */
export function maskSecrets(value: unknown, isSecret = false): unknown {
  if (Array.isArray(value)) return value.map((item) => maskSecrets(item, isSecret));
  if (typeof value === 'object' && value !== null) {
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [key, maskSecrets(inner, isSecret || isSecretKey(key))]),
    );
  }
  if (!isSecret) return typeof value === 'string' ? redact(value) : value;
  rememberSecret(String(value));
  return '***';
}

/** Whether a manifest's value holds a credential that is written out, rather than named by a `${VARIABLE}`. */
export function isLiteralSecret(value: unknown, key = ''): boolean {
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).some(([name, inner]) =>
      isLiteralSecret(inner, key === 'auth' && name === 'key' ? 'api_key' : name),
    );
  }
  if (typeof value !== 'string' || value.includes('${') || key === 'primary_key') return false;
  return isSecretName(key.replaceAll('-', '_')) || redact(value) !== value;
}
