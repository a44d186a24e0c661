// Failures as PostgreSQL reports them, with the SQLSTATE that drivers choose an exception by.
import { withoutServerPaths } from '../../products/server-paths.ts';
import type { Services } from '../context.ts';
import { problemOf } from '../problems.ts';
import { tenantContext } from '../tenant-context.ts';

export const sqlStates = {
  warning: '01000',
  protocolViolation: '08P01',
  notSupported: '0A000',
  invalidEncoding: '22021',
  invalidSetting: '22023',
  invalidText: '22P02',
  invalidBinary: '22P03',
  readOnly: '25006',
  noTransaction: '25P01',
  failedTransaction: '25P02',
  unknownStatement: '26000',
  notAuthorized: '28000',
  invalidPassword: '28P01',
  unknownCursor: '34000',
  unknownSavepoint: '3B001',
  ruleViolation: '42000',
  forbidden: '42501',
  syntaxError: '42601',
  unknownColumn: '42703',
  unknownObject: '42704',
  unknownFunction: '42883',
  unknownTable: '42P01',
  duplicateCursor: '42P03',
  duplicateStatement: '42P05',
  outOfMemory: '53200',
  tooManyConnections: '53300',
  rateLimited: '53400',
  pastLimit: '54000',
  notReady: '55000',
  cancelled: '57014',
  shuttingDown: '57P01',
  unavailable: '58000',
  internal: 'XX000',
} as const;

export type SqlState = keyof typeof sqlStates;

export class SqlError extends Error {
  readonly state: SqlState;
  /** Where PostgreSQL raises it, for the few errors that drivers recognise by that. */
  readonly routine: string | undefined;

  constructor(state: SqlState, message: string, routine?: string) {
    super(message);
    this.state = state;
    this.routine = routine;
  }

  /** Whether the connection ends with it. */
  get isFatal(): boolean {
    return ['protocolViolation', 'notAuthorized', 'invalidPassword', 'tooManyConnections'].includes(this.state);
  }
}

const stateOfCode: Record<string, SqlState> = {
  unauthenticated: 'invalidPassword',
  forbidden: 'forbidden',
  'product-not-found': 'unknownTable',
  gone: 'unknownTable',
  'product-unpublished': 'notReady',
  'query-stopped': 'cancelled',
  'rate-limited': 'rateLimited',
  'result-too-large': 'pastLimit',
  'memory-limit': 'outOfMemory',
};

const stateOfComplaint: [RegExp, SqlState][] = [
  [/^syntax error/, 'syntaxError'],
  [/^Referenced column|does not have a column named/, 'unknownColumn'],
  [/Function with name|^No function matches/, 'unknownFunction'],
  [/^relation ".*" does not exist/, 'unknownTable'],
  [/^Could not convert|^invalid \w+ field|field value out of range/, 'invalidText'],
];

/** It says no more than the HTTP API would. */
export function sqlErrorOf(thrown: unknown, services: Services, tenant: string | undefined): SqlError {
  if (thrown instanceof SqlError) return thrown;
  const { code, status, detail } = problemOf(thrown, services.log);
  const ofStatus = status === 500 ? 'internal' : status > 500 ? 'unavailable' : 'ruleViolation';
  const state = stateOfCode[code] ?? stateOfComplaint.find(([pattern]) => pattern.test(detail))?.[1] ?? ofStatus;
  return new SqlError(state, tenant ? withoutServerPaths(detail, tenantContext(services, tenant)) : detail);
}
