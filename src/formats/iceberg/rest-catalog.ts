// Opens a table through an Iceberg REST catalog.

import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { Settings } from '../../config/settings.ts';
import { send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { parseHttpUrl } from '../../http/urls.ts';
import type { FileRequest, FileSet, StoreAccess } from '../../storage/data-file.ts';
import { isRemote } from '../../storage/object-store.ts';
import { textOption } from '../../storage/text-option.ts';
import { TrothError } from '../../support/errors.ts';
import { parseWithLongs } from '../../support/long-json.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { unreadableAs } from '../unreadable.ts';
import type { TableMetadata } from './metadata.ts';
import { snapshotFiles } from './snapshot-files.ts';
import { TableStorage } from './table-storage.ts';

type Properties = Record<string, string | undefined>;
type Sign = (url: URL, headers: Record<string, string>) => Promise<Headers | Record<string, string>>;

interface LoadedTable {
  metadata: TableMetadata;
  config?: Properties;
  'storage-credentials'?: { prefix: string; config: Properties }[];
}

/** PyIceberg's catalog properties, as JSON or as `key=value` pairs between commas. */
function extraProperties(own: ScopedSettings): Properties {
  const text = own.get('PROPERTIES')?.trim() ?? '';
  try {
    const pairs: [string, unknown][] = text.startsWith('{')
      ? Object.entries(JSON.parse(text))
      : [...text.matchAll(/([^,=]+)=([^,]*)/g)].map(([, key = '', value]) => [key.trim(), value]);
    for (const [key, value] of pairs)
      if (/token$|credential|secret|authorization/i.test(key)) rememberSecret(String(value));
    return Object.fromEntries(pairs.map(([key, value]) => [key, String(value).trim()]));
  } catch {
    throw new TrothError('setting-invalid', `${own.variable('PROPERTIES')} is not valid JSON`);
  }
}

function readReply<Result>(
  url: URL,
  reply: () => Promise<Response>,
  signal: AbortSignal | undefined,
  table?: string,
): Promise<Result> {
  const read = async (response: Response): Promise<Result> => {
    const { ok, status } = response;
    const text = await response.text();
    if (ok && text.trimStart().startsWith('{')) return parseWithLongs(text);
    const said =
      /"(?:message|error_description)"\s*:\s*"((?:[^"\\]|\\.){0,300})/.exec(text)?.[1] ??
      (ok ? 'not with JSON' : 'with no reason');
    if (status === 404 && table)
      throw new TrothError('table-missing', `There is no table ${table} in ${url.origin}: ${said}`);
    const hint = [401, 403].includes(status)
      ? 'Check DATACONTRACT_ICEBERG_TOKEN or DATACONTRACT_ICEBERG_CREDENTIAL.'
      : undefined;
    throw new TrothError(
      'connection-failed',
      `The Iceberg catalog answered ${status} at ${url.origin}${url.pathname}: ${said}`,
      { hint },
    );
  };
  return withRetries(url.origin, reply, read, { signal });
}

/** OAuth's client credentials grant. A credential without a colon is a secret alone. */
async function fetchToken(
  base: string,
  credential: string,
  properties: Properties,
  signal: AbortSignal | undefined,
): Promise<string> {
  const [, id, secret = ''] = /^(?:([^:]*):)?(.*)$/s.exec(credential) ?? [];
  rememberSecret(secret);
  const { scope = 'catalog', audience, resource } = properties;
  const fields = { grant_type: 'client_credentials', client_id: id, client_secret: secret, scope, audience, resource };
  const body = String(
    new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => !!field[1])),
  );
  const url = parseHttpUrl(properties['oauth2-server-uri'] ?? `${base}/v1/oauth/tokens`, 'The token endpoint');
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const { access_token } = await readReply<{ access_token: string }>(
    url,
    () => send(url, { method: 'POST', headers, body, signal }),
    signal,
  );
  rememberSecret(access_token);
  return access_token;
}

async function signer(base: string, isTrusted: boolean, properties: Properties, access: StoreAccess): Promise<Sign> {
  const own = new ScopedSettings('ICEBERG', access);
  const { hostname } = new URL(base);
  const [, awsService, awsRegion] = /^(s3tables|glue)\.([a-z0-9-]+)\.amazonaws\.com$/.exec(hostname) ?? [];
  const service = properties['rest.signing-name'] ?? own.get('SIGNING_NAME') ?? awsService;
  const [given, credential] = [properties.token ?? own.get('TOKEN'), properties.credential ?? own.get('CREDENTIAL')];
  const hasSecrets = service ?? given ?? credential ?? Object.keys(properties).find((key) => key.startsWith('header.'));
  if (hasSecrets && !isTrusted) throw untrustedHost(hostname);
  if (service) {
    // A stored connection may name any catalog, and the machine's own keys must not sign for it.
    if (!own.trustsHost(hostname) && !new ScopedSettings('S3', access).get('ACCESS_KEY_ID'))
      throw untrustedHost(hostname);
    const { signAwsRequest } = await import('../../storage/remote/aws-signature.ts');
    const sign = await signAwsRequest(service, properties['rest.signing-region'] ?? awsRegion, access);
    return (url, headers) => sign(url, { headers });
  }
  const token = given ?? (credential && (await fetchToken(base, credential, properties, access.signal)));
  return async (_, headers) => ({ ...headers, ...(token && { authorization: `Bearer ${token}` }) });
}

