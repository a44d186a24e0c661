// Plans the check for each kind of rule.

import { parseExpression } from '../contract/expression/parse.ts';
import { columnsOf } from '../contract/expression/walk.ts';
import { formatPath } from '../contract/model.ts';
import type { Rule, RuleOf } from '../contract/rules.ts';
import { withoutModifiers } from '../contract/rules.ts';
import { describeError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { columnsOutline } from './column-list.ts';
import { countOutline } from './count-rules.ts';
import {
  driftOutline,
  gapsOutline,
  modifiedOutline,
  orderOutline,
  outsideOutline,
  shareOutline,
  summaryOutline,
  variesOutline,
} from './modified-rules.ts';
import { absent } from './plan-column.ts';
import { type CheckHead, noRowMay, type PlannedCheck, type Verdict } from './planned-check.ts';
import { reconcileOutline } from './reconciliation.ts';
import { counted, inWords, type Outline, type RuleBody, type RuleContext } from './rule-outline.ts';
import { holdsSensitive, mayReturnSensitive } from './sensitive.ts';
import type { Field } from './shape.ts';
import { ageOutline, anomalyOutline } from './time-rules.ts';

function outline(rule: Rule, label: string, context: RuleContext): Outline {
  switch (rule.kind) {
    case 'rowCount':
      return {
        type: 'row_count',
        name: `The row count is ${inWords(rule.threshold)}`,
        paths: [],
        plan: () => ({
          measure: { kind: 'rowCount' },
          expectation: { kind: 'value', threshold: rule.threshold, subject: 'The row count' },
        }),
      };
    case 'nullValues':
    case 'missingValues':
    case 'invalidValues':
    case 'duplicateValues':
      return countOutline(rule, label, context.table);
    case 'statistic': {
      const { statistic, threshold } = rule;
      const subject = `The ${{ min: 'smallest', max: 'largest', mean: 'mean' }[statistic]} value of ${label}`;
      return {
        type: `field_${statistic}_value`,
        name: `${subject} is ${inWords(threshold)}`,
        plan: (field) => ({
          measure: { kind: 'statistic', field, statistic },
          expectation: { kind: 'value', threshold, subject, passesOnNoRows: true },
          hidesValue: holdsSensitive(field, context.fields),
        }),
      };
    }
    case 'summary':
      return summaryOutline(rule, label, context);
    case 'share':
      return shareOutline(rule, label);
    case 'outside':
      return outsideOutline(rule, label);
    case 'columns':
      return columnsOutline(rule, context);
    case 'varies':
      return variesOutline(label);
    case 'order':
      return orderOutline(rule, label);
    case 'gaps':
      return gapsOutline(rule, label);
    case 'drift':
      return driftOutline(rule, label, context);
    case 'modified':
      return modifiedOutline(rule, outline(withoutModifiers(rule), label, context), context);
    case 'sql':
      return {
        type: `${rule.column ? 'field' : 'model'}_quality_${rule.arguments ? 'custom' : 'sql'}`,
        name: rule.description ?? rule.name ?? rule.id ?? `A query gives ${inWords(rule.threshold)}`,
        plan: (_, [field]) => ({
          measure: { kind: 'sql', query: rule.query, field },
          expectation: { kind: 'value', threshold: rule.threshold, subject: "The query's result" },
          hidesValue: mayReturnSensitive(rule.query, context.tables, field?.column),
          arguments: rule.arguments,
        }),
      };
    case 'customCheck':
      return {
        type: 'quality_custom',
        name: rule.description ?? rule.check,
        plan: () => ({ result: 'error', reason: 'A custom check cannot be used here' }),
      };
    case 'predicate':
      return {
        type: 'model_predicate',
        name: rule.description ?? `Rows satisfy ${rule.sql}`,
        paths: [],
        plan: () => ({
          measure: { kind: 'predicate', sql: rule.sql },
          expectation: counted(rule, `do not satisfy ${rule.sql}`),
        }),
      };
    case 'expression':
      return {
        type: 'model_expression',
        name: rule.description ?? rule.expression,
        paths: [],
        plan: () => planExpression(rule, context),
      };
    case 'freshness':
    case 'retention':
      return ageOutline(rule, label, context);
    case 'foreignKey': {
      const { columns, target } = rule;
      const [from, to] = [columns, target.columns].map((paths) => paths.map(formatPath).join(', '));
      return {
        type: 'foreign_key',
        name: `${from} refers to ${to} in ${target.table}${target.server ? ` on ${target.server}` : ''}`,
        dimension: 'consistency',
        paths: columns,
        plan: (_, fields) => ({
          measure: { kind: 'orphans', fields, target },
          expectation: noRowMay(`hold a value in ${from} that ${target.table} does not have`),
        }),
      };
    }
    case 'reconcile':
      return reconcileOutline(rule, context);
    case 'anomaly':
      return anomalyOutline(rule, label, context);
    case 'unchecked':
    case 'broken': {
      const result = rule.kind === 'broken' ? 'error' : rule.warns ? 'warning' : 'skipped';
      const verdict: Verdict = { result, reason: rule.reason };
      return {
        type: rule.type,
        name: rule.description ?? rule.name ?? rule.id ?? rule.type,
        paths: [],
        plan: () => verdict,
      };
    }
  }
}

function planExpression(rule: RuleOf<'expression'>, { fields }: RuleContext): RuleBody {
  const expression = parseExpression(rule.expression);
  const found = new Map<string, Field>();
  for (const name of columnsOf(expression)) {
    const field = fields.find([name]);
    if (!field)
      return fields.declared(name) ? absent(name) : { result: 'error', reason: `The data has no column ${name}` };
    found.set(name, field);
  }
  return {
    measure: { kind: 'expression', expression, fields: found },
    expectation: noRowMay(`break the rule ${rule.expression}`),
    hidesValue: [...found.values()].some((field) => holdsSensitive(field, fields)),
  };
}

export function planRule(rule: Rule, context: RuleContext): PlannedCheck {
  const { fields } = context;
  const ownPath =
    rule.column ?? (rule.kind === 'foreignKey' && rule.columns.length === 1 ? rule.columns[0] : undefined);
  const label = ownPath ? (fields.find(ownPath)?.label ?? formatPath(ownPath)) : '';
  const { type, name, dimension, paths = ownPath ? [ownPath] : [], constraint, plan } = outline(rule, label, context);
  const head: CheckHead = {
    type,
    category: rule.category,
    name,
    field: label || null,
    qualityId: rule.id ?? null,
    tags: rule.tags.length > 0 ? rule.tags : null,
    diagnostics: { ...constraint, ...(rule.severity === 'warning' && { severity: 'warning' }) },
    ...((rule.dimension ?? dimension) && { dimension: rule.dimension ?? dimension }),
    ...(rule.name !== undefined && { ruleName: rule.name }),
    ...(rule.place && { place: rule.place }),
  };

  const found: Field[] = [];
  for (const path of paths) {
    const field = fields.find(path);
    if (field) found.push(field);
    else if (path.length === 1 && !fields.declared(present(path[0]))) {
      return {
        head,
        verdict: { result: 'failed', observed: 'missing', reason: `The data has no column ${formatPath(path)}` },
      };
    } else return { head, verdict: absent(formatPath(path)) };
  }

  const onlyWarns = rule.severity === 'warning';
  try {
    // An outline that reads its first argument is one that has a column.
    const body = plan(found[0] as Field, found);
    if ('measure' in body) return { head, ...body, onlyWarns };
    return { head, verdict: onlyWarns && body.result === 'failed' ? { ...body, result: 'warning' } : body };
  } catch (error) {
    return { head, verdict: { result: 'error', reason: describeError(error) } };
  }
}
