// A probe for any measure: those that need a row's neighbours, and those under `where` or `groupBy`.

import type { Group, Measure, PlainMeasure, Reading } from '../checks/measure.ts';
import { TrothError } from '../support/errors.ts';
import type { Cell } from './connection.ts';
import type { Relation } from './dialect.ts';
import {
  disorderMeasure,
  type GroupMeasure,
  gapsMeasure,
  groupMeasureOf,
  perGroupQuery,
  summaryMeasure,
} from './per-group.ts';
import {
  assertRowCondition,
  filtered,
  hasAggregate,
  type Probe,
  placeholdersFor,
  plainProbeFor,
  type Target,
} from './probes.ts';
import { fillPlaceholders } from './rule-sql.ts';
import type { MeasureOptions } from './source.ts';
import { isTrue } from './standard-dialect.ts';

type Scoped = Extract<Measure, { kind: 'scoped' }>;

const mostGroups = 1_000_000;

function readGroups(rows: Cell[][]): Reading {
  if (rows.length > mostGroups) {
    const hint = 'Group by fewer columns, or write a SQL rule with HAVING.';
    return { error: new TrothError('limit-exceeded', `The rule has more than ${mostGroups} groups`, { hint }) };
  }
  return {
    value: null,
    groups: rows.map(([value = null, count, ...key]): Group => ({ key, value, rowCount: Number(count) })),
  };
}

/** With a probe where the measure has one, whose rows are then the offending ones. */
async function compile(
  measure: Scoped['measure'],
  target: Target,
  options: MeasureOptions,
): Promise<{ perGroup(): GroupMeasure; probe?: Probe }> {
  if (measure.kind === 'summary') return { perGroup: () => summaryMeasure(measure, target) };
  if (measure.kind === 'disorder') return { perGroup: () => disorderMeasure(measure, target) };
  if (measure.kind === 'gaps') return { perGroup: () => gapsMeasure(measure, target) };
  if (measure.kind === 'reconcile') throw new TrothError('not-supported', 'This run cannot reach another server');
  const probe = await plainProbeFor(measure, target, options);
  return { probe, perGroup: () => groupMeasureOf(probe, target) };
}

/** The rows that a condition leaves out read as null, so that an aggregate can share the table's scan. */
function masked(relation: Relation, condition: string): Relation {
  return {
    ...relation,
    value(column) {
      const { sql, type } = relation.value(column);
      return { sql: `CASE WHEN ${condition} THEN ${sql} END`, type };
    },
  };
}

const isPlain = (measure: Measure): measure is PlainMeasure =>
  !['scoped', 'summary', 'disorder', 'gaps', 'reconcile'].includes(measure.kind);

export async function probeFor(measure: Measure, whole: Target, options: MeasureOptions): Promise<Probe> {
  if (isPlain(measure)) return plainProbeFor(measure, whole, options);
  const scoped: Scoped = measure.kind === 'scoped' ? measure : { kind: 'scoped', measure, groupBy: [] };
  const { measure: inner, groupBy } = scoped;
  const where = scoped.where && fillPlaceholders(scoped.where, placeholdersFor(scoped.field, whole));
  if (where) await assertRowCondition(where, whole);
  const untrusted = Boolean(where);
  const isKept = where ? isTrue(`(${where}\n)`, whole.dialect) : '1 = 1';
  const isGrouped = groupBy.length > 0;
  if (isGrouped && inner.kind === 'expression' && hasAggregate(inner.expression)) {
    throw new TrothError('not-supported', 'An expression with an aggregate cannot take groupBy; use a statistic');
  }

  if (!isGrouped && inner.kind === 'rowCount') return { form: 'rows', condition: isKept, fields: [], untrusted };
  if (
    !isGrouped &&
    (inner.kind === 'statistic' || inner.kind === 'summary') &&
    !(where && inner.field.steps.length > 0)
  ) {
    const target = where ? { ...whole, relation: masked(whole.relation, isKept) } : whole;
    const { value, inputs, apart } = (await compile(inner, target, options)).perGroup();
    const sorts = inner.kind === 'summary' && ['distinctCount', 'percentile'].includes(inner.summary);
    if (!inputs)
      return {
        form: 'aggregate',
        sql: value,
        fields: [inner.field],
        untrusted,
        apart,
        ...(sorts && { sorts: inner.field.label }),
      };
  }

  const target = where ? { ...whole, relation: filtered(whole.relation, where) } : whole;
  const { probe, perGroup } = await compile(inner, target, options);
  const rows: Probe | undefined =
    probe?.form === 'rows'
      ? { ...probe, condition: `(${isKept} AND ${probe.condition})`, untrusted: untrusted || probe.untrusted }
      : undefined;
  if (rows && !isGrouped) return rows;
  const { value, inputs } = perGroup();
  const query = (values: string[]): string => {
    const sql = perGroupQuery(values, inputs, groupBy, target);
    return isGrouped ? whole.dialect.limit(sql, mostGroups + 1) : sql;
  };
  return {
    form: 'statement',
    sql: query([value]),
    grouped: isGrouped ? { value, query } : undefined,
    untrusted: untrusted || (probe?.form === 'rows' && probe.untrusted),
    offenders: probe && { probe: rows ?? probe, relation: target.relation, isKept },
    aggregates: probe?.form === 'aggregate' ? probe.aggregates : undefined,
    read: isGrouped ? readGroups : undefined,
  };
}
