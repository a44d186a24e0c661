// The keys of `compute.yaml`.

import * as z from 'zod';
import { duration, header, innerPath, listOf, optionalText, text } from './fields.ts';
import { memoryPattern } from './quantities.ts';

export const runtimes = ['sql', 'python', 'typescript'] as const;
export type Runtime = (typeof runtimes)[number];

export const computeSchema = () =>
  z.strictObject({
    ...header('Compute'),
    runtime: z.enum(runtimes).optional(),
    mode: z.enum(['transform', 'train', 'inference']).default('transform'),
    engine: z.enum(['auto', 'duckdb', 'spark', 'trino']).default('auto'),
    schedule: z
      .strictObject({
        type: z.enum(['cron', 'event', 'manual']).default('event'),
        expression: optionalText(),
        timezone: text().default('UTC'),
        look_back: z.union([z.int().min(0).max(1000), duration()]).optional(),
      })
      .prefault({}),
    resources: z
      .strictObject({
        cpu: z
          .union([z.string().regex(/^\d+(\.\d+)?m?$/, 'write a quantity such as 500m or 2'), z.number().positive()])
          .default('500m'),
        memory: z.string().regex(memoryPattern, 'write a quantity such as 512Mi or 2Gi').default('1Gi'),
        timeout: duration().default('30m'),
      })
      .prefault({}),
    entrypoint: innerPath().optional(),
    retry: z
      .strictObject({
        max_attempts: z.int().min(1).max(100).default(3),
        backoff: z.enum(['fixed', 'exponential']).default('exponential'),
        initial_delay: duration().default('30s'),
      })
      .prefault({}),
    requirements: listOf(text),
  });

export type ComputeManifest = z.output<ReturnType<typeof computeSchema>>;
