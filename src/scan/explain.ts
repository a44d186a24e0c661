// What `--explain` prints for files: the plan that a run would follow.
import type { Request } from '../checks/measure.ts';
import { pending } from '../sql/job.ts';
import { explainBySql, prepareJobs } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import type { MeasureOptions } from '../sql/source.ts';
import type { ScanPlan } from './plan/plan-scan.ts';
import type { ValueTest } from './plan/prefilter-plan.ts';
import { planTasks } from './plan/splits.ts';
import { planFor } from './scan.ts';
import type { ScanTable } from './scan-table.ts';
import { conditionOf } from './verify/counts.ts';

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function describeTest({
  kind,
  nulls,
  low,
  high,
  lists,
  barred,
  multiples,
  patterns,
  barredPatterns,
  properties,
  items,
}: ValueTest): string {
  const isSize = kind === 'text' || kind === 'array';
  const others = lists.length + Math.sign(barred.size) + multiples.length + patterns.length + barredPatterns.length;
  return [
    kind,
    ...{ doubt: ['not null'], count: ['nulls counted'], pass: [] }[nulls],
    ...(Number.isFinite(low) || Number.isFinite(high) ? [isSize ? 'length in range' : 'in range'] : []),
    ...(others > 0 ? [`${counted(others, 'test')} of its value`] : []),
    ...[...properties].map(([name, test]) => `${name} (${describeTest(test)})`),
    ...(items ? [`items (${describeTest(items)})`] : []),
  ].join(', ');
}

function describePlan({ prefilter, counts, watches, rest }: ScanPlan, table: ScanTable): string[] {
  const { tasks, threads } = planTasks(table, {});
  const splits = tasks.flatMap((task) => task.splits);
  const nameOf = (subject: number): string => table.assembly.columns[subject]?.stored.name ?? '';
  const conditions = prefilter.conditions.flatMap(({ subject }) => counts.filter((count) => count.subject === subject));
  return [
    `Prefilter: ${counted(new Set(splits.map(({ path }) => path)).size, 'file')} in ${counted(splits.length, 'split')}, on ${counted(Math.min(threads, tasks.length), 'thread')}`,
    ...prefilter.columns.map(({ subject, test }) => `  column ${nameOf(subject)}: ${describeTest(test)}`),
    ...conditions.map((count) => `  condition: ${conditionOf(count, table.assembly.columns).replace(/\s+/g, ' ')}`),
    ...prefilter.keys.map(({ columns }) => `  key: ${columns.map(nameOf).join(', ')}`),
    ...prefilter.extremes.map(({ column, sign }) => `  ${sign > 0 ? 'largest' : 'smallest'} value: ${nameOf(column)}`),
    ...prefilter.tallies.map(({ column }) => `  count of some values: ${nameOf(column)}`),
    ...watches.map(({ subject }) => `  two different values: ${nameOf(subject)}`),
    'Verify: SQL judges the rows that are not cleared, those that share a hash of a key, and the extremes.',
    rest.length > 0 ? `SQL on the whole table: ${counted(rest.length, 'measure')}` : 'SQL on the whole table: nothing',
  ];
}

/** The prefilter's part as a comment, then the conditions that candidates meet, then the statements on the whole table. */
export async function explainScan(
  requests: Request[],
  table: ScanTable,
  target: Target,
  options: MeasureOptions,
): Promise<string[]> {
  const { jobs } = await prepareJobs(
    requests,
    { ...target, driver: { ...target.driver, query: async () => ({ names: [], rows: [] }) } },
    options,
  );
  const plan = planFor(pending(jobs), table, target, options.filter);
  if (!plan) return explainBySql(requests, target, options);
  const comment = describePlan(plan, table).map((line) => `-- ${line.replace(/[\r\n]/g, ' ')}`);
  const conditions = [
    ...new Set(plan.counts.map((count) => `count_if(${conditionOf(count, table.assembly.columns)})`)),
  ];
  const needsSql = plan.rest.length > 0 || options.filter !== undefined;
  const counting = `SELECT ${['count(*)', ...conditions].join(',\n  ')}\nFROM ${target.relation.name}`;
  const requestsLeft = plan.rest.map(({ request }) => request);
  return [
    [...comment, '-- On the candidate rows, for the columns that have any:', counting].join('\n'),
    ...(needsSql ? await explainBySql(requestsLeft, target, options) : []),
  ];
}
