// Rules on a column's distribution and order, and the `where`, `groupBy` and tolerance that any rule can take.

import { columnPath } from '../contract/columns.ts';
import { formatPath } from '../contract/model.ts';
import type { RuleOf } from '../contract/rules.ts';
import { having } from './count-rules.ts';
import { pastDriftOutline } from './drift-history.ts';
import { bucketCounts, valuesLeftOut } from './judge-drift.ts';
import type { Condition, Measure } from './measure.ts';
import { type Expectation, listOf } from './planned-check.ts';
import { counted, inWords, type Outline, type RuleContext } from './rule-outline.ts';
import { holdsSensitive } from './sensitive.ts';

export function summaryOutline(rule: RuleOf<'summary'>, label: string, { fields }: RuleContext): Outline {
  const { summary, percentile, threshold } = rule;
  const rank = percentile === 50 ? 'median' : `percentile ${percentile}`;
  const noun = { sum: 'sum', stddev: 'standard deviation', percentile: rank, distinctCount: 'distinct count' }[summary];
  const subject = `The ${noun} of ${label}`;
  const fraction = percentile === undefined ? undefined : percentile / 100;
  return {
    type: `field_${noun.replace(/\W/g, '_')}`,
    name: `${subject} is ${inWords(threshold)}`,
    plan: (field) => ({
      measure: { kind: 'summary', field, summary, fraction },
      expectation: { kind: 'value', threshold, subject, passesOnNoRows: true },
      hidesValue: summary !== 'distinctCount' && holdsSensitive(field, fields),
    }),
  };
}

export function shareOutline(rule: RuleOf<'share'>, label: string): Outline {
  const values = listOf(rule.values);
  return {
    type: 'field_share',
    name: `The share of ${values} in ${label} is ${inWords(rule.threshold)}${rule.unit === 'percent' ? ' %' : ' rows'}`,
    plan: (field) => ({
      measure: { kind: 'violations', field, condition: { is: 'in', values: rule.values } },
      expectation: { ...counted(rule, `hold ${values} in ${label}`), blamesNoRow: true },
    }),
  };
}

export function outsideOutline(rule: RuleOf<'outside'>, label: string): Outline {
  const range = `outside ${rule.low} to ${rule.high}`;
  const of: Condition[] = [
    { is: '<', bound: String(rule.low) },
    { is: '>', bound: String(rule.high) },
  ];
  return {
    type: 'field_outside',
    name: `${label} ${having(rule, `values ${range}`)}`,
    plan: (field) => ({
      measure: { kind: 'violations', field, condition: { is: 'any', of } },
      expectation: counted(rule, `hold a value in ${label} that is ${range}`),
    }),
  };
}

export function variesOutline(label: string): Outline {
  return {
    type: 'field_varies',
    name: `${label} is not constant`,
    plan: (field) => ({
      measure: { kind: 'summary', field, summary: 'isConstant' },
      expectation: { kind: 'varies', subject: label },
    }),
  };
}

export function orderOutline(rule: RuleOf<'order'>, label: string): Outline {
  const order = formatPath(rule.orderBy);
  return {
    type: 'field_increasing',
    name: `${label} does not fall as ${order} rises`,
    dimension: 'consistency',
    paths: [rule.column ?? [], rule.orderBy],
    plan: (field, [, orderBy = field]) => ({
      measure: { kind: 'disorder', field, orderBy },
      expectation: counted(rule, `have a lower ${label} than a row with an earlier ${order}`),
    }),
  };
}

export function gapsOutline({ period, threshold }: RuleOf<'gaps'>, label: string): Outline {
  const subject = `The number of ${period}s missing from ${label}`;
  return {
    type: 'field_gaps',
    name: `${subject} is ${inWords(threshold)}`,
    dimension: 'completeness',
    plan: (field) => ({ measure: { kind: 'gaps', field, period }, expectation: { kind: 'value', threshold, subject } }),
  };
}

export function driftOutline({ reference, threshold }: RuleOf<'drift'>, label: string, context: RuleContext): Outline {
  if ('history' in reference) return pastDriftOutline(reference, threshold, label, context);
  return {
    type: 'field_drift',
    name: `The drift of ${label} from its reference is ${inWords(threshold)}`,
    plan: (field) => ({
      measure: valuesLeftOut(field),
      companions: bucketCounts(field, reference),
      expectation: { kind: 'drift', threshold, reference, subject: `The drift of ${label}` },
    }),
  };
}

/** `base` is the outline of the rule without its modifiers. */
export function modifiedOutline(rule: RuleOf<'modified'>, base: Outline, { table, fields }: RuleContext): Outline {
  const { where, groupBy = [], tolerance } = rule;
  const own = base.paths ?? (rule.column ? [rule.column] : []);
  const allowance =
    tolerance && `, with ${inWords(tolerance.threshold)}${tolerance.unit === 'percent' ? ' %' : ''} exceptions`;
  const name = [
    base.name,
    groupBy.length > 0 && ` for each ${groupBy.join(', ')}`,
    where && ` where ${where}`,
    allowance,
  ];
  return {
    ...base,
    name: name.filter(Boolean).join(''),
    paths: [...own, ...groupBy.map((column) => columnPath(table, column))],
    plan(field, all) {
      const body = base.plan(field, all.slice(0, own.length));
      if (!('measure' in body)) return body;
      const expectation: Expectation =
        body.expectation.kind === 'count' ? { ...body.expectation, ...tolerance } : body.expectation;
      const keys = all.slice(own.length);
      if (where === undefined && keys.length === 0) return { ...body, expectation };
      const scoped = (measure: Measure): Measure =>
        measure.kind === 'scoped'
          ? measure
          : { kind: 'scoped', measure, where, groupBy: keys, field: rule.column && fields.find(rule.column) };
      return {
        ...body,
        expectation,
        measure: scoped(body.measure),
        companions: body.companions?.map(scoped),
        scope: keys.length === 0 ? scoped({ kind: 'rowCount' }) : undefined,
        groupLabels: keys.map((key) => ({ label: key.label, isHidden: holdsSensitive(key, fields) })),
      };
    },
  };
}
