// Turns another tool's translated checks into rules.

import { describeError } from '../../support/errors.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { parseYaml, unlocatedYaml } from '../../support/yaml/parse.ts';
import { parseExpression } from '../expression/parse.ts';
import { Findings } from '../findings.ts';
import type { QualityRule } from '../odcs/quality-schema.ts';
import type { RuleScope } from '../odcs/read-metric.ts';
import { readTrothRule } from '../odcs/read-troth-rule.ts';
import type { RuleBody, RuleInfo } from '../rules.ts';
import { translateExpectations } from './great-expectations.ts';
import { translateSodaCl } from './sodacl.ts';
import type { Translation } from './translation.ts';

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

/** The rules that a check comes to, or why it comes to none. */
export function rulesOf(translation: Translation, scope: Omit<RuleScope, 'findings'>): TranslatedRule[] | string {
  if ('obstacle' in translation) return translation.obstacle;
  const findings = new Findings('');
  const rules = translation.entries.flatMap(({ implementation, ...info }) => {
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
  const obstacles = read.flatMap(({ label, rules }) => (typeof rules === 'string' ? `${label}: ${rules}` : []));
  const translated = read.flatMap(({ rules }) => (typeof rules === 'string' ? [] : rules));
  return obstacles.length > 0 ? [...translated, notRun(engine, implementation, obstacles.join('; '))] : translated;
}
