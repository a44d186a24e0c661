// Runs in the shape of Akad's results, and back.

import { newCheck, newRun } from '../checks/outcome.ts';
import type { Check, CheckCategory, CheckResult, Run } from '../checks/run.ts';
import { printable, runTitle, verdictOf } from './wording.ts';

export type AkadStatus = 'COMPLIANT' | 'BREACH' | 'ERROR';

export interface AkadClause {
  clause_type: string;
  clause_target: string | null;
  status: 'PASS' | 'FAIL' | 'SKIPPED' | 'ERROR';
  expected: string;
  observed: string;
  message: string;
}

/** Akad's `ValidationResult`, as its client posts it. */
export interface AkadResult {
  contract_name: string;
  contract_version: string;
  dataset_location: string;
  validated_at: string;
  overall_status: AkadStatus;
  row_count: number | null;
  clause_results: AkadClause[];
  error_message: string | null;
}

const clauseTypes = new Map([
  ['field_is_present', 'schema.column_exists'],
  ['field_type', 'schema.column_type'],
  ['field_physical_type', 'schema.column_type'],
  ['field_required', 'schema.column_nullable'],
  ['field_primary_key_required', 'schema.column_nullable'],
  ['field_enum', 'schema.allowed_values'],
  ['model_no_extra_columns', 'schema.no_extra_columns'],
  ['servicelevel_freshness', 'freshness'],
  ['field_null_values', 'quality.null_percentage'],
  ['field_duplicate_values', 'quality.duplicate_percentage'],
  ['field_min_value', 'quality.min_value'],
  ['field_max_value', 'quality.max_value'],
]);

// Akad has no warning. One breaks no promise, so it passes and keeps its message.
const clauseStatuses = {
  passed: 'PASS',
  warning: 'PASS',
  failed: 'FAIL',
  error: 'ERROR',
  skipped: 'SKIPPED',
} as const satisfies Record<CheckResult, AkadClause['status']>;

const checkResults = { PASS: 'passed', FAIL: 'failed', ERROR: 'error', SKIPPED: 'skipped' } as const;

function clauseType(check: Check): string {
  if (check.engine === 'akad') return check.type;
  if (check.type === 'model_expression') return check.result === 'error' ? 'business_rule.error' : 'business_rule';
  if (check.type === 'row_count') {
    const operator = check.diagnostics?.threshold?.[0];
    return operator === '>' ? 'volume.min_rows' : operator === '<' ? 'volume.max_rows' : 'volume.row_count';
  }
  const ownName = check.type.replace(/^(field|model|servicelevel)_/, '');
  return clauseTypes.get(check.type) ?? (check.category ? `${check.category}.${ownName}` : ownName);
}

function toClause(check: Check): AkadClause {
  const type = clauseType(check);
  const target = type.startsWith('business_rule') ? (check.ruleName ?? check.name) : check.field;
  return {
    clause_type: type,
    clause_target: check.type === 'servicelevel_freshness' ? null : target,
    status: clauseStatuses[check.result],
    expected: check.expected ?? check.diagnostics?.threshold ?? '',
    observed: check.observed ?? String(check.diagnostics?.value ?? ''),
    message: check.reason ?? '',
  };
}

export function akadStatus(run: Run): AkadStatus {
  return ({ passed: 'COMPLIANT', warning: 'COMPLIANT', failed: 'BREACH', error: 'ERROR', skipped: 'ERROR' } as const)[
    verdictOf(run)
  ];
}

/** A run in the shape of Akad's `ValidationResult`. */
export function toAkadResult(run: Run): AkadResult {
  const isGeneral = (check: Check): boolean => check.type === 'general' && check.result === 'error';
  const counts = run.datasets.flatMap((dataset) => dataset.rowCount ?? []);
  const causes = run.checks.filter(isGeneral).map((check) => check.reason);
  return {
    contract_name: run.dataContractId ?? '',
    contract_version: run.dataContractVersion ?? '',
    dataset_location: run.datasets.map((dataset) => dataset.location).join(', '),
    validated_at: run.timestampStart,
    overall_status: akadStatus(run),
    row_count: counts.length > 0 ? counts.reduce((sum, count) => sum + count) : null,
    clause_results: run.checks.filter((check) => !isGeneral(check)).map(toClause),
    error_message: causes.join('\n') || null,
  };
}

export interface AkadSummary extends Pick<AkadResult, 'row_count' | 'error_message'> {
  status: AkadStatus;
  failed_clauses: AkadClause[];
  errored_clauses: AkadClause[];
}

/** What `akad validate --output json` prints. */
export function toAkadSummary(run: Run): AkadSummary {
  const { overall_status, row_count, clause_results, error_message } = toAkadResult(run);
  return {
    status: overall_status,
    row_count,
    failed_clauses: clause_results.filter((clause) => clause.status === 'FAIL'),
    errored_clauses: clause_results.filter((clause) => clause.status === 'ERROR'),
    error_message,
  };
}

/** The line that scripts written for `akad validate` look for. */
export function renderAkadStatus(run: Run): string {
  const status = akadStatus(run);
  const name = run.dataContractId === null ? runTitle(run) : `${run.dataContractId} v${run.dataContractVersion}`;
  return `${status === 'COMPLIANT' ? '✓' : '✗'} ${printable(name)}: ${status}\n`;
}

function categoryOf(type: string): CheckCategory {
  if (type.startsWith('schema')) return 'schema';
  if (type === 'freshness') return 'servicelevel';
  return /^(quality|volume|business_rule)/.test(type) ? 'quality' : 'custom';
}

/** A result that Akad's client posted, as a run. `toAkadResult` gives the same result back. */
export function fromAkadResult(result: AkadResult): Run {
  const model = result.contract_name;
  const uses = new Map<string, number>();
  const checks = result.clause_results.map(({ clause_type: type, clause_target: target, ...clause }) => {
    const key = [model, target, type].filter(Boolean).join('__');
    const use = (uses.get(key) ?? 0) + 1;
    uses.set(key, use);
    return newCheck({
      key: use === 1 ? key : `${key}_${use}`,
      type,
      name: target ? `${type} (${target})` : type,
      result: checkResults[clause.status],
      category: categoryOf(type),
      engine: 'akad',
      model,
      ...(type.startsWith('business_rule') && target ? { ruleName: target } : { field: target }),
      reason: clause.message || null,
      expected: clause.expected,
      observed: clause.observed,
    });
  });
  if (result.error_message) {
    const reason = result.error_message;
    checks.push(newCheck({ key: 'general', type: 'general', name: 'Read the data', result: 'error', reason }));
  }
  const at = new Date(result.validated_at).toISOString();
  return newRun(checks, {
    dataContractId: model,
    dataContractVersion: result.contract_version,
    timestampStart: at,
    timestampEnd: at,
    result: ({ COMPLIANT: 'passed', BREACH: 'failed', ERROR: 'error' } as const)[result.overall_status],
    datasets: [{ model, location: result.dataset_location, rowCount: result.row_count, notes: [] }],
  });
}
