// The building blocks of the manifests' schemas.

import * as z from 'zod';
import { didYouMean } from '../../support/suggest.ts';
import { parseType, typeNames } from './column-type.ts';
import { secondsOf } from './quantities.ts';

/** From least to most guarded. */
export const classifications = ['public', 'internal', 'confidential', 'restricted'] as const;
export type Classification = (typeof classifications)[number];

/** What a column may be classified as, and the level that each name stands at. */
export const taxonomy: ReadonlyMap<string, Classification> = new Map([
  ...classifications.map((level) => [level, level] as const),
  ['pii', 'confidential'],
  ['sensitive', 'restricted'],
]);

export function outranks(level: Classification, other: Classification): boolean {
  return classifications.indexOf(level) > classifications.indexOf(other);
}

/** Building a schema takes longer than using it, so each common one is built once, when it is first needed. */
export function once<Schema>(build: () => Schema): () => Schema {
  let built: Schema | undefined;
  return () => {
    built ??= build();
    return built;
  };
}

export const header = <Kind extends string>(kind: Kind) => ({
  apiVersion: z.literal('akili/v1'),
  kind: z.literal(kind),
});

export const text = once(() => z.string().min(1));
export const optionalText = once(() => text().optional());
export const description = once(() => z.string().optional());
export const scalar = once(() => z.union([z.string(), z.number(), z.boolean()]));
export const duration = once(() =>
  z.string().refine((written) => secondsOf(written) >= 0, 'write a duration such as 30s, 15m, 6h or 90d'),
);

export const productName = once(() =>
  z.string().regex(/^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/, 'use 2 to 63 lower-case letters, digits and inner hyphens'),
);

export const columnType = once(() =>
  z
    .string()
    .superRefine((written, context) => {
      if (parseType(written)) return;
      const hint = didYouMean(written, typeNames) ?? `Use one of ${typeNames.join(', ')}.`;
      context.addIssue({ code: 'custom', message: `"${written}" is not a type`, params: { hint } });
    })
    .describe(typeNames.join(', ')),
);

/** A path that stays inside the product's folder. */
export const innerPath = once(() =>
  text().regex(/^(?![/\\]|[A-Za-z]:|(.*[/\\])?\.\.([/\\]|$))/, "give a path inside the product's folder"),
);

/** `blocking` and `warning` are how some of Akili's pages spell the two levels. */
export const severity = once(() =>
  z
    .enum(['error', 'warn', 'blocking', 'warning'])
    .default('error')
    .transform((level): 'error' | 'warn' => (level.startsWith('warn') ? 'warn' : 'error')),
);

/** A list that may be left out or left empty. The schema of its items is built when one is met. */
export const listOf = <Item extends z.ZodType>(item: () => Item) =>
  z
    .array(z.lazy(item))
    .nullish()
    .transform((items) => items ?? []);
