// What one run shows: which checks fail over which rows, and which earlier failures it clears. No I/O.

import picomatch from 'picomatch';
import type { Check, Run } from '../../checks/run.ts';
import { withheldDigest } from '../../report/withheld-digests.ts';
import { shorten } from '../../report/wording.ts';
import { redact } from '../../support/secrets.ts';
import { isEarlierVersion } from '../version-order.ts';
import type { FailingCheck, FailingScope, Scope, Subject, Upstream } from './incident.ts';

export interface Failure {
  check: Pick<FailingCheck, 'key' | 'name' | 'type' | 'engine' | 'model' | 'field'>;
  scope: FailingScope;
}

export interface Observation {
  subject: Subject;
  at: number;
  runId: number | null;
  /** False for news that no run came. */
  isRun: boolean;
  upstream?: Upstream[] | undefined;
  failures: Failure[];
  clears(check: Failure['check'], scope: FailingScope): boolean;
}

/** A run dated further ahead came from a wrong clock, and would otherwise outlast every later one. */
export const clockToleranceMs = 86_400_000;
const longestText = 300;
const stateOfResult = { failed: 'breach', error: 'error', warning: 'warning' } as const;
/** The type of the checks that stand for a run that did not come. */
export const latenessType = 'lateness';

/** A rule that no row may break holds for any part of the rows that it holds for. Any other rule need not. */
function isAggregate({ type, category, diagnostics, result }: Check): boolean {
  if (result === 'error' || category === 'schema') return false;
  const allowsNoRow = /^(<?= 0|< 1)%?$/.test(diagnostics?.threshold ?? '');
  return !allowsNoRow || /row_count|_value$|freshness|anomaly|drift/.test(type);
}

/** Only Troth's own reports are known to hold every check of the contract. A custom validator belongs to its caller. */
const isInEveryReport = ({ engine, type }: Failure['check']): boolean => engine === 'troth' && type !== 'custom';

function covers(tested: Scope, failed: FailingScope): boolean {
  const isSamePlace = failed.location === null || tested.location === failed.location;
  if (tested.partition !== undefined && tested.partition !== failed.partition) return false;
  const mayDiffer = ([name, digest]: [string, string]): boolean => {
    const earlier = failed.variables?.[name];
    return earlier !== undefined && (earlier !== digest || digest === withheldDigest);
  };
  if (Object.entries(tested.variables ?? {}).some(mayDiffer)) return false;
  if (isSamePlace && tested.filter === failed.filter) return true;
  if (failed.isAggregate || (tested.filter !== undefined && tested.filter !== failed.filter)) return false;
  return isSamePlace || isInPattern(failed.location, tested.location);
}

/** Only `*` and `**` count, so that no posted text can make a pattern that is slow to match. */
function isInPattern(path: string | null, pattern: string | null): boolean {
  if (!path || !pattern?.includes('*') || path.includes('*') || pattern.length > 1000) return false;
  if (/[?[\]{}()!]/.test(pattern) || pattern.split(/\*+/).length > 4) return false;
  // Readers pass over such files, so a pass says nothing about them.
  return !/\/[._][^/]*$/.test(path) && picomatch.isMatch(path, pattern);
}

/** Gives the scope of each table's checks. */
function scopesOf(run: Run): (check: Pick<Check, 'model' | 'type' | 'variableDigests'>) => Scope {
  if (run.product) {
    const scope = { location: '', partition: run.product.partition ?? undefined };
    return () => scope;
  }
  const locations = new Map(run.datasets.map(({ model, location }) => [model, redact(location)]));
  // Filters go by a table's name and checks by its stored name, so one that matches no check applies to all.
  const filters = new Map(Object.entries(run.filters ?? {}));
  const models = new Set(run.checks.map(({ model }) => model));
  const unmatched = [...filters].filter(([table]) => !models.has(table)).map(([, condition]) => condition);
  const requested = redact(run.givenData ?? '');
  return ({ model, type, variableDigests }) => {
    const filter = (model === null ? undefined : filters.get(model)) ?? (unmatched.join(' and ') || undefined);
    const read = type === 'general' || model === null ? undefined : locations.get(model);
    const location = read ?? requested;
    const variables =
      location === '' && run.variableDigests ? { ...run.variableDigests, ...variableDigests } : variableDigests;
    return { location, filter: filter?.trim(), variables };
  };
}