/** Keys that the catalog lends for this table win over the user's own. */
function storageAccess(loaded: LoadedTable, properties: Properties, request: FileRequest): FileRequest {
  const [lent] = (loaded['storage-credentials'] ?? [])
    .filter(({ prefix }) => `${loaded.metadata.location}/`.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const [own, s3] = [new ScopedSettings('ICEBERG', request), new ScopedSettings('S3', request)];
  const config: Properties = {
    's3.access-key-id': own.get('S3_ACCESS_KEY_ID'),
    's3.secret-access-key': own.get('S3_SECRET_ACCESS_KEY'),
    ...properties,
    ...loaded.config,
    ...lent?.config,
  };
  const region = config['s3.region'] ?? config['client.region'] ?? request.options.region;
  const options = { ...request.options, endpointUrl: request.options.endpointUrl ?? config['s3.endpoint'], region };
  const endpoint = { DATACONTRACT_S3_ENDPOINT_URL: own.get('S3_ENDPOINT') ?? s3.get('ENDPOINT_URL') };
  const key = config['s3.access-key-id'];
  if (!key) {
    // AWS's standard chain would sign in as the machine, for whoever wrote the contract or runs the catalog.
    if (request.trusted || !/^s3/i.test(loaded.metadata.location) || s3.get('ACCESS_KEY_ID'))
      return { ...request, options, settings: request.settings.with(endpoint) };
    throw new TrothError('credentials-unavailable', 'The catalog of a fetched contract lent no keys to its store', {
      hint: 'Set DATACONTRACT_S3_ACCESS_KEY_ID and DATACONTRACT_S3_SECRET_ACCESS_KEY, or give the connection its own.',
    });
  }
  const settings = new Settings({
    ...endpoint,
    DATACONTRACT_S3_ACCESS_KEY_ID: key,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: config['s3.secret-access-key'],
    DATACONTRACT_S3_SESSION_TOKEN: config['s3.session-token'],
    DATACONTRACT_ICEBERG_EXTRA_LOCATIONS: own.get('EXTRA_LOCATIONS'),
  });
  // Lent keys may go wherever their lender says.
  const isLent = key === (lent?.config['s3.access-key-id'] ?? loaded.config?.['s3.access-key-id']);
  return { ...request, options, settings, trusted: request.trusted || isLent };
}

/** `name` may hold its namespace, before a dot. */
export async function openCatalogTable(request: FileRequest, name: string): Promise<FileSet> {
  const own = new ScopedSettings('ICEBERG', request);
  const option = (key: string, setting: string): string | undefined => own.get(setting) ?? textOption(request, key);
  const kind = own.get('CATALOG_TYPE') ?? 'rest';
  const written = option('catalogUrl', 'CATALOG_URL') ?? '';
  if (kind !== 'rest' || !/^https?:/i.test(written)) {
    throw new TrothError(
      'server-unsupported',
      'Only a REST catalog of Iceberg tables can be read, at an http(s) catalogUrl',
      {
        hint: "For another catalog, name the table's folder or metadata file, with format: iceberg.",
      },
    );
  }
  const url = parseHttpUrl(written, 'The catalog');
  const base = `${url.origin}${url.pathname}`.replace(/\/+$/, '');
  const steps = (name.includes('.') ? name : `${option('namespace', 'NAMESPACE') ?? ''}.${name}`).split('.');
  if (steps.includes(''))
    throw new TrothError('server-incomplete', `The server "${request.serverName}" has no namespace for ${name}`);

  const given = extraProperties(own);
  const isTrusted = own.get('CATALOG_URL') !== undefined || own.trustsHost(url.hostname);
  const sign = await signer(base, isTrusted, given, request);
  const headers = Object.fromEntries([
    ['x-iceberg-access-delegation', 'vended-credentials'],
    ...Object.entries(given).flatMap(([key, value]) =>
      key.startsWith('header.') ? [[key.slice(7).toLowerCase(), value]] : [],
    ),
  ]);
  const { signal } = request;
  const get = <Result>(path: string, table?: string): Promise<Result> => {
    const target = new URL(`${base}/v1/${path}`);
    return readReply(target, async () => send(target, { headers: await sign(target, headers), signal }), signal, table);
  };
  const warehouse = given.warehouse ?? option('warehouse', 'WAREHOUSE');
  const config = await get<{ defaults?: Properties; overrides?: Properties }>(
    warehouse ? `config?warehouse=${encodeURIComponent(warehouse)}` : 'config',
  );
  const properties = { ...config.defaults, ...(isTrusted && given), ...config.overrides };
  const namespace = steps
    .slice(0, -1)
    .map(encodeURIComponent)
    .join(properties['namespace-separator'] ?? '%1F');
  const prefix = properties.prefix ? `${properties.prefix}/` : '';
  const loaded = await get<LoadedTable>(
    `${prefix}namespaces/${namespace}/tables/${encodeURIComponent(steps.at(-1) ?? '')}`,
    steps.join('.'),
  );

  const open = async (): Promise<FileSet> => {
    const { location } = loaded.metadata;
    // A catalog that the user did not choose must not lead the run to this machine's files.
    if (!isRemote(location) && !request.trusted)
      throw new TrothError(
        'path-not-allowed',
        `The catalog of a fetched contract puts ${name} on this machine, at ${location}`,
      );
    const storage = new TableStorage(location, location, storageAccess(loaded, properties, request));
    return snapshotFiles(loaded.metadata, storage, request, `the catalog at ${url.origin}`);
  };
  return open().catch(unreadableAs('an Iceberg table', steps.join('.')));
}
