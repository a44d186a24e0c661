// Reads a rule with `type: custom` and `engine: troth`: one form, and the modifiers that go with it.

import { parseInstant } from '../../support/instants.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { columnPath } from '../columns.ts';
import { readValues } from '../constraints.ts';
import { durationHint, parseDuration } from '../duration.ts';
import { stated } from '../fields.ts';
import type {
  Counted,
  DriftReference,
  HistoryReference,
  PlainRuleBody,
  RuleBody,
  RuleInfo,
  Threshold,
} from '../rules.ts';
import { type QualityRule, type TrothImplementation, trothImplementation } from './quality-schema.ts';
import { broken, noRows, perThreshold, type RuleScope, readMetric, readUnit } from './read-metric.ts';
import { readForeignKey } from './read-relationships.ts';
import { readThresholds } from './read-thresholds.ts';

type Implementation = YamlNode<TrothImplementation>;

const type = 'quality_custom_troth';
const columnForms = ['statistic', 'share', 'outside', 'varies', 'increasesWith', 'gaps', 'drift', 'retention'] as const;
const forms = [
  'expression',
  'predicate',
  'metric',
  'references',
  'reconcile',
  'columns',
  'freshness',
  'anomaly',
  ...columnForms,
] as const;
type Form = (typeof forms)[number];

/** The usual reading of the population stability index. */
const noDrift: Threshold = { operator: '<', value: 0.2 };

export function readTrothRule(rule: YamlNode<QualityRule>, outer: RuleScope): (RuleBody & Partial<RuleInfo>)[] {
  const { findings } = outer;
  const written = rule.get('implementation');
  if (readThresholds(rule).length > 0 || rule.value.unit) {
    return broken(type, 'Operators and unit belong inside the implementation', rule, findings);
  }
  if (typeof written.value === 'string') return [{ kind: 'expression', expression: written.value }];

  const { problems } = findProblems(written, trothImplementation, { looseTypes: 'accept' });
  for (const { code, message, place, hint } of problems) findings.error(code, message, place, hint);
  if (problems.length > 0) return [{ kind: 'broken', type, reason: 'The implementation cannot be read' }];

  const node = written as Implementation;
  const column = node.value.column ? columnPath(outer.table, node.value.column) : outer.column;
  const scope = { ...outer, column };
  const [form, another] = forms.filter((key) => (node.value[key] ?? undefined) !== undefined);
  if (!form || another)
    return broken(type, `The implementation needs exactly one of ${forms.join(', ')}`, node, findings);
  const misuse = misuseOf(form, node.value, scope);
  const bodies = misuse
    ? broken(type, misuse, node, findings)
    : withModifiers(readForm(form, node, scope), node, scope);
  const category = form === 'freshness' || form === 'retention' ? 'servicelevel' : 'quality';
  return bodies.map((body) => ({ ...body, ...stated({ column }), category }));
}

function misuseOf(form: Form, keys: TrothImplementation, { column }: RuleScope): string | undefined {
  const isScoped = Boolean(keys.where ?? keys.groupBy);
  const needsColumn =
    columnForms.some((each) => each === form) ||
    (form === 'anomaly' && keys.anomaly !== 'rowCount') ||
    (form === 'freshness' && isScoped) ||
    (form === 'references' && !keys.arguments?.properties);
  if (needsColumn && !column) return `This ${form} rule needs a column. Add "column", or move it to a property`;
  if (keys.where?.trim() === '' || keys.predicate?.trim() === '') return 'A SQL condition of the rule is empty';
  if (keys.groupBy && ['anomaly', 'drift', 'reconcile'].includes(form)) return `This ${form} rule takes no groupBy`;
  if ((keys.statistic === 'percentile') !== (typeof keys.percentile === 'number')) {
    return '"statistic: percentile" and a number under "percentile" go together';
  }
  if (keys.bins && form !== 'drift') return 'Only a drift rule takes bins';
  if (keys.since && keys.drift !== 'history') return 'Only "drift: history" takes since';
  if (keys.since && !parseInstant(keys.since)) return `${keys.since} is not a date`;
  if (keys.match && !Array.isArray(keys.columns)) return 'Only a list of columns takes match';
  if (isScoped && form === 'columns') return 'A columns rule takes no where or groupBy';
  if (keys.server && form !== 'references') return 'Only a references rule takes a server';
  if ((keys.by ?? keys.table ?? keys.key) && form !== 'reconcile')
    return 'Only a reconcile rule takes by, table and key';
  if (keys.key && (keys.by ?? 'rows') !== 'rows') return 'Only a comparison by rows takes a key';
  const takesNoOperator =
    ['freshness', 'retention', 'anomaly', 'varies', 'columns'].includes(form) || keys.by === 'sums';
  return takesNoOperator && (keys.warn || Object.keys(keys).some((key) => key.startsWith('must')))
    ? `This ${form} rule takes no operator`
    : undefined;
}

function readDrift({ drift, bins, since }: TrothImplementation): DriftReference | HistoryReference | undefined {
  if (bins?.some((edge, index) => index > 0 && edge <= Number(bins[index - 1]))) return undefined;
  if (drift === 'history') return { history: true, ...stated({ edges: bins, since }) };
  const shares = Object.values(drift ?? {});
  if (!shares.some((share) => share > 0)) return undefined;
  if (!Array.isArray(drift)) return bins ? undefined : { categories: Object.keys(drift ?? {}), shares };
  return bins && bins.length === shares.length - 1 ? { edges: bins, shares } : undefined;
}

