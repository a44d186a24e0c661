// Reads service levels as freshness and retention rules.

import type { Place } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import { columnPath, findNamed, resolveColumn, splitReference, tablesWithColumn } from '../columns.ts';
import { durationHint, parseDuration } from '../duration.ts';
import { numeral, stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import type { Table } from '../model.ts';
import type { Rule, RuleBody, RuleInfo } from '../rules.ts';
import type { ColumnPath } from '../scalars.ts';

export interface ServiceLevel {
  id?: string;
  description?: string;
  property: string;
  /** `value`, `unit` and `element`, and whatever else the entry promises. */
  terms: Record<string, unknown>;
  place: Place;
}

const abbreviations = new Map(
  Object.entries({
    av: 'availability',
    th: 'throughput',
    er: 'errorrate',
    ga: 'generalavailability',
    es: 'endofsupport',
    el: 'endoflife',
    re: 'retention',
    fy: 'frequency',
    ly: 'latency',
    td: 'timetodetect',
    tn: 'timetonotify',
    tr: 'timetorepair',
  }),
);

/** The columns that an element names. A bare name is a column of every table that declares it. */
function targetsOf(element: string, tables: Table[]): { table: Table; column: ColumnPath }[] {
  const qualified = splitReference(tables, element);
  if (qualified) return [{ table: qualified.table, column: columnPath(qualified.table, qualified.column) }];
  const declared = tablesWithColumn(tables, element).flatMap((table) => {
    const column = resolveColumn(table, element);
    return column ? [{ table, column }] : [];
  });
  const [only, another] = tables;
  if (declared.length > 0 || !only || another || element.includes('.') || findNamed(tables, element)) return declared;
  return [{ table: only, column: [element] }];
}

function ageRule(kind: 'freshness' | 'retention', { terms, place }: ServiceLevel, findings: Findings): RuleBody {
  const value = String(terms.value);
  const age = numeral.test(value) ? `${value} ${terms.unit ?? 'd'}` : value;
  const maxAgeSeconds = parseDuration(age, kind === 'retention' ? 'months' : 'minutes');
  if (maxAgeSeconds !== undefined) return { kind, maxAgeSeconds };
  const reason = `"${age}" is not a length of time`;
  findings.flaw('invalid-duration', reason, place, durationHint);
  return { kind: 'broken', type: `servicelevel_${kind}`, reason };
}

/** Adds what data can show to its table's rules, and returns the rest. */
export function placeServiceLevel(level: ServiceLevel, tables: Table[], findings: Findings): Rule[] {
  const { id, description, terms, place } = level;
  const info: RuleInfo = {
    ...stated({ id, description }),
    category: 'servicelevel',
    severity: 'error',
    tags: [],
    place,
  };
  const written = level.property.trim().toLowerCase();
  const property = abbreviations.get(written) ?? written;
  const kind = property === 'latency' ? 'freshness' : property;
  const unchecked = (reason: string, own = terms): Rule[] => [
    { ...info, name: level.property, kind: 'unchecked', type: `servicelevel_${kind}`, reason, terms: own },
  ];
  if (kind !== 'freshness' && kind !== 'retention') {
    const hint = didYouMean(property, ['freshness', 'latency', 'retention']);
    if (hint) findings.error('unknown-value', `property cannot be "${level.property}"`, place, hint);
    return unchecked(`Data cannot show ${level.property}`);
  }
  const elements = String(terms.element ?? '')
    .split(',')
    .map((element) => element.trim())
    .filter(Boolean);
  if (elements.length === 0 || terms.value === undefined) return unchecked('The service level names no column');
  let body: RuleBody | undefined;
  return elements.flatMap((element) => {
    const targets = targetsOf(element, tables);
    for (const { table, column } of targets) {
      body ??= ageRule(kind, level, findings);
      table.rules.push({ ...info, column, ...body });
    }
    if (targets.length > 0) return [];
    if (!findNamed(tables, element)) {
      const known = () => tables.flatMap((table) => table.columns.map((column) => `${table.name}.${column.name}`));
      const message = `The service level refers to ${element}, which is not declared, so it is not checked`;
      findings.warn('undeclared-column', message, place, findings.suggest(element, known));
    }
    return unchecked(`The service level's element "${element}" names no column`, { ...terms, element });
  });
}
