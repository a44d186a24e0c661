// The keys that many parts of an ODCS document share.

import * as z from 'zod/mini';
import { listOf, text } from '../fields.ts';

export const stableId = z.nullish(z.string().check(z.regex(/^[A-Za-z0-9_-]+$/)));

const customProperty = z.strictObject({
  id: stableId,
  property: z.string(),
  value: z.unknown(),
  vendor: text,
  description: text,
});
export const customProperties = listOf(customProperty);
export type CustomProperty = z.output<typeof customProperty>;

export const authoritativeDefinitions = listOf(
  z.strictObject({ id: stableId, url: z.string(), type: z.string(), description: text }),
);

export const roles = listOf(
  z.strictObject({
    id: stableId,
    role: z.string(),
    description: text,
    access: text,
    firstLevelApprovers: text,
    secondLevelApprovers: text,
    customProperties,
  }),
);
