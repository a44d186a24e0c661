// Opens the bucket that a URL names.

import { TrothError } from '../../support/errors.ts';
import type { StoreAccess } from '../data-file.ts';
import { azureService, parseAzureLocation } from './azure-service.ts';
import { Bucket } from './bucket.ts';
import { gcsService, s3Service } from './s3-service.ts';

// With a query, such a URL carries its own signature and is fetched like any other.
const azureUrl = /^(az|azure|abfss?|wasbs?):|^https:\/\/\w+\.(blob|dfs)\.core\.windows\.net\/[^?]*$/i;

export const isWebUrl = (location: string): boolean => /^https?:/i.test(location) && !azureUrl.test(location);

/** The bucket that a URL names, and the rest of the URL, which is taken as written and not percent-decoded. */
export async function openBucket(location: string, access: StoreAccess): Promise<{ bucket: Bucket; key: string }> {
  if (azureUrl.test(location)) {
    const parsed = parseAzureLocation(location);
    return { bucket: new Bucket(azureService(parsed, access), access), key: parsed.key };
  }
  const [, scheme = '', name = '', key = ''] = /^([^:]+):\/\/([^/]*)\/?(.*)/s.exec(location) ?? [];
  if (/^s3[an]?$/i.test(scheme)) return { bucket: new Bucket(await s3Service(name, access), access), key };
  if (/^gc?s$/i.test(scheme)) return { bucket: new Bucket(gcsService(name, access), access), key };
  throw new TrothError('location-invalid', `Files cannot be listed at ${location}`, {
    hint: 'Use a local path, or a location that starts with s3://, gs://, az:// or abfss://.',
  });
}
