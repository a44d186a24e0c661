// Finds an Azure storage account and its credentials.

import type { ContainerClient } from '@azure/storage-blob';
import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { parseHttpUrl } from '../../http/urls.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { loadOptional } from '../../support/package.ts';
import { rememberSecret } from '../../support/secrets.ts';
import type { StoreAccess } from '../data-file.ts';
import { textOption } from '../text-option.ts';

export interface AzureLocation {
  /** The location up to and including the container. */
  name: string;
  /** The account's blob host, where the location names one. */
  host: string | undefined;
  container: string;
  key: string;
}

type SignIn =
  | { by: 'principal'; tenant: string; client: string; secret: string; authorityHost: string | undefined }
  | { by: 'key'; account: string; key: string }
  | { by: 'signature'; token: string };

export interface AzureAccount {
  endpoint: string;
  /** Unset for anonymous requests. */
  signIn: SignIn | undefined;
  accessHint: string;
}

function parseConnectionString(text = ''): Record<string, string | undefined> {
  return Object.fromEntries(
    [...text.matchAll(/(\w+)=([^;]*)/g)].map(([, name = '', value]) => [name.toLowerCase(), value?.trim()]),
  );
}

export function findAccount({ name, host }: AzureLocation, access: StoreAccess): AzureAccount {
  const own = new ScopedSettings('AZURE', access);
  const connection = parseConnectionString(own.get('CONNECTION_STRING'));
  const ownAccount = own.get('STORAGE_ACCOUNT') ?? connection.accountname;
  const account =
    host?.split('.')[0] ?? own.get('STORAGE_ACCOUNT') ?? textOption(access, 'storageAccount') ?? ownAccount;
  const given = !connection.accountname || connection.accountname === account ? connection : {};
  const hostOf = (each: string): string => `${each}.blob.${given.endpointsuffix ?? 'core.windows.net'}`;

  const chosen = own.get('ENDPOINT_URL') ?? given.blobendpoint;
  const endpoint = chosen ?? textOption(access, 'endpointUrl') ?? (account && `https://${host ?? hostOf(account)}`);
  if (!endpoint) {
    throw new TrothError('location-invalid', `${name} names no storage account`, {
      hint: 'Write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set DATACONTRACT_AZURE_STORAGE_ACCOUNT.',
    });
  }
  const { hostname } = parseHttpUrl(endpoint, 'The endpoint');
  if (!chosen && !(ownAccount && hostname === hostOf(ownAccount)) && !own.trustsHost(hostname)) {
    return { endpoint, signIn: undefined, accessHint: describeError(untrustedHost(hostname)) };
  }
  const key = given.accountkey ?? own.get('STORAGE_ACCOUNT_KEY');
  const token = given.sharedaccesssignature ?? own.get('SAS_TOKEN');
  rememberSecret(key);
  rememberSecret(token);
  let signIn: SignIn | undefined;
  if (own.get('CLIENT_ID') || own.get('CLIENT_SECRET')) {
    const [tenant, client, secret] = [own.require('TENANT_ID'), own.require('CLIENT_ID'), own.require('CLIENT_SECRET')];
    signIn = { by: 'principal', tenant, client, secret, authorityHost: access.settings.get('AZURE_AUTHORITY_HOST') };
  } else if (key && account) signIn = { by: 'key', account, key };
  else if (token) signIn = { by: 'signature', token: token.replace(/^\?/, '') };
  const accessHint = signIn
    ? 'Check the credentials, and that they may list and read blobs (the role Storage Blob Data Reader).'
    : 'Set DATACONTRACT_AZURE_CONNECTION_STRING for this account, or _TENANT_ID, _CLIENT_ID and _CLIENT_SECRET.';
  return { endpoint, signIn, accessHint };
}

export async function containerClient({ endpoint, signIn }: AzureAccount, container: string): Promise<ContainerClient> {
  const blobs = await loadOptional('@azure/storage-blob', () => import('@azure/storage-blob'));
  const url = `${endpoint.replace(/\/$/, '')}/${container}`;
  // `Bucket` does the retrying, the same way for every store.
  const options = { retryOptions: { maxTries: 1 }, userAgentOptions: { userAgentPrefix: 'troth' } };
  if (signIn?.by === 'key')
    return new blobs.ContainerClient(url, new blobs.StorageSharedKeyCredential(signIn.account, signIn.key), options);
  if (signIn?.by !== 'principal')
    return new blobs.ContainerClient(signIn ? `${url}?${signIn.token}` : url, undefined, options);

  const { ClientSecretCredential } = await loadOptional('@azure/identity', () => import('@azure/identity'));
  const { tenant, client, secret, authorityHost } = signIn;
  // Discovery asks the public cloud whether the authority is genuine, and only the user's settings can name one.
  const principal = new ClientSecretCredential(tenant, client, secret, {
    authorityHost,
    disableInstanceDiscovery: true,
  });
  const getToken: typeof principal.getToken = (scopes, tokenOptions) =>
    principal.getToken(scopes, tokenOptions).catch((error) => {
      const [cause] = describeError(error).split(/[\r\n]| Trace ID:/);
      throw new TrothError('access-denied', `The service principal could not sign in to Microsoft Entra: ${cause}`);
    });
  return new blobs.ContainerClient(url, { getToken }, options);
}
