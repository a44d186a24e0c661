// The verdict on a rule that must hold in each group.

import { formatCount } from '../support/format-count.ts';
import type { Group } from './measure.ts';
import type { MeasuredCheck, Verdict } from './planned-check.ts';

const mostNamed = 5;

/** How far a group is from the nearest limit. A group with no value is the furthest. */
function distanceOf({ expectation }: MeasuredCheck, { value, rowCount }: Group): number {
  if (value === null) return Number.POSITIVE_INFINITY;
  const isPercent = expectation.kind === 'count' && expectation.unit === 'percent';
  const measured = isPercent ? (100 * Number(value)) / rowCount : Number(value);
  // The stalest group has the earliest time.
  if (!('threshold' in expectation)) return -Date.parse(String(value));
  const { threshold } = expectation;
  const limits = 'upper' in threshold ? [threshold.value, threshold.upper] : [threshold.value];
  return Math.min(...limits.map((limit) => Math.abs(measured - Number(limit))));
}

export function judgeGroups(planned: MeasuredCheck, groups: Group[], judgeOne: (group: Group) => Verdict): Verdict {
  const failing = groups.filter((group) => judgeOne(group).result === 'failed');
  const counts = `${formatCount(failing.length)} of ${formatCount(groups.length)} groups`;
  const diagnostics = { metric: 'failing_groups', value: failing.length, group_count: groups.length };
  if (failing.length === 0) return { result: 'passed', observed: `${counts} fail`, diagnostics };

  const nameOf = ({ key }: Group): string =>
    (planned.groupLabels ?? [])
      .map(({ label, isHidden }, index) => `${label} ${isHidden ? 'withheld' : (key[index]?.slice(0, 100) ?? 'null')}`)
      .join(', ');
  const worst = failing
    .map((group) => ({ group, name: nameOf(group), distance: distanceOf(planned, group) }))
    .sort((a, b) => b.distance - a.distance || (a.name < b.name ? -1 : 1))
    .slice(0, mostNamed)
    .map(({ group, name }) => `${name}: ${judgeOne(group).observed}`);
  const reason = `${counts} ${failing.length === 1 ? 'fails' : 'fail'} (${worst.join('; ')}${failing.length > mostNamed ? '; …' : ''})`;
  return { result: 'failed', observed: reason, reason, diagnostics };
}
