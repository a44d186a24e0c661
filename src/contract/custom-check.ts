// A custom check's file: a SQL query with arguments, which contracts use by its name.

import * as z from 'zod/mini';
import { TrothError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';
import type { YamlNode } from '../support/yaml/node.ts';
import { readYaml } from '../support/yaml/problems.ts';
import { mappingOf, name, section, stated, text } from './fields.ts';
import { formatPath } from './model.ts';
import { operators, qualityShape } from './odcs/quality-schema.ts';
import { argumentValue } from './odcs/read-custom-check.ts';
import { readThresholds } from './odcs/read-thresholds.ts';
import type { QueryArgument, RuleOf, Threshold } from './rules.ts';

const definitionSchema = z.strictObject({
  name: text,
  description: text,
  owner: z.optional(z.unknown()),
  dimension: qualityShape.dimension,
  arguments: mappingOf(
    section({ type: z.nullish(z.enum(['any', 'value', 'identifier', 'number'])), default: z.optional(argumentValue) }),
  ),
  queries: z.record(z.string(), name),
  ...operators,
});

export type CustomCheckDefinition = z.output<typeof definitionSchema> & { threshold: Threshold | undefined };

export const argumentReference = /\$?\{arguments\.([^}]*)\}/g;
const columnPlaceholder = /\$?\{(?:field|column|property)\}/g;
const tablePlaceholder = /\$?\{(?:model|table|object|schema|dataset|project|catalog|database|filtered)\}/g;

export const invalidCustomCheck = (message: string, hint?: string): TrothError =>
  new TrothError('custom-check-invalid', message, { hint });

export function readCustomCheckFile(source: string, file: string): CustomCheckDefinition {
  const { data, yaml } = readYaml(source, file, definitionSchema, 'custom-check-invalid');
  const [threshold, another] = readThresholds(yaml as YamlNode<object>, { mayBeText: true });
  if (another) throw invalidCustomCheck(`${file} has more than one operator`);
  for (const query of Object.values(data.queries)) {
    const rest = query
      .replace(argumentReference, (written, key: string) => (Object.hasOwn(data.arguments ?? {}, key) ? '' : written))
      .replace(columnPlaceholder, '')
      .replace(tablePlaceholder, '');
    const [unknown] = /\$\{[^}]*\}|\{arguments\.[^}]*\}/.exec(rest) ?? [];
    if (unknown) throw invalidCustomCheck(`${file} uses ${unknown}, which is not one of its arguments`);
  }
  return { ...data, threshold };
}

function argumentsOf(rule: RuleOf<'customCheck'>, definition: CustomCheckDefinition): QueryArgument[] {
  const declared = new Map(Object.entries(definition.arguments ?? {}));
  const unknown = Object.keys(rule.arguments).find((key) => !declared.has(key));
  if (unknown !== undefined)
    throw invalidCustomCheck(`${rule.check} has no argument "${unknown}"`, didYouMean(unknown, declared.keys()));
  return [...declared].map(([key, terms]): QueryArgument => {
    const value = Object.hasOwn(rule.arguments, key) ? rule.arguments[key] : terms?.default;
    if (value === undefined) throw invalidCustomCheck(`${rule.check} needs the argument "${key}"`);
    return { name: key, type: terms?.type === 'identifier' || terms?.type === 'number' ? terms.type : 'any', value };
  });
}

/** The SQL rule that a use of the check comes to, on an engine of this dialect. */
export function asSqlRule(
  rule: RuleOf<'customCheck'>,
  definition: CustomCheckDefinition,
  table: string,
  dialect: string | undefined,
): RuleOf<'sql'> {
  const { check, arguments: _, ...info } = rule;
  const queries = new Map(Object.entries(definition.queries));
  const query = queries.get(dialect ?? 'default') ?? queries.get('default') ?? queries.get('ansi');
  if (!query) throw invalidCustomCheck(`${check} has no default query${dialect ? `, and none for ${dialect}` : ''}`);
  if (!rule.column && query.search(columnPlaceholder) >= 0)
    throw invalidCustomCheck(`${check} is about a column`, 'Move the rule to a property.');
  const threshold = rule.threshold ?? definition.threshold;
  if (!threshold) throw invalidCustomCheck(`Neither the rule nor ${check} has an operator, such as mustBe`);

  const given = argumentsOf(rule, definition);
  const shown = (key: string): string | undefined => {
    const argument = given.find((each) => each.name === key);
    return argument && [argument.value].flat().map(String).join(', ');
  };
  const ownWords = definition.description
    ?.replace(tablePlaceholder, () => table)
    .replace(columnPlaceholder, () => formatPath(rule.column ?? []))
    .replace(argumentReference, (written, key: string) => shown(key) ?? written);
  const call = `${check}(${given.map((each) => `${each.name}: ${shown(each.name)}`).join(', ')})`;
  return {
    ...info,
    ...stated({ dimension: rule.dimension ?? definition.dimension }),
    description: rule.description ?? ownWords ?? call,
    kind: 'sql',
    query,
    threshold,
    arguments: given,
  };
}
