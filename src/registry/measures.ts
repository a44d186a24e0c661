// The recorded values of checks, for charts and for anomaly and drift checks.

import type { Distribution, History, HistoryPoint } from '../checks/history.ts';
import type { Check, Run } from '../checks/run.ts';
import { subjectOf } from '../report/wording.ts';
import type { Db } from '../store/open-store.ts';
import type { HistoryScope } from './registry.ts';

/** The figures of one run that later runs and charts look back on. */
export interface Measures {
  /** The run saw a part of the data, such as one day's partition. */
  filtered: boolean;
  /** By check key. */
  values: Record<string, number>;
  /** From 0 to 1, by `table.column`. */
  nullRates: Record<string, number>;
  /** The anomaly checks, by key. `low` and `high` are missing while history is too short. */
  bands: Record<string, { name: string; low?: number; high?: number }>;
  /** The drift checks that look back, by key. */
  distributions?: Record<string, { distribution: Distribution; failed: boolean }>;
}

/** Eight weeks of hourly runs. */
const longestHistory = 1344;

const numberOf = (value: unknown): number =>
  typeof value === 'number' || (typeof value === 'string' && value !== '') ? Number(value) : Number.NaN;

function nullRateOf({ type, diagnostics }: Check): number {
  if (!diagnostics || (type !== 'field_required' && type !== 'field_null_values')) return Number.NaN;
  const rate = numberOf(diagnostics.failed_fraction);
  return Number.isNaN(rate) ? numberOf(diagnostics.value) / numberOf(diagnostics.row_count) : rate;
}

const anomalyTitles: Record<string, string> = {
  anomaly_row_count: 'Row count of',
  anomaly_null_rate: 'Null percentage of',
  anomaly_mean: 'Mean of',
};

function titleOf(check: Check): string {
  return Object.hasOwn(anomalyTitles, check.type) ? `${anomalyTitles[check.type]} ${subjectOf(check)}` : check.name;
}

/** Data that failed any check of its table is no reference. Nor is data that drifted under a rule that only warns. */
function distributionsOf({ checks }: Run): Pick<Measures, 'distributions'> {
  const failedTables = new Set(checks.filter(({ result }) => result === 'failed').map(({ model }) => model));
  const entries = checks.flatMap(({ key, model, result, diagnostics }) => {
    const { distribution, value } = diagnostics ?? {};
    const failed = failedTables.has(model) || (result !== 'passed' && value !== undefined);
    return distribution ? [[key, { distribution, failed }] as const] : [];
  });
  return entries.length > 0 ? { distributions: Object.fromEntries(entries) } : {};
}

export function measuresOf(run: Run): Measures {
  const finite = (entries: [string, number][]): Record<string, number> =>
    Object.fromEntries(entries.filter(([, value]) => Number.isFinite(value)));
  const anomalies = run.checks.filter((check) => check.type.includes('anomaly') || check.diagnostics?.expected_band);
  const measured = run.checks.filter((check) => check.category !== 'schema');
  return {
    filtered: Object.keys(run.filters ?? {}).length > 0,
    values: finite(measured.map((check) => [check.key, numberOf(check.diagnostics?.value)])),
    nullRates: finite(run.checks.map((check) => [subjectOf(check), nullRateOf(check)])),
    bands: Object.fromEntries(
      anomalies.map((check) => [check.key, { name: titleOf(check), ...check.diagnostics?.expected_band }]),
    ),
    ...distributionsOf(run),
  };
}

/** Reads a contract's earlier measures once, for any number of its checks. */
export async function readHistory(
  db: Db,
  name: string,
  { server, filtered = false }: HistoryScope = {},
): Promise<History> {
  let query = db.selectFrom('runs').select(['validated_at', 'measures']).where('contract_name', '=', name);
  if (server !== undefined) query = query.where('server', '=', server);
  const rows = await query.orderBy('validated_at', 'desc').orderBy('id', 'desc').limit(longestHistory).execute();
  const runs = rows
    .reverse()
    .map(({ validated_at, measures }) => ({ at: new Date(validated_at), own: JSON.parse(measures) as Measures }));
  return async (key) =>
    runs.flatMap(({ at, own }): HistoryPoint[] => {
      if (own.filtered !== filtered) return [];
      const value = own.values[key];
      const spread = own.distributions?.[key];
      if (spread?.distribution) return [{ at, value: value ?? 0, ...spread }];
      if (typeof value !== 'number') return [];
      const { low = value, high = value } = own.bands[key] ?? {};
      return [{ at, value, ...((value < low || value > high) && { failed: true }) }];
    });
}

/** Earlier values of one check, oldest first. */
export async function checkHistory(db: Db, name: string, key: string, scope?: HistoryScope): Promise<HistoryPoint[]> {
  return (await readHistory(db, name, scope))(key);
}
