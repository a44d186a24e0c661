// Makes and walks the JSON Schemas that editors read.

import { type $ZodType, toJSONSchema } from 'zod/v4/core';
import { isRecord } from '../../src/support/records.ts';

export type JsonSchema = Record<string, unknown>;
export type ObjectSchema = JsonSchema & { properties: Record<string, JsonSchema> };

/** Draft 7 is the newest that every YAML editor reads. */
export const jsonSchemaOf = (schema: $ZodType, reused: 'ref' | 'inline'): JsonSchema =>
  toJSONSchema(schema, { target: 'draft-7', io: 'input', unrepresentable: 'any', reused });

/** Every schema of a mapping with known keys, at any depth. */
export function objectsIn(value: unknown): ObjectSchema[] {
  if (typeof value !== 'object' || value === null) return [];
  const own =
    isRecord(value) && [value.type].flat().includes('object') && isRecord(value.properties)
      ? [value as ObjectSchema]
      : [];
  return [...own, ...Object.values(value).flatMap(objectsIn)];
}

/** Draft 7 ignores whatever stands beside a `$ref`. */
export const extended = (schema: JsonSchema, more: JsonSchema): JsonSchema =>
  schema.$ref ? { allOf: [schema], ...more } : { ...schema, ...more };
