// The building blocks of the formats' schemas.

import * as z from 'zod/mini';

// Building a schema costs start-up time, so every format shares these instances.
export const text = z.nullish(z.string());
export const flag = z.nullish(z.boolean());
export const number = z.nullish(z.number());
export const integer = z.nullish(z.int());
export const count = z.nullish(z.int().check(z.gte(0)));
export const texts = z.nullish(z.array(z.string()));
export const anything = z.optional(z.unknown());
export const name = z.string().check(z.minLength(1));
export const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
export const scalars = z.nullish(z.array(scalar));
export const numberOrText = z.nullish(z.union([z.number(), z.string()]));

export const numeral = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
/** A number, or its text when a double would round it. */
export const exactNumber = z.union([z.number(), z.string().check(z.regex(numeral))]);

export function listOf<Item extends z.ZodMiniType>(item: Item) {
  return z.nullish(z.array(item));
}

export function mappingOf<Value extends z.ZodMiniType>(value: Value) {
  return z.nullish(z.record(z.string(), value));
}

export function section<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  return z.nullish(z.strictObject(shape));
}

type Stated<Fields> = { [Key in keyof Fields]?: NonNullable<Fields[Key]> };

/** Without the entries that are null or absent. */
export function stated<Fields extends object>(fields: Fields): Stated<Fields> {
  const kept: Stated<Fields> = {};
  for (const key in fields) {
    const value = fields[key];
    if (value !== undefined && value !== null) kept[key] = value;
  }
  return kept;
}
