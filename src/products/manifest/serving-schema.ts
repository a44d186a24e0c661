// The keys of `serving.yaml`.

import * as z from 'zod';
import { description, duration, header, listOf, optionalText, text } from './fields.ts';

const columns = () => z.array(text()).min(1).optional();

const endpoint = <Type extends string, Config extends z.ZodRawShape>(type: Type, config: Config) =>
  z.strictObject({
    type: z.literal(type),
    description: description(),
    config: z.strictObject(config).prefault({} as never),
  });

export const servingSchema = () =>
  z.strictObject({
    ...header('Serving'),
    endpoints: listOf(() =>
      z.discriminatedUnion('type', [
        endpoint('lookup', {
          index_columns: columns(),
          history_mode: z.enum(['current', 'type_2', 'type_3']).default('current'),
          tracked_columns: columns(),
        }),
        endpoint('analytics', {}),
        endpoint('timeseries', { time_column: optionalText() }),
        endpoint('realtime', {
          key_template: optionalText(),
          ttl: duration().optional(),
          include_columns: columns(),
        }),
      ]),
    ),
    visualization: z
      .strictObject({
        enabled: z.boolean().default(false),
        dashboard_template: optionalText(),
        refresh_interval: duration().optional(),
      })
      .optional(),
  });

export type ServingManifest = z.output<ReturnType<typeof servingSchema>>;
export type Endpoint = ServingManifest['endpoints'][number];

/** The columns that a `key_template` names. */
export function templateColumns(template: string): string[] {
  return Array.from(template.matchAll(/\{([^{}]*)\}/g), ([, name = '']) => name);
}
