// Posts a run to a test-results API.

import type { Run } from '../checks/run.ts';
import type { Settings } from '../config/settings.ts';
import { postJson } from '../notify/post-json.ts';
import { toJsonReport } from '../report/json.ts';
import { withoutDigests } from '../report/withheld-digests.ts';

const entropyDataHosts = /(^|\.)(entropy-data|datamesh-manager|datacontract-manager)\.com$/;

function sameOrigin(url: URL, other: string | undefined): boolean {
  return other !== undefined && URL.canParse(other) && new URL(other).origin === url.origin;
}

/** Each credential goes only to the service that it belongs to. */
function credentialsFor(url: URL, settings: Settings, registryUrl: string | undefined): Record<string, string> {
  const isEntropyData =
    (url.protocol === 'https:' && entropyDataHosts.test(url.hostname)) ||
    sameOrigin(url, settings.get('ENTROPY_DATA_HOST'));
  const apiKey = isEntropyData ? settings.get('ENTROPY_DATA_API_KEY') : undefined;
  const token = sameOrigin(url, registryUrl) ? settings.get('TROTH_TOKEN') : undefined;
  return { ...(apiKey && { 'x-api-key': apiKey }), ...(token && { authorization: `Bearer ${token}` }) };
}

/** Posts a run to a test-results API, and gives back the page that the reply names. */
export async function publishRun(
  run: Run,
  url: string,
  settings: Settings,
  registryUrl?: string,
): Promise<string | undefined> {
  const isRegistry = URL.canParse(url) && sameOrigin(new URL(url), registryUrl);
  const sent = isRegistry ? run : withoutDigests(run);
  // That API has no result for a skipped check.
  const report = toJsonReport({ ...sent, checks: sent.checks.filter((check) => check.result !== 'skipped') });
  const credentials = URL.canParse(url) ? credentialsFor(new URL(url), settings, registryUrl) : {};
  const page = (await postJson(url, JSON.stringify(report), credentials)).get('location-html');
  return page && /^https?:\/\//.test(page) ? page : undefined;
}
