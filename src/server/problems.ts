// Turns errors into problem replies.

import { STATUS_CODES } from 'node:http';
import { HTTPException } from 'hono/http-exception';
import { DeployRefusedError } from '../products/validate/deploy-report.ts';
import { BreakingChangeError } from '../registry/breaking-change-error.ts';
import { isStoreUnavailable } from '../store/unavailable.ts';
import { asDiskFault, isDiskFault } from '../support/disk-fault.ts';
import { describeError, TrothError } from '../support/errors.ts';
import type { Log } from './log.ts';

/** Any other `TrothError` is the caller's mistake: 404 if its code ends in `not-found`, 409 in `exists`, else 422. */
const statusOfCode: Record<string, number> = {
  'body-malformed': 400,
  unauthenticated: 401,
  forbidden: 403,
  'address-not-allowed': 403,
  'path-not-allowed': 403,
  'code-not-trusted': 403,
  'quota-exceeded': 403,
  'method-not-allowed': 405,
  'breaking-change': 409,
  'version-changed': 409,
  'connection-in-use': 409,
  'pipeline-in-use': 409,
  'deploy-conflict': 409,
  'product-busy': 409,
  'product-in-use': 409,
  'rollback-refused': 409,
  'run-ended': 409,
  'delta-conflict': 409,
  'request-in-progress': 409,
  gone: 410,
  'body-too-large': 413,
  'body-not-json': 415,
  'rate-limited': 429,
  'http-unreachable': 502,
  'registry-error': 502,
  'issuer-unavailable': 503,
  'serving-unavailable': 503,
};

interface Issue {
  path: PropertyKey[];
  message: string;
  code: string;
}

const mostIssues = 10;

export class InvalidRequestError extends TrothError {
  /** As FastAPI lists them. */
  readonly errors: { loc: string[]; msg: string; type: string }[];

  constructor(target: string, issues: Issue[]) {
    const errors = issues.slice(0, mostIssues).map(({ path, message, code }) => ({
      loc: [target === 'json' ? 'body' : target, ...path.map(String)],
      msg: message,
      type: code,
    }));
    super('request-invalid', errors.map(({ loc, msg }) => `${loc.join('.')}: ${msg}`).join('; '));
    this.errors = errors;
  }
}

/** RFC 9457. */
export interface ProblemDetails {
  title: string;
  status: number;
  code: string;
  detail: string;
  [extension: string]: unknown;
}

/** The one place where errors become replies. An unexpected one is logged, and the caller learns nothing of it. */
export function problemOf(thrown: unknown, log: Log): ProblemDetails {
  const error = asDiskFault(thrown);
  const problem = (status: number, code: string, detail: string): ProblemDetails => ({
    title: STATUS_CODES[status] ?? 'Error',
    status,
    code,
    detail,
  });
  if (error instanceof HTTPException) return problem(error.status, 'body-malformed', error.message);
  if (!(error instanceof TrothError)) {
    log('error', 'unexpected error', { error: describeError(error instanceof Error ? error.stack : error) });
    return problem(500, 'unexpected', "The server could not answer; the cause is in the server's log");
  }
  const { code } = error;
  if (isStoreUnavailable(error)) {
    log('error', 'the store is unavailable', { error: describeError(error) });
    return problem(503, code, "The server cannot use its store for now; the cause is in the server's log");
  }
  if (isDiskFault(error)) {
    log('error', 'a disk cannot be written', { error: describeError(error) });
    return problem(503, code, "A disk of the server is full or read-only; the server's log names it");
  }
  const status = statusOfCode[code] ?? (code.endsWith('not-found') ? 404 : code.endsWith('exists') ? 409 : 422);
  if (error instanceof BreakingChangeError)
    return { ...problem(status, code, error.summary), breaking_changes: error.changes };
  return {
    ...problem(status, code, describeError(error)),
    ...(error instanceof InvalidRequestError && { errors: error.errors }),
    ...(error instanceof DeployRefusedError && { report: error.report }),
  };
}

export function problemResponse(problem: ProblemDetails): Response {
  const challenge = problem.status === 401 && { 'www-authenticate': 'Bearer' };
  const pause = problem.status === 503 && { 'retry-after': '1' };
  return new Response(JSON.stringify(problem), {
    status: problem.status,
    headers: { 'content-type': 'application/problem+json', ...challenge, ...pause },
  });
}
