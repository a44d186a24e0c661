// S3 and Google Cloud Storage, as buckets.

import { AwsV4Signer } from 'aws4fetch';
import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { send } from '../../http/client.ts';
import { parseHttpUrl, urlBelow } from '../../http/urls.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { xmlRecords } from '../../support/xml.ts';
import type { StoreAccess } from '../data-file.ts';
import { textOption } from '../text-option.ts';
import type { BucketRequest, BucketService } from './bucket.ts';
import { findAwsKeys, type KeySource, keysFrom } from './s3-credentials.ts';

interface S3Target {
  name: string;
  bucket: string;
  /** Undefined for AWS itself. */
  endpoint: string | undefined;
  region: string;
  keys: KeySource;
  accessHint: string;
}

const regionName = /^[\w-]+$/;

function bucketUrl({ bucket, endpoint }: S3Target, region: string): string {
  if (endpoint) return `${endpoint.replace(/\/$/, '')}/${bucket}`;
  const host = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  // A dot in the name would not match the certificate's wildcard.
  return /^[a-z0-9-]+$/.test(bucket) ? `https://${bucket}.${host}` : `https://${host}/${bucket}`;
}

function readListing(xml: string): ReturnType<BucketService['readListing']> {
  const [page] = xmlRecords(xml, 'ListBucketResult');
  if (!page || (page.IsTruncated === 'true' && !page.NextContinuationToken)) return undefined;
  const objects = xmlRecords(xml, 'Contents').map(({ Key = '', Size, LastModified = '', ETag }) => ({
    key: Key,
    size: Number(Size),
    modifiedAt: new Date(LastModified),
    etag: ETag,
  }));
  return { objects, nextPage: page.IsTruncated === 'true' ? page.NextContinuationToken : undefined };
}

function serviceFor(target: S3Target, signal: AbortSignal | undefined): BucketService {
  if (!/^\w[\w.-]*$/.test(target.bucket))
    throw new TrothError('location-invalid', `${target.name} names no valid bucket`);
  if (!regionName.test(target.region)) throw new TrothError('location-invalid', `"${target.region}" is no region`);
  const cache = new Map<string, ArrayBuffer>();
  let { region } = target;
  const sendIn = async (
    where: string,
    { method = 'GET', key, query, headers, body }: BucketRequest,
  ): Promise<Response> => {
    const url = urlBelow(bucketUrl(target, where), key, query);
    const keys = await target.keys();
    const signer =
      keys && new AwsV4Signer({ ...keys, url: url.href, method, headers, service: 's3', region: where, cache });
    const signed = signer ? (await signer.sign()).headers : headers;
    return send(url, { method, headers: signed, body: body?.(), signal, raw: true });
  };
  return {
    name: target.name,
    async send(request) {
      const tried = region;
      const reply = await sendIn(tried, request);
      const actual = reply.headers.get('x-amz-bucket-region');
      if (reply.status < 300 || !actual || actual === tried || !regionName.test(actual)) return reply;
      await reply.body?.cancel();
      region = actual;
      return sendIn(actual, request);
    },
    listQuery: (prefix, { after, shallow }, pageToken) => ({
      'list-type': '2',
      prefix,
      ...(shallow && { delimiter: '/' }),
      ...(pageToken ? { 'continuation-token': pageToken } : after && { 'start-after': after }),
    }),
    readListing,
    accessHint: () => target.accessHint,
  };
}

/** The endpoint, and why it gets no credentials if it does not. */
function chooseEndpoint(
  own: ScopedSettings,
  access: StoreAccess,
  fallback?: string,
): { endpoint?: string; withheld?: string } {
  const [chosen, written] = [own.get('ENDPOINT_URL'), textOption(access, 'endpointUrl')];
  const text = chosen ?? written ?? fallback;
  if (text === undefined) return {};
  const url = parseHttpUrl(text.includes('://') ? text : `https://${text}`, 'The endpoint');
  const isTrusted = text === chosen || text === fallback || own.trustsHost(url.hostname);
  return { endpoint: url.href, ...(!isTrusted && { withheld: describeError(untrustedHost(url.hostname)) }) };
}

const anonymous: KeySource = async () => undefined;

export async function s3Service(bucket: string, access: StoreAccess): Promise<BucketService> {
  const { settings, signal } = access;
  const own = new ScopedSettings('S3', access);
  const { endpoint, withheld } = chooseEndpoint(
    own,
    access,
    settings.get('AWS_ENDPOINT_URL_S3') ?? settings.get('AWS_ENDPOINT_URL'),
  );
  const region =
    own.get('REGION') ??
    textOption(access, 'region') ??
    settings.get('AWS_REGION') ??
    settings.get('AWS_DEFAULT_REGION') ??
    'us-east-1';
  const keys = withheld ? anonymous : await findAwsKeys(own, settings);
  const accessHint = (await keys())
    ? 'Check the credentials, and that they may list the bucket and read its objects.'
    : 'No credentials were found. Set DATACONTRACT_S3_ACCESS_KEY_ID and DATACONTRACT_S3_SECRET_ACCESS_KEY.';
  return serviceFor(
    { name: `s3://${bucket}`, bucket, endpoint, region, keys, accessHint: withheld ?? accessHint },
    signal,
  );
}

/** Google Cloud Storage speaks S3's protocol to holders of HMAC keys. */
export function gcsService(bucket: string, access: StoreAccess): BucketService {
  const own = new ScopedSettings('GCS', access);
  const { endpoint, withheld } = chooseEndpoint(own, access, 'https://storage.googleapis.com');
  const hmac = withheld ? undefined : keysFrom(own, ['KEY_ID', 'SECRET']);
  const accessHint = hmac
    ? 'Check the HMAC key, and that its account may list and read objects.'
    : 'Set DATACONTRACT_GCS_KEY_ID and DATACONTRACT_GCS_SECRET to an HMAC key.';
  const target = { name: `gs://${bucket}`, bucket, endpoint, region: 'auto', keys: async () => hmac };
  return serviceFor({ ...target, accessHint: withheld ?? accessHint }, access.signal);
}
