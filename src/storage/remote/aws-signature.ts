// Signs requests to AWS's services other than S3.

import { AwsV4Signer } from 'aws4fetch';
import { ScopedSettings } from '../../config/scoped-settings.ts';
import { TrothError } from '../../support/errors.ts';
import type { StoreAccess } from '../data-file.ts';
import { findAwsKeys } from './s3-credentials.ts';

export type SignAws = (
  url: URL,
  request: { method?: string; headers: Record<string, string>; body?: string },
) => Promise<Headers>;

export type AwsScope = Pick<StoreAccess, 'settings' | 'serverName' | 'trusted'>;

/** The region that the settings name. */
export function awsRegion(scope: AwsScope): string | undefined {
  const { settings } = scope;
  return (
    new ScopedSettings('S3', scope).get('REGION') ?? settings.get('AWS_REGION') ?? settings.get('AWS_DEFAULT_REGION')
  );
}

/** Gives the headers for a request. The keys are those of `DATACONTRACT_S3_*`, else AWS's standard ones. */
export async function signAwsRequest(service: string, region: string | undefined, scope: AwsScope): Promise<SignAws> {
  const own = new ScopedSettings('S3', scope);
  const findKeys = await findAwsKeys(own, scope.settings);
  return async (url, request) => {
    const keys = await findKeys();
    if (!keys) {
      throw new TrothError('credentials-unavailable', `No AWS credentials were found to sign in to ${url.hostname}`, {
        hint: `Set ${own.variable('ACCESS_KEY_ID')} and ${own.variable('SECRET_ACCESS_KEY')}, or AWS_PROFILE.`,
      });
    }
    const where = region ?? awsRegion(scope) ?? 'us-east-1';
    return (await new AwsV4Signer({ ...keys, ...request, url: url.href, service, region: where }).sign()).headers;
  };
}
