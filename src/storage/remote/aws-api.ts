// Calls AWS's services other than S3.

import { send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { parseHttpUrl } from '../../http/urls.ts';
import { TrothError } from '../../support/errors.ts';
import { type AwsScope, signAwsRequest } from './aws-signature.ts';

/** Posts one action, and gives the reply's text. A refusal is a `TrothError` with the code `http-status`. */
export type AwsCall = (headers: Record<string, string>, body: string) => Promise<string>;

export const jsonAction = (target: string): Record<string, string> => ({
  'content-type': 'application/x-amz-json-1.1',
  'x-amz-target': target,
});

export function awsEndpoint(service: string, region: string): string {
  if (!/^[a-z0-9-]+$/.test(region)) throw new TrothError('location-invalid', `"${region}" is no region`);
  return `https://${service}.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
}

export async function awsApi(
  service: string,
  region: string,
  scope: AwsScope,
  endpoint = awsEndpoint(service, region),
): Promise<AwsCall> {
  const url = parseHttpUrl(endpoint, 'The endpoint');
  const sign = await signAwsRequest(service, region, scope);
  const read = async (response: Response): Promise<string> => {
    const text = await response.text();
    if (response.ok) return text;
    const [, inJson, inXml] = /"message"\s*:\s*("(?:[^"\\]|\\.)*")|<Message>([^<]*)/i.exec(text) ?? [];
    const reason = inJson ? JSON.parse(inJson) : (inXml ?? 'it gave no reason');
    // AWS says so with the status 400. Any other error is tried again.
    if (/Throttling|TooManyRequests/.test(text)) throw new Error(reason);
    throw new TrothError('http-status', `HTTP ${response.status} ${reason}`);
  };
  return (headers, body) => {
    const post = async (): Promise<Response> =>
      send(url, { method: 'POST', headers: await sign(url, { method: 'POST', headers, body }), body });
    return withRetries(url.origin, post, read, { firstDelayMs: 500 });
  };
}
