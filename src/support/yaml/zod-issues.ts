// Words a schema's issues for people.

import type { $ZodIssue } from 'zod/v4/core';
import type { Problem } from '../problems.ts';
import { didYouMean } from '../suggest.ts';
import type { YamlNode, YamlPath } from './node.ts';

/** Given to zod as the message of every issue, to tell it from one that a schema's author wrote. */
export const stockMessage = 'is not valid';

/** `schema[0].properties[2].name` */
export function formatYamlPath(path: YamlPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index > 0 ? '.' : ''}${String(step)}`))
    .join('');
}

const isWrongShape = (issue: $ZodIssue): boolean =>
  issue.path.length === 0 && ['invalid_type', 'invalid_value', 'invalid_union', 'invalid_format'].includes(issue.code);

/** Of a union's branches, the author meant the one that has the value's shape and the fewest faults. */
export function innermost(issue: $ZodIssue, prefix: YamlPath): { issue: $ZodIssue; path: YamlPath }[] {
  const path = [...prefix, ...issue.path];
  if (issue.code !== 'invalid_union') return [{ issue, path }];
  const [meant] = issue.errors.filter((branch) => !branch.some(isWrongShape)).sort((a, b) => a.length - b.length);
  return meant ? meant.flatMap((inner) => innermost(inner, path)) : [{ issue, path }];
}

const typeWords: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a mapping',
  record: 'a mapping',
  null: 'empty',
};

export function expectations(issue: $ZodIssue): string[] {
  if (issue.code === 'invalid_type') return [typeWords[issue.expected] ?? issue.expected];
  if (issue.code !== 'invalid_union') return [];
  return issue.errors.flat().flatMap(expectations);
}

function choices(issue: $ZodIssue): string[] {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code !== 'invalid_union') return [];
  return 'options' in issue && issue.options ? issue.options.map(String) : issue.errors.flat().flatMap(choices);
}

function describeValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 80));
  return value === null
    ? 'empty'
    : Array.isArray(value)
      ? 'a list'
      : typeof value === 'object'
        ? 'a mapping'
        : String(value);
}

export function describeIssue(issue: $ZodIssue, path: YamlPath, { value, place }: YamlNode): Problem {
  const subject = path.length > 0 ? formatYamlPath(path) : 'The document';
  const problem = (code: string, says: string, hint?: string): Problem => {
    const message = issue.message === stockMessage ? `${subject} ${says}` : `${subject}: ${issue.message}`;
    return { severity: 'error', code, message, place, hint };
  };
  if (issue.code === 'custom') return problem(issue.params?.code ?? 'invalid-value', stockMessage, issue.params?.hint);
  if (value === undefined) {
    const message = `${subject} is missing`;
    return { severity: 'error', code: 'missing-key', message, place, hint: `Add "${String(path.at(-1))}".` };
  }
  const [types, values] = [[...new Set(expectations(issue))], choices(issue)];
  if (values.length > 0 && (types.length === 0 || typeof value === 'string')) {
    const hint = didYouMean(String(value), values) ?? `Use ${values.length > 1 ? 'one of ' : ''}${values.join(', ')}.`;
    const code = typeof value === 'string' ? 'unknown-value' : 'wrong-type';
    return problem(code, `cannot be ${describeValue(value)}`, hint);
  }
  if (types.length > 0) {
    const hint = types.includes('text') && /number|boolean/.test(typeof value) ? 'Put it in quotes.' : undefined;
    const actual = typeof value === 'string' ? 'text' : describeValue(value);
    return problem('wrong-type', `must be ${types.join(' or ')}, but it is ${actual}`, hint);
  }
  if (issue.code === 'too_small' || issue.code === 'too_big') {
    const [limit, closed, open] =
      issue.code === 'too_small' ? [issue.minimum, 'at least', 'more than'] : [issue.maximum, 'at most', 'less than'];
    const bound = `${issue.inclusive === false ? open : closed} ${limit}`;
    const unit = { string: 'character', array: 'item' }[issue.origin as string];
    return problem('out-of-range', unit ? `must have ${bound} ${unit}${limit === 1 ? '' : 's'}` : `must be ${bound}`);
  }
  if (issue.code !== 'invalid_format') return problem('invalid-value', stockMessage);
  return problem(
    'invalid-value',
    issue.format === 'regex' ? `must match ${issue.pattern}` : `must be a valid ${issue.format}`,
  );
}
