// Plans, measures and judges one table.

import { againstHistory } from '../checks/drift-history.ts';
import type { History } from '../checks/history.ts';
import { checkWithVerdict, combineReadings, judge, requestsFor } from '../checks/judge.ts';
import type { Reading, Readings, Request } from '../checks/measure.ts';
import { errorCheck, newCheck } from '../checks/outcome.ts';
import { planTable, rowShapeCheckType } from '../checks/plan.ts';
import type { MeasuredCheck, PlannedCheck } from '../checks/planned-check.ts';
import type { Check } from '../checks/run.ts';
import { isSelected } from '../checks/selection.ts';
import type { Shape } from '../checks/shape.ts';
import { type Contract, storedName, type Table } from '../contract/model.ts';
import type { Dataset, MeasureOptions } from '../sql/source.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import type { RunOptions } from './options.ts';
import type { OtherServers } from './other-servers.ts';
import { type Quoting, withArguments } from './query-arguments.ts';
import { ContractVariables } from './variables.ts';

export interface TableRun {
  contract: Contract;
  table: Table;
  dataset: Dataset;
  measureOptions: MeasureOptions;
  others: OtherServers;
  now: Date;
  /** Sees every error before it is reported, and may throw to start the run again. */
  onError(error: unknown): void;
}

export interface TableResult {
  /** Each check beside what was planned for it. */
  checks: { planned?: PlannedCheck; check: Check }[];
  unselected: number;
  rowCount: number | undefined;
}

const isMeasured = (planned: PlannedCheck): planned is MeasuredCheck => 'measure' in planned;

async function takeReadings(
  requests: Request[],
  { table, dataset, measureOptions, others }: TableRun,
): Promise<Readings> {
  try {
    const own = requests.filter(({ measure }) => !others.spans(measure));
    const taken = await dataset.measure(own, measureOptions);
    if (own.length === requests.length) return taken;
    const readings: Reading[] = [];
    for (const request of requests) {
      const reading = taken.readings[own.indexOf(request)];
      readings.push(reading ?? (await others.measure(request, { table, dataset, filter: measureOptions.filter })));
    }
    return { ...taken, readings };
  } catch (error) {
    return { rowCount: undefined, readings: requests.map(() => ({ error })).concat({ error }) };
  }
}

async function customChecks({ contract, table, dataset, onError }: TableRun, options: RunOptions): Promise<Check[]> {
  const model = storedName(table);
  const checks: Check[] = [];
  for (const [index, validator] of (options.validators ?? []).entries()) {
    const common = { category: 'custom', model } as const;
    const key = `${model}__custom_${index}`;
    try {
      const found = await validator.validate({ contract, table, query: (sql) => dataset.query(sql) });
      const invalid = found.find(({ result }) => !['passed', 'warning', 'failed', 'error', 'skipped'].includes(result));
      if (invalid) throw new Error(`It gave "${invalid.result}", which is not a result`);
      checks.push(
        ...found.map((check, number) => newCheck({ type: 'custom', ...check, ...common, key: `${key}_${number}` })),
      );
    } catch (error) {
      onError(error);
      const name = validator.constructor === Object ? `Custom validator ${index + 1}` : validator.constructor.name;
      checks.push(errorCheck(name, error, { ...common, key, type: 'custom' }));
    }
  }
  return checks;
}

/** History is read before the rows, since it says what a drift check must count. */
async function withHistory(check: PlannedCheck, read: History | undefined, now: Date): Promise<PlannedCheck> {
  if (!isMeasured(check) || !['usual', 'pastDrift'].includes(check.expectation.kind)) return check;
  try {
    const history = await read?.(check.head.key ?? '');
    return { ...againstHistory(check, history ?? [], now), history };
  } catch (error) {
    const diagnostics = error instanceof TrothError ? { code: error.code } : {};
    return { head: check.head, verdict: { result: 'error', reason: describeError(error), diagnostics } };
  }
}

/** The table's selected checks, with their variables and arguments filled in. */
export function planChecks(
  { contract, table, now }: Pick<TableRun, 'contract' | 'table' | 'now'>,
  { shape, dialect }: { shape: Shape; dialect: Quoting },
  options: RunOptions,
): { planned: PlannedCheck[]; unselected: number; variables: ContractVariables } {
  const everything = planTable(table, shape, now, [table, ...contract.tables]);
  const variables = new ContractVariables(contract, options.settings);
  const planned = everything
    .filter(({ head }) => head.type === rowShapeCheckType || isSelected(head, options.selection))
    .map((check) => (isMeasured(check) ? variables.inCheck(check) : check))
    .map((check) => withArguments(check, dialect));
  return { planned, unselected: everything.length - planned.length, variables };
}

/** Plans, measures and judges one table. */
export async function checkTable(run: TableRun, options: RunOptions): Promise<TableResult> {
  const { table, dataset, now } = run;
  const { planned: chosen, unselected, variables } = planChecks(run, dataset, options);
  const readsRows = !options.metadataOnly && !options.explain;
  const planned = await Promise.all(
    chosen.map((check) => withHistory(check, readsRows ? options.history : undefined, now)),
  );
  const measured = planned.filter(isMeasured);
  const requestsOf = new Map(
    measured.map((check) => [check, requestsFor(check, readsRows && Boolean(options.samples))]),
  );
  const requests = [...requestsOf.values()].flat();
  if (options.explain && !options.metadataOnly) {
    const own = requests.filter(({ measure }) => !run.others.spans(measure));
    for (const sql of await dataset.explain(own, run.measureOptions)) options.explain(sql);
  }

  const { rowCount, readings } = readsRows ? await takeReadings(requests, run) : { rowCount: undefined, readings: [] };
  for (const reading of readings) if ('error' in reading) run.onError(reading.error);
  const [first] = readings;
  const unread = rowCount === undefined && first && 'error' in first ? first : undefined;
  const readingOf = new Map(requests.map((request, index) => [request, readings[index]]));

  const judgeCheck = (check: PlannedCheck): Check => {
    if (!isMeasured(check)) return checkWithVerdict(check.head, check.verdict);
    const taken = present(requestsOf.get(check)).flatMap((request) => readingOf.get(request) ?? []);
    if (taken.length === 0)
      return checkWithVerdict(check.head, check.withoutRows ?? { result: 'skipped', reason: 'No rows were read' });
    const { reading, ...counts } = combineReadings(check, taken, rowCount ?? 0);
    return judge(check, variables.concealed(check, reading), { ...counts, now, history: check.history });
  };
  const judged = planned.map((check) => ({
    planned: check,
    check: { ...judgeCheck(check), ...variables.digestsOfCheck(check) },
  }));
  // Nobody asked for this check, so its passing must not make a run that checked nothing pass.
  const checks = judged.filter(({ check }) => check.type !== rowShapeCheckType || check.result !== 'passed');
  const model = storedName(table);
  const general =
    unread && measured.length === 0
      ? [errorCheck(`Read ${model}`, unread.error, { model, key: `${model}__general` })]
      : [];
  const wantsCustom = readsRows && isSelected({ type: 'custom', name: '', category: 'custom' }, options.selection);
  const extra = [...general, ...(wantsCustom ? await customChecks(run, options) : [])];
  return {
    checks: [...checks, ...extra.map((check) => ({ check }))],
    unselected,
    rowCount,
  };
}