/** A run that says it did not hold, and has no check to show for it, fails as a whole. */
function failingChecks(run: Run): Check[] {
  const failing = run.checks.filter(({ result }) => result === 'failed' || result === 'error');
  const warnings = run.warningsOpenIncidents ? run.checks.filter(({ result }) => result === 'warning') : [];
  const isShown = failing.some(({ result }) => run.result !== 'failed' || result === 'failed');
  if (isShown || run.result === 'passed' || run.result === 'warning') return [...failing, ...warnings];
  const whole = { key: 'run', type: 'general', name: 'The run holds', engine: 'troth', model: null, field: null };
  return [...failing, { ...whole, result: run.result, reason: 'The run did not hold, and names no check' } as Check];
}

export function observe(run: Run, runId: number | null, now: number): Observation {
  const stated = Date.parse(run.timestampStart);
  const isBelieved = run.product !== undefined || stated < now + clockToleranceMs;
  const at = isBelieved ? stated : now;
  const version = run.dataContractVersion ?? '';
  const scopeOf = scopesOf(run);
  const failing = failingChecks(run);
  const holds = failing.every(({ result }) => result === 'warning');
  let byKey: Map<string, Check> | undefined;

  /** Whether the run would have had this check, if it still applied. */
  function wouldInclude(check: Failure['check']): boolean {
    if (run.product) return holds;
    const isUnread = failing.some(({ type, model }) => type === 'general' && (model ?? check.model) === check.model);
    if (isUnread || run.unselectedChecks > 0) return false;
    const hasTable = check.model === null || run.checks.some(({ model }) => model === check.model);
    if (check.type === 'general') return hasTable;
    return hasTable && !run.metadataOnly && isInEveryReport(check) && run.checks.some(isInEveryReport);
  }

  function clears(check: Failure['check'], scope: FailingScope): boolean {
    if (!isBelieved || at < scope.lastAt || check.type === latenessType) return false;
    if (run.metadataOnly && !scope.isMetadata) return false;
    // An earlier version may ask for less under the same name. A product runs only what is deployed.
    if (!run.product && check.type !== 'general' && isEarlierVersion(version, scope.version)) return false;
    byKey ??= new Map(run.checks.map((own) => [own.key, own]));
    const own = byKey.get(check.key);
    if (!covers(scopeOf({ ...check, variableDigests: own?.variableDigests }), scope)) return false;
    if (!own) return wouldInclude(check);
    // A mean or a drift that had no values to measure has not been shown to be back in line.
    if (own.diagnostics?.no_values && scope.state !== 'error') return false;
    return own.result === 'passed' || (own.result === 'warning' && scope.state !== 'warning');
  }

  const failureOf = (check: Check): Failure => {
    const { key, type, engine, model, field } = check;
    const name = shorten(check.name, longestText);
    const code = check.diagnostics?.code;
    return {
      check: { key, name, type, engine, model, field },
      scope: {
        ...scopeOf(check),
        state: stateOfResult[check.result as keyof typeof stateOfResult],
        reason: shorten(redact(check.reason || name), longestText),
        since: at,
        lastAt: at,
        runId,
        version,
        code: typeof code === 'string' ? shorten(code, longestText) : undefined,
        isAggregate: isAggregate(check) || undefined,
        isMetadata: run.metadataOnly || type === 'field_is_present' || undefined,
      },
    };
  };
  const subject = { contract: run.dataContractId ?? '', server: run.server ?? '', major: run.product?.major ?? null };
  return { subject, at, runId, isRun: true, upstream: run.product?.upstream, failures: failing.map(failureOf), clears };
}

/** That a run is overdue, or with no `reason` that it no longer is. */
export interface Lateness {
  subject: Subject;
  check: 'missed_run' | 'stale';
  reason: string | undefined;
  upstream?: Upstream[] | undefined;
}

const latenessNames = { missed_run: 'Runs arrive on time', stale: 'It publishes on time' };

export function observeLateness({ subject, check: key, reason, upstream }: Lateness, at: number): Observation {
  const check = { key, name: latenessNames[key], type: latenessType, engine: 'troth', model: null, field: null };
  const scope = { location: '', state: 'overdue', since: at, lastAt: at, runId: null, version: '' } as const;
  const failures = reason === undefined ? [] : [{ check, scope: { ...scope, reason } }];
  const clears = (other: Failure['check']): boolean =>
    reason === undefined && other.type === latenessType && other.key === key;
  return { subject, at, runId: null, isRun: false, upstream, failures, clears };
}
