// ODCS leaves some values open that mean something to Troth. This lets an editor complete them and mark their typos.

import type { $ZodType } from 'zod/v4/core';
import { type Extension, extensionSchemas, sharedExtensions } from '../../src/contract/odcs/extension-schema.ts';
import { trothImplementation } from '../../src/contract/odcs/quality-schema.ts';
import { type JsonSchema, jsonSchemaOf, objectsIn } from './json-schema.ts';

/** Patterns for the word with one letter left out, added, changed or swapped. Letter case and `_` are no typos. */
function typosOf(word: string): string[] {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)];
    const next = after.slice(0, 1);
    return [
      before + after,
      `${before}${letter}[a-z]${after}`,
      `${before}[^${letter.toLowerCase()}${letter.toUpperCase()}]${after}`,
      ...(next && next !== letter ? [before + next + letter + after.slice(1)] : []),
    ];
  });
}

/** Any text is allowed but a typo of one of `guarded`. */
const suggesting = (words: string[], guarded: string[]): JsonSchema => ({
  examples: words,
  allOf: guarded.map((word) => ({
    pattern: `^(?!(${typosOf(word).join('|')})$)`,
    patternErrorMessage: `Did you mean "${word}"?`,
  })),
});

const inlined = (schema: $ZodType): JsonSchema => ({ ...jsonSchemaOf(schema, 'inline'), $schema: undefined });

const where = (key: string, value: string, properties: JsonSchema): JsonSchema => ({
  if: { properties: { [key]: { const: value } }, required: [key] },
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
  then: { properties },
});

export function openValues(schema: JsonSchema): void {
  const extensions = Object.keys(extensionSchemas) as Extension[];
  const isShared = (name: Extension): boolean => sharedExtensions.includes(name);
  for (const object of objectsIn(schema)) {
    const { properties } = object;
    const refine = (key: string, more: JsonSchema): void => {
      properties[key] = { anyOf: [properties[key]], ...more };
    };
    if ('implementation' in properties) {
      refine('severity', suggesting(['error', 'warning'], ['warning']));
      refine('engine', suggesting(['troth', 'soda', 'greatExpectations'], ['troth']));
      const implementation = { ...inlined(trothImplementation), type: ['object', 'string'] };
      object.allOf = [where('engine', 'troth', { implementation })];
    } else if ('valueExt' in properties) {
      const tested = ['freshness', 'latency', 'retention'];
      refine('property', suggesting([...tested, 'frequency', 'availability'], tested));
    } else if ('vendor' in properties) {
      refine(
        'property',
        suggesting(
          extensions,
          extensions.filter((name) => !isShared(name)),
        ),
      );
      object.allOf = extensions.map((name) => {
        const own = inlined(extensionSchemas[name]);
        return where('property', name, { value: isShared(name) ? { anyOf: [own, {}] } : own });
      });
    }
  }
}
