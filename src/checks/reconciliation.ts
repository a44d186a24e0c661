// Plans and judges the comparison of a table with its copy on another server.

import { isNumeric } from '../contract/physical-type.ts';
import type { RuleOf } from '../contract/rules.ts';
import { formatCount } from '../support/format-count.ts';
import type { Comparison } from './measure.ts';
import { type Expectation, listOf, type Verdict } from './planned-check.ts';
import type { Outline, RuleContext } from './rule-outline.ts';
import { percentMeets, valueMeets } from './thresholds.ts';

export function reconcileOutline(rule: RuleOf<'reconcile'>, { table, fields }: RuleContext): Outline {
  const { target, by, threshold, unit } = rule;
  const key = by === 'rows' ? (rule.key ?? table.primaryKey) : [];
  // A declared column that the data lacks has failed its own check, and the others can still be compared.
  const declared = table.columns.flatMap(({ name }) => {
    const field = fields.find([name]);
    return field && (by !== 'sums' || isNumeric(field.stored.type)) ? name : [];
  });
  const compared = by === 'rowCount' ? [] : (rule.columns ?? declared).filter((name) => !key.includes(name));
  const subject = {
    rows: 'rows match those',
    sums: 'row count and sums match those',
    rowCount: 'row count matches that',
  };
  const other = [target.table, target.server].filter(Boolean).join(' on ');
  return {
    type: `reconcile_${by === 'rowCount' ? 'row_count' : by}`,
    name: `The ${subject[by]} ${target.table ? 'of' : 'on'} ${other}`,
    dimension: 'consistency',
    paths: [...key, ...compared].map((name) => [name]),
    plan(_, all) {
      if (by !== 'rowCount' && all.length === 0)
        return {
          result: 'error',
          reason: `The contract declares no column ${by === 'sums' ? 'of numbers ' : ''}to compare`,
        };
      return {
        measure: { kind: 'reconcile', target, by, key: all.slice(0, key.length), fields: all.slice(key.length) },
        expectation: { kind: 'agreement', threshold, unit, other },
      };
    },
  };
}

const rowsText = (count: number): string => `${formatCount(count)} row${count === 1 ? '' : 's'}`;

function findingsOf({ rows, sums = [], rowCount, otherRowCount }: Comparison): string[] {
  if (!rows) {
    const counts = rowCount === otherRowCount ? [] : [`${rowsText(rowCount)}, not ${formatCount(otherRowCount)}`];
    const unequal = sums.map(
      ({ column, here, there }) =>
        `the sum of ${column} ${here === undefined ? 'differs' : `is ${here}, not ${there}`}`,
    );
    return [...counts, ...unequal];
  }
  const columns = Object.entries(rows.columns).sort(([, a], [, b]) => b - a);
  const where = ` (${listOf(columns.map(([name, count]) => `${name} in ${formatCount(count)}`))})`;
  const kinds = (['missing', 'extra', 'changed'] as const).filter((kind) => rows[kind] > 0);
  const counts = kinds.map((kind) => `${rowsText(rows[kind])} ${kind}${kind === 'changed' ? where : ''}`);
  return counts.length > 0 ? [counts.join(', ')] : [];
}

/** A percentage is of the rows of the larger table. */
export function judgeAgreement(
  { threshold, unit, other }: Extract<Expectation, { kind: 'agreement' }>,
  count: number,
  comparison: Comparison,
): Verdict {
  const { rowCount, otherRowCount, lacking, rows, sums } = comparison;
  const total = Math.max(rowCount, otherRowCount);
  const holds = unit === 'percent' ? percentMeets(count, total, threshold) : valueMeets(count, threshold);
  const found = [
    ...(lacking.length > 0 ? [`${other} has no column ${listOf(lacking)}`] : []),
    ...findingsOf(comparison),
  ];
  const share = unit === 'percent' && count > 0 ? `${Number(((100 * count) / total).toPrecision(6))} %: ` : '';
  const observed = share + (found.join('; ') || 'no differences');
  const diagnostics = {
    metric: 'differences',
    value: count,
    row_count: rowCount,
    other_row_count: otherRowCount,
    ...(rows && {
      missing_rows: rows.missing,
      extra_rows: rows.extra,
      changed_rows: rows.changed,
      changed_columns: rows.columns,
      fetched_rows: rows.fetchedRows,
    }),
    ...(sums?.length && { sums }),
  };
  if (holds && lacking.length === 0) return { result: 'passed', observed, diagnostics };
  return { result: 'failed', observed, diagnostics, reason: `Compared with ${other}: ${observed}` };
}
