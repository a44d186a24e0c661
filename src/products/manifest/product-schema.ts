// The keys of `product.yaml`.

import * as z from 'zod';
import { classifications, duration, header, listOf, optionalText, productName, text } from './fields.ts';
import { secondsOf } from './quantities.ts';

export const productSchema = () =>
  z.strictObject({
    ...header('DataProduct'),
    metadata: z.strictObject({
      name: productName(),
      // `_platform` passes here so that XVAL-030 can name it.
      domain: z.string().regex(/^([a-z][a-z0-9-]{0,62}|_platform)$/, 'use lower-case letters, digits and hyphens'),
      version: z.string().regex(/^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}$/, 'write MAJOR.MINOR.PATCH, such as 1.0.0'),
      owner: text(),
      description: z.string().trim().min(10),
      tags: listOf(text),
      classification: z.enum(classifications),
      contacts: listOf(() => z.strictObject({ name: text(), role: optionalText(), email: optionalText() })),
    }),
    versioning: z
      .strictObject({
        deprecation_window: duration()
          .refine((window) => !(secondsOf(window) > secondsOf('180d')), 'the window is at most 180d')
          .default('90d'),
      })
      .prefault({}),
    retention: z
      .strictObject({
        period: duration(),
        basis: z.enum(['created_at', 'event_time']).optional(),
        review_date: z
          .string()
          .regex(/^\d{4}-\d\d-\d\d$/, 'write YYYY-MM-DD')
          .optional(),
      })
      .optional(),
    access: z
      .strictObject({ teams: listOf(text).describe('Teams cleared for confidential or restricted data') })
      .prefault({}),
  });

export type ProductManifest = z.output<ReturnType<typeof productSchema>>;
