// Parses YAML within limits.

import {
  CORE_SCHEMA,
  constructFromEvents,
  defineScalarTag,
  floatCoreTag,
  intCoreTag,
  mergeTag,
  parseEvents,
  type ScalarTagDefinition,
  YAMLException,
} from 'js-yaml';
import { TrothError } from '../errors.ts';
import { locateNodes, YamlNode } from './node.ts';

export const yamlLimits = { characters: 16 * 2 ** 20, depth: 100, values: 2_000_000 } as const;

const significantDigits = (text: string): string => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

/** A number stays text when reading it would change it: `007`, or more digits than a double holds. */
function lossless(tag: ScalarTagDefinition<number>): ScalarTagDefinition<number | string> {
  return defineScalarTag<number | string>(tag.tagName, {
    ...tag,
    resolve: (source, isExplicit, tagName) => {
      const value = tag.resolve(source, isExplicit, tagName);
      if (typeof value !== 'number' || isExplicit) return value;
      const isRounded = source.length > 15 && significantDigits(source) !== significantDigits(String(value));
      return isRounded || /^0\d/.test(source) ? source : value;
    },
  });
}

const schema = CORE_SCHEMA.withTags(mergeTag, lossless(intCoreTag), lossless(floatCoreTag));

/**
 * Reads one YAML or JSON document, or throws a located `TrothError`. Dates and `yes`/`no` stay text.
 * Check the result with `validateYaml` from `yaml-problems.ts`.
 */
export function parseYaml(text: string, file: string): YamlNode {
  if (text.length > yamlLimits.characters) {
    throw new TrothError('yaml-too-large', 'The file is larger than 16 MiB, the most that is read as YAML', {
      place: { file },
    });
  }
  const source = text.replace(/^\uFEFF/, '');
  try {
    const events = parseEvents(source, { maxDepth: yamlLimits.depth });
    const positions = locateNodes(events, source, file, yamlLimits);
    const documents = constructFromEvents(events, { source, schema, maxTotalMergeKeys: yamlLimits.values })
      .map((value, index) => new YamlNode(value, positions.source, positions.roots[index]))
      .filter((document) => document.value !== null);
    const [first, second] = documents;
    if (!first) throw new TrothError('yaml-empty', 'The file is empty', { place: { file, line: 1, column: 1 } });
    if (second) {
      throw new TrothError('yaml-several-documents', 'The file holds more than one YAML document', {
        place: second.place,
        hint: 'Give each document a file of its own.',
      });
    }
    return first;
  } catch (error) {
    throw error instanceof YAMLException ? syntaxError(error, source, file) : error;
  }
}

/** A copy of a value that came from JSON or from code, so that it can be checked like a file. It has no lines. */
export function unlocatedYaml(value: unknown, file: string): YamlNode {
  let values = 0;
  const copy = (item: unknown, depth: number): unknown => {
    if (depth > yamlLimits.depth || ++values > yamlLimits.values) {
      const message = `The document has more than ${yamlLimits.values} values or ${yamlLimits.depth} levels`;
      throw new TrothError('yaml-too-large', message, { place: { file } });
    }
    if (item instanceof Date) return item.toJSON();
    if (typeof item !== 'object' || item === null) return item;
    if (Array.isArray(item)) return item.map((element) => copy(element, depth + 1));
    const entries = Object.entries(item).filter(([, entry]) => entry !== undefined);
    return Object.fromEntries(entries.map(([key, entry]) => [key, copy(entry, depth + 1)]));
  };
  return new YamlNode(copy(value, 0), { file, text: '' });
}

// The library's own message quotes the file, which may hold a credential.
function syntaxError({ reason, mark }: YAMLException, source: string, file: string): TrothError {
  const place = mark ? { file, line: mark.line + 1, column: mark.column + 1 } : { file };
  if (reason.includes('maxDepth')) {
    return new TrothError('yaml-too-deep', `The file is nested more than ${yamlLimits.depth} levels deep`, { place });
  }
  return new TrothError('yaml-syntax', `This is not valid YAML: ${reason}`, {
    place,
    hint: hintFor(reason, source, mark?.line),
  });
}

function hintFor(reason: string, source: string, lineIndex = 0): string | undefined {
  if (/non-printable|null byte/.test(reason)) return 'Is it a text file, saved as UTF-8?';
  const nearby = source
    .split('\n', lineIndex + 1)
    .slice(-2)
    .join('\n');
  if (/^```/m.test(nearby)) return 'Remove the ``` lines around it.';
  if (/^(<{7}|={7}|>{7})/m.test(nearby)) return 'It holds an unresolved merge conflict.';
  if (nearby.includes('\u00A0')) return 'There is a no-break space here; replace it with a plain one.';
  if (reason.includes('escape')) return 'Put text with backslashes, such as a pattern, in single quotes.';
  return undefined;
}
