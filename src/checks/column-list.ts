// Judges which columns a table has, which needs no rows.

import type { RuleOf } from '../contract/rules.ts';
import { foldName } from '../support/names.ts';
import { listOf } from './planned-check.ts';
import type { Outline, RuleContext } from './rule-outline.ts';

/** `*` stands for any characters. */
function fits(pattern: string, name: string): boolean {
  const [first = '', ...parts] = foldName(pattern).split('*');
  const last = parts.pop();
  const text = foldName(name);
  if (last === undefined) return text === first;
  const end = parts.reduce(
    (at, part) => (at < 0 || !text.includes(part, at) ? -1 : text.indexOf(part, at) + part.length),
    first.length,
  );
  return text.startsWith(first) && end >= 0 && text.slice(end).endsWith(last);
}

function faultsOf({ names, match }: Extract<RuleOf<'columns'>, { names: string[] }>, stored: string[]): string[] {
  const listed = (columns: string[], fault: string): string[] =>
    columns.length > 0 ? [`${fault} ${listOf(columns, 20)}`] : [];
  if (match === 'none')
    return listed(
      stored.filter((name) => names.some((pattern) => fits(pattern, name))),
      'has',
    );
  const [wanted, found] = [new Set(names.map(foldName)), new Set(stored.map(foldName))];
  const faults = [
    ...listed(
      names.filter((name) => !found.has(foldName(name))),
      'lacks',
    ),
    ...listed(match === 'all' ? [] : stored.filter((name) => !wanted.has(foldName(name))), 'also has'),
  ];
  const moved =
    match === 'ordered' ? stored.findIndex((name, index) => foldName(name) !== foldName(names[index] ?? '')) : -1;
  return faults.length === 0 && moved >= 0
    ? [`has ${stored[moved]} in place ${moved + 1}, not ${names[moved]}`]
    : faults;
}

export function columnsOutline(rule: RuleOf<'columns'>, { shape }: RuleContext): Outline {
  const stored = shape.columns.map(({ name }) => name);
  const lead = {
    all: 'the columns',
    only: 'only the columns',
    ordered: 'in order the columns',
    none: 'none of the columns',
  };
  const expected = 'count' in rule ? `${rule.count} columns` : `${lead[rule.match]} ${listOf(rule.names)}`;
  const faults =
    'count' in rule ? (stored.length === rule.count ? [] : [`has ${stored.length}`]) : faultsOf(rule, stored);
  const observed = faults.length > 0 ? `it ${faults.join(', and ')}` : expected;
  return {
    type: 'model_columns',
    name: `The table has ${expected}`,
    dimension: 'conformity',
    paths: [],
    plan: () =>
      faults.length > 0
        ? { result: 'failed', expected, observed, reason: `The table ${faults.join(', and ')}` }
        : { result: 'passed', expected, observed },
  };
}
