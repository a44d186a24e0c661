// Validates YAML against a schema, with located problems.

import { type $ZodIssue, type $ZodObject, type $ZodRawIssue, type $ZodType, type output, safeParse } from 'zod/v4/core';
import { present } from '../present.ts';
import { inFileOrder, type Problem, throwIfInvalid } from '../problems.ts';
import { didYouMean } from '../suggest.ts';
import type { YamlNode, YamlPath } from './node.ts';
import { parseYaml } from './parse.ts';
import { describeIssue, expectations, formatYamlPath, innermost, stockMessage } from './zod-issues.ts';

export { formatYamlPath };

export interface UnknownKey {
  key: string;
  /** The path of the mapping that holds it. */
  path: YamlPath;
  /** The error that it is by default: `misspelt-key` when a known key is near, else `unknown-key`. */
  problem: Problem;
}

export interface ValidateOptions {
  /** Decides what each key that a `z.strictObject` does not know becomes. Nothing returned means no problem. */
  onUnknownKey?: ((unknown: UnknownKey) => Problem | undefined) | undefined;
  /** Reads `1.10` as text, `"10"` and `1_000` as numbers and `yes` as true where the schema asks for that type. */
  looseTypes?: 'accept' | 'warn' | undefined;
}

/** Parses and checks a file, or throws one `InvalidFileError` with this code that lists every error. */
export function readYaml<Schema extends $ZodType>(
  text: string,
  file: string,
  schema: Schema,
  code: string,
): { data: output<Schema>; yaml: YamlNode } {
  const yaml = parseYaml(text, file);
  const { data, problems } = validateYaml(yaml, schema);
  throwIfInvalid(code, problems);
  return { data: data as output<Schema>, yaml };
}

/** `data` is there when no problem is an error. A refinement names its own code with `params: { code, hint }`. */
export function validateYaml<Schema extends $ZodType>(
  yaml: YamlNode,
  schema: Schema,
  options: ValidateOptions = {},
): { data?: output<Schema>; problems: Problem[] } {
  const { data, problems, unknownKeys } = findProblems(yaml, schema, options);
  if (problems.some((problem) => problem.severity === 'error')) return { problems };
  if (unknownKeys.length === 0) return { data, problems };
  const tidied = structuredClone(yaml.value);
  for (const { path, key } of unknownKeys) {
    const holder = path.reduce((value, step) => (value as Record<PropertyKey, unknown>)[step], tidied);
    delete (holder as Record<string, unknown>)[key];
  }
  const second = safeParse(schema, tidied, { jitless: true, error: () => stockMessage });
  if (second.success) return { data: second.data, problems };
  const late = second.error.issues.map((issue) => describeIssue(issue, issue.path, yaml.at(issue.path)));
  return { problems: inFileOrder([...problems, ...late]) };
}

/** The first half of `validateYaml`, for a reader that goes on with the document as written. */
export function findProblems<Schema extends $ZodType>(
  yaml: YamlNode,
  schema: Schema,
  { onUnknownKey = ({ problem }) => problem, looseTypes }: ValidateOptions = {},
): { data: output<Schema> | undefined; problems: Problem[]; unknownKeys: UnknownKey[] } {
  // A finished issue no longer knows its schema, but it keeps the same `keys` array.
  const knownKeys = new Map<string[], string[]>();
  const error = (issue: $ZodRawIssue): string => {
    if (issue.code === 'unrecognized_keys') {
      knownKeys.set(issue.keys, Object.keys((issue.inst as $ZodObject | undefined)?._zod.def.shape ?? {}));
    }
    return stockMessage;
  };
  const unknownKeys: UnknownKey[] = [];
  const attempt = () => {
    const { data, error: failure } = safeParse(schema, yaml.value, { jitless: true, error });
    return { data, issues: (failure?.issues ?? []).flatMap((issue) => innermost(issue, [])) };
  };
  let result = attempt();
  const mended = looseTypes ? result.issues.flatMap(({ issue, path }) => mendType(yaml, issue, path)) : [];
  if (mended.length > 0) result = attempt();
  const problems = looseTypes === 'warn' ? mended : [];

  for (const { issue, path } of result.issues) {
    if (issue.code !== 'unrecognized_keys') {
      problems.push(describeIssue(issue, path, yaml.at(path)));
      continue;
    }
    for (const key of issue.keys) {
      const hint = didYouMean(key, knownKeys.get(issue.keys) ?? []);
      const message = `Unknown key "${key}"${path.length > 0 ? ` in ${formatYamlPath(path)}` : ''}`;
      const { place } = yaml.at([...path, key]);
      const code = hint ? 'misspelt-key' : 'unknown-key';
      const unknown: UnknownKey = { key, path, problem: { severity: 'error', code, message, place, hint } };
      unknownKeys.push(unknown);
      const problem = onUnknownKey(unknown);
      if (problem) problems.push(problem);
    }
  }
  return { data: result.data, problems: inFileOrder(problems), unknownKeys };
}

function reread(node: YamlNode, types: string[]): unknown {
  const { value, written } = node;
  if (typeof value === 'number' && types.includes('text')) return written;
  if (
    typeof value !== 'object' &&
    types.includes('true or false') &&
    /^(true|yes|y|on|1|false|no|n|off|0)$/i.test(written)
  ) {
    return /^(t|y|on|1)/i.test(written);
  }
  if (typeof value !== 'string') return undefined;
  const isNumeral = /^[-+]?(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(value);
  return isNumeral && types.some((type) => type.endsWith('number')) ? Number(value.replaceAll('_', '')) : undefined;
}

/** Gives a scalar the type that the schema wants, in the document itself, when its meaning is plain. */
function mendType(yaml: YamlNode, issue: $ZodIssue, path: YamlPath): Problem[] {
  const node = yaml.at(path);
  const mended = path.length > 0 ? reread(node, expectations(issue)) : undefined;
  if (mended === undefined) return [];
  (yaml.at(path.slice(0, -1)).value as Record<PropertyKey, unknown>)[present(path.at(-1))] = mended;
  const hint = `It is read as ${JSON.stringify(mended)}; write it that way.`;
  return [{ ...describeIssue(issue, path, node), severity: 'warning', code: 'loose-type', hint }];
}