function readForm(form: Form, node: Implementation, scope: RuleScope): PlainRuleBody[] {
  const { findings, table, column } = scope;
  const { value: keys } = node;
  const each = (make: (threshold: Threshold) => PlainRuleBody, fallback?: Threshold): PlainRuleBody[] =>
    perThreshold(type, node, findings, make, fallback);
  const unit = (): Counted['unit'] => readUnit(node, findings);
  if (keys.metric) return readMetric(keys.metric, node, scope);
  if (keys.statistic) {
    const { statistic } = keys;
    if (statistic === 'min' || statistic === 'max' || statistic === 'mean') {
      return each((threshold) => ({ kind: 'statistic', statistic, threshold }));
    }
    const summary = statistic === 'median' ? 'percentile' : statistic;
    const percentile = statistic === 'median' ? 50 : keys.percentile;
    return each((threshold) => ({ kind: 'summary', summary, ...stated({ percentile }), threshold }));
  }
  const { predicate: sql, gaps: period, increasesWith, references, anomaly, sensitivity } = keys;
  if (sql) return each((threshold) => ({ kind: 'predicate', sql, threshold, unit: unit() }), noRows);
  if (period) return each((threshold) => ({ kind: 'gaps', period, threshold }), noRows);
  if (increasesWith) {
    const orderBy = columnPath(table, increasesWith);
    return each((threshold) => ({ kind: 'order', orderBy, threshold, unit: unit() }), noRows);
  }
  if (references) {
    const from = keys.arguments?.properties ?? undefined;
    const link = { column: from ? undefined : column, from, to: references, server: keys.server, place: node.place };
    return [readForeignKey(link, table, scope.tables ?? [], findings)];
  }
  if (keys.reconcile) {
    const target = { server: keys.reconcile, ...stated({ table: keys.table }) };
    const columns = keys.arguments?.properties ?? column?.slice(0, 1);
    const chosen = { by: keys.by ?? 'rows', ...stated({ key: keys.key ? [keys.key].flat() : undefined, columns }) };
    return each((threshold) => ({ kind: 'reconcile', target, ...chosen, threshold, unit: unit() }), noRows);
  }
  if (anomaly) return [{ kind: 'anomaly', measure: anomaly, ...stated({ sensitivity }) }];
  if (form === 'share') {
    const values = readValues(node.get('share'), scope.logicalType);
    return each((threshold) => ({ kind: 'share', values, threshold, unit: keys.unit ? unit() : 'percent' }));
  }
  if (keys.outside) {
    const [low = '', high = ''] = keys.outside;
    if (Number(low) > Number(high)) return broken(type, 'The lower end of the range must come first', node, findings);
    return each((threshold) => ({ kind: 'outside', low, high, threshold, unit: unit() }), noRows);
  }
  if (typeof keys.columns === 'number') return [{ kind: 'columns', count: keys.columns }];
  if (keys.columns) return [{ kind: 'columns', names: keys.columns, match: keys.match ?? 'all' }];
  if (keys.varies) return [{ kind: 'varies' }];
  if (form === 'drift') {
    const reference = readDrift(keys);
    const hint =
      'Give history, {value: share, …} for categories, or a list with one share more than bins has edges. Bins must rise.';
    if (!reference) return broken(type, 'The reference of the drift rule cannot be used', node, findings, hint);
    return each((threshold) => ({ kind: 'drift', reference, threshold }), noDrift);
  }
  if (form !== 'freshness' && form !== 'retention')
    return [{ kind: 'expression', expression: String(keys.expression) }];
  const age = String(keys[form]);
  const maxAgeSeconds = parseDuration(age, form === 'retention' ? 'months' : 'minutes');
  if (maxAgeSeconds === undefined)
    return broken(type, `"${age}" is not a length of time`, node, findings, durationHint);
  return [{ kind: form, maxAgeSeconds }];
}

/** `warn` gives the rule once more, with its own threshold and as a warning. */
function withModifiers(
  bodies: PlainRuleBody[],
  node: Implementation,
  { findings }: RuleScope,
): (RuleBody & Partial<RuleInfo>)[] {
  const [first] = bodies;
  if (!first || first.kind === 'broken') return bodies;
  const { where, groupBy, warn } = node.value;
  const modifiers = stated({ where, groupBy: groupBy ? [groupBy].flat() : undefined });
  const modified = (rule: PlainRuleBody, tolerance?: Counted): RuleBody =>
    tolerance || Object.keys(modifiers).length > 0
      ? { kind: 'modified', rule, ...modifiers, ...stated({ tolerance }) }
      : rule;
  const under = (holder: YamlNode<object>): RuleBody[] =>
    perThreshold(type, holder, findings, (threshold) =>
      'threshold' in first
        ? modified({ ...first, threshold })
        : modified(first, { threshold, unit: readUnit(node, findings) }),
    );
  const hasTolerance = !('threshold' in first) && readThresholds(node).length > 0;
  const warnings = warn ? under(node.get('warn') as YamlNode<object>) : [];
  return [
    ...(hasTolerance ? under(node) : bodies.map((body) => modified(body))),
    ...warnings.map((body) => ({ ...body, severity: 'warning' as const })),
  ];
}
