// Runs statements on BigQuery.

import { setTimeout as sleep } from 'node:timers/promises';
import type { BigQuery, Job } from '@google-cloud/bigquery';
import { type Connection, cancellable, type Rows, toCell } from '../../sql/connection.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { loadOptional } from '../../support/package.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';

const product = 'BigQuery';
const scopes = ['https://www.googleapis.com/auth/cloud-platform'];

export interface BigQueryConnection extends Connection {
  /** For the catalog, whose API is free while each `INFORMATION_SCHEMA` query is billed. */
  client: BigQuery;
}

/** A key file's content, for a caller that holds it in a secret store. */
function givenKey(settings: ServerSettings): Record<string, string> | undefined {
  const text = settings.get('SERVICE_ACCOUNT_KEY');
  if (text === undefined) return undefined;
  try {
    const key = JSON.parse(text);
    rememberSecret(key.private_key);
    if (key.client_email && key.private_key) return key;
  } catch {
    // The parser's own message quotes the key.
  }
  throw new TrothError(
    'setting-invalid',
    `${settings.variable('SERVICE_ACCOUNT_KEY')} is not the JSON of a service account's key`,
  );
}

async function signIn(settings: ServerSettings, billingProject: string): Promise<BigQuery> {
  const { BigQuery } = await loadOptional('@google-cloud/bigquery', () => import('@google-cloud/bigquery'));
  const apiEndpoint = settings.get('API_ENDPOINT');
  const credentials = givenKey(settings);
  const key = credentials ? { credentials } : { keyFilename: settings.get('ACCOUNT_INFO_JSON_PATH') };
  const options = { projectId: billingProject, apiEndpoint, location: settings.get('LOCATION'), userAgent: 'troth' };
  const targetPrincipal = settings.get('IMPERSONATION_ACCOUNT');
  if (!targetPrincipal) return new BigQuery({ ...options, ...key });
  const { GoogleAuth, Impersonated } = await loadOptional('google-auth-library', () => import('google-auth-library'));
  const sourceClient = await new GoogleAuth({ ...key, scopes, projectId: billingProject }).getClient();
  const authClient = new Impersonated({
    sourceClient,
    targetPrincipal,
    targetScopes: scopes,
  });
  return new BigQuery({ ...options, authClient });
}

type ApiError = Error & { errors?: { reason?: string }[] };
const reasonOf = (error: ApiError): string => error.errors?.[0]?.reason ?? '';

/** The client repeats a request that failed, but a job that ended for one of these reasons has to be started anew. */
const passingFault = /^(job)?(backendError|internalError|rateLimitExceeded)$/i;
const retryDelaysMs = [1000, 4000];

/**
 * Only a fault in the SQL blames the statement, and a column that it may not read is one. A job over the cap must not be
 * tried again in cheaper parts.
 */
function jobFailure(error: ApiError): TrothError {
  const isInTheSql = /^(invalid|invalidQuery|notFound|accessDenied|resourcesExceeded)$/.test(reasonOf(error));
  if (isInTheSql && !/bytes billed/i.test(error.message)) return queryFailure(product, error);
  return new TrothError('job-failed', `${product}: ${describeError(error)}`);
}

async function readResult(job: Job, maxRows: number | undefined, signal: AbortSignal | undefined): Promise<Rows> {
  const result: Rows = { names: [], rows: [] };
  for (let pageToken: string | undefined; !signal?.aborted; ) {
    // Unparsed values are text, so integers and decimals stay exact.
    const [rows, next, reply] = await job.getQueryResults({
      autoPaginate: false,
      skipParsing: true,
      maxResults: maxRows,
      pageToken,
    });
    const fields = (reply?.schema?.fields ?? []).map(({ name = '', type }) => ({ name, type }));
    if (fields.length > 0) result.names = fields.map(({ name }) => name);
    for (const { f: cells } of rows as { f: { v: unknown }[] }[]) {
      result.rows.push(
        cells.map(({ v }, index) =>
          toCell(v !== null && fields[index]?.type === 'TIMESTAMP' ? new Date(Number(v) / 1000) : v),
        ),
      );
    }
    if (!next || result.rows.length >= (maxRows ?? Number.POSITIVE_INFINITY)) break;
    pageToken = next.pageToken;
  }
  return result;
}

export async function connectBigQuery(
  settings: ServerSettings,
  project: string,
  dataset: string,
): Promise<BigQueryConnection> {
  const billingProject = settings.get('BILLING_PROJECT') ?? project;
  // Queries are billed to this project and appear in its history, so a fetched contract may not choose it.
  if (!settings.get('BILLING_PROJECT')) settings.assertTrusted(project, 'PROJECT');
  const cap = settings.number('MAXIMUM_BYTES_BILLED');
  if (cap !== undefined && cap < 1)
    throw new TrothError('setting-invalid', `${settings.variable('MAXIMUM_BYTES_BILLED')} must be at least 1`);
  const maximumBytesBilled = cap?.toFixed(0);
  const client = await signIn(settings, billingProject).catch((error) =>
    Promise.reject(error instanceof TrothError ? error : connectionFailure(product, project, error)),
  );
  return {
    client,
    query(sql, { signal, maxRows } = {}) {
      let started: Promise<Job> | undefined;
      const run = async ([delayMs, ...laterDelays] = retryDelaysMs): Promise<Rows> => {
        started = client
          .createQueryJob({
            query: sql,
            defaultDataset: { projectId: project, datasetId: dataset },
            labels: { application: 'troth' },
            jobTimeoutMs: Math.ceil(settings.statementSeconds + 1) * 1000,
            maximumBytesBilled,
          })
          .then(([job]) => job);
        try {
          return await readResult(await started, maxRows, signal);
        } catch (error) {
          if (delayMs === undefined || !passingFault.test(reasonOf(error as ApiError))) throw error;
          await sleep(delayMs, undefined, { signal });
          return run(laterDelays);
        }
      };
      return cancellable(
        signal,
        () => run().catch((error) => Promise.reject(jobFailure(error))),
        async () => (await started)?.cancel(),
      );
    },
    close: async () => {},
  };
}
