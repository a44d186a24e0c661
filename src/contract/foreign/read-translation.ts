// Turns another tool's translated checks into rules.

import { describeError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { parseYaml, unlocatedYaml } from '../../support/yaml/parse.ts';
import { columnPath, findNamed } from '../columns.ts';
import { parseExpression } from '../expression/parse.ts';
import { Findings } from '../findings.ts';
import type { Table } from '../model.ts';
import type { QualityRule } from '../odcs/quality-schema.ts';
import { perThreshold, type RuleScope } from '../odcs/read-metric.ts';
import { readTrothRule } from '../odcs/read-troth-rule.ts';
import type { Rule, RuleBody, RuleInfo } from '../rules.ts';
import { translateExpectations } from './great-expectations.ts';
import { translateSodaCl } from './sodacl.ts';
import type { Mapping, Translation } from './translation.ts';

export type TranslatedRule = RuleBody & Partial<RuleInfo>;

const translators = new Map([
  ['soda', translateSodaCl],
  ['sodacl', translateSodaCl],
  ['greatexpectations', translateExpectations],
]);

/** The checks in an implementation, which may be YAML or JSON text. Unset for a tool that has no translator. */
function translateFor(engine: string, implementation: unknown): Translation[] | undefined {
  const translate = translators.get(engine.toLowerCase().replace(/[^a-z]/g, ''));
  try {
    return translate?.(typeof implementation === 'string' ? parseYaml(implementation, engine).value : implementation);
  } catch (error) {
    return [{ label: engine, obstacle: describeError(error) }];
  }
}

function sqlRules(written: Mapping, { table, findings }: RuleScope): TranslatedRule[] {
  const column = typeof written.column === 'string' ? { column: columnPath(table, written.column) } : {};
  const query = String(written.query).trim();
  const node = unlocatedYaml(written, '') as YamlNode<object>;
  return perThreshold(
    'quality_sql',
    node,
    findings,
    (threshold): TranslatedRule => ({ kind: 'sql', query, threshold, ...column }),
  );
}

/** The rules that a check comes to, or why it comes to none. */
export function rulesOf(translation: Translation, scope: Omit<RuleScope, 'findings'>): TranslatedRule[] | string {
  if ('obstacle' in translation) return translation.obstacle;
  const findings = new Findings('');
  const rules = translation.entries.flatMap(({ implementation, ...info }) => {
    if (isRecord(implementation) && 'query' in implementation)
      return sqlRules(implementation, { ...scope, findings }).map((body): TranslatedRule => ({ ...info, ...body }));
    const node = unlocatedYaml({ implementation }, '') as YamlNode<QualityRule>;
    return readTrothRule(node, { ...scope, findings }).map((body): TranslatedRule => ({ ...info, ...body }));
  });
  try {
    for (const rule of rules.map((each) => (each.kind === 'modified' ? each.rule : each))) {
      if (rule.kind === 'expression') parseExpression(rule.expression);
    }
  } catch (error) {
    return describeError(error);
  }
  return findings.problems.find(({ severity }) => severity === 'error')?.message ?? rules;
}

/** A check that has no equivalent is a warning in every run, so that it cannot be taken for one that passed. */
function notRun(engine: string, implementation: unknown, why = 'Troth has no translator for it'): TranslatedRule {
  const type = `quality_custom_${engine.toLowerCase().replace(/\W+/g, '_')}`;
  const reason = `The rule is for ${engine}, and was not run: ${why}`;
  return { kind: 'unchecked', type, warns: true, reason, terms: { engine, implementation } };
}

const undeclaredTypes = (check: Translation): string[] =>
  'types' in check && check.types.size > 0 ? [`${check.label}: a type belongs on its property`] : [];

/** The rules in an embedded implementation. With several tables, a check for another one is not run here. */
export function embeddedRules(engine: string, implementation: unknown, scope: RuleScope): TranslatedRule[] {
  const translations = translateFor(engine, implementation) ?? [];
  if (translations.length === 0) return [notRun(engine, implementation)];
  const others = new Set(scope.tables?.flatMap(({ name }) => (name === scope.table.name ? [] : name)));
  const read = translations.map((translation) => ({
    label: translation.label,
    rules: others.has(String(translation.table))
      ? `it is for ${translation.table}`
      : rulesOf(translation, { ...scope, column: undefined }),
  }));
  const obstacles = [
    ...read.flatMap(({ label, rules }) => (typeof rules === 'string' ? `${label}: ${rules}` : [])),
    ...translations.flatMap(undeclaredTypes),
  ];
  const translated = read.flatMap(({ rules }) => (typeof rules === 'string' ? [] : rules));
  return obstacles.length > 0 ? [...translated, notRun(engine, implementation, obstacles.join('; '))] : translated;
}

/** For a contract as a whole: each check goes to the table that it names, or else to the only one. */
export function placeRules(engine: string, specification: unknown, tables: Table[], info: RuleInfo): Rule[] {
  const isByModel = isRecord(specification) && Object.keys(specification).every((name) => findNamed(tables, name));
  const parts = isByModel ? Object.entries(specification) : [[undefined, specification] as const];
  const obstacles: string[] = [];
  for (const [model, part] of parts) {
    const translations = translateFor(engine, part) ?? [];
    if (translations.length === 0) obstacles.push('Troth has no translator for it');
    for (const translation of translations) {
      const name = model ?? translation.table;
      const table = name === undefined ? (tables.length === 1 ? tables[0] : undefined) : findNamed(tables, name);
      const rules = table ? rulesOf(translation, { table, tables }) : 'it names no model of the contract';
      if (typeof rules === 'string') obstacles.push(`${translation.label}: ${rules}`);
      else table?.rules.push(...rules.map((rule) => ({ ...info, ...rule })));
      obstacles.push(...undeclaredTypes(translation));
    }
  }
  return obstacles.length > 0 ? [{ ...info, ...notRun(engine, specification ?? null, obstacles.join('; ')) }] : [];
}
