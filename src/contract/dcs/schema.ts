// The keys of the Data Contract Specification (DCS).

import * as z from 'zod/mini';
import {
  anything,
  count,
  exactNumber,
  flag,
  listOf,
  mappingOf,
  name,
  numberOrText,
  scalars,
  section,
  text,
  texts,
} from '../fields.ts';
import { qualityShape } from '../odcs/quality-schema.ts';
import { serverOptions } from '../odcs/server-schema.ts';

const limit = z.nullish(exactNumber);
const quality = listOf(
  z.strictObject({
    ...qualityShape,
    id: text,
    dimension: text,
    dialect: text,
    mustBeGreaterThanOrEqualTo: limit,
    mustBeLessThanOrEqualTo: limit,
  }),
);

const described = {
  title: text,
  description: text,
  tags: texts,
  links: anything,
  examples: anything,
  config: mappingOf(z.unknown()),
  quality,
};

const value = {
  ...described,
  $ref: text,
  name: text,
  domain: text,
  type: text,
  required: flag,
  unique: flag,
  primaryKey: flag,
  primary: flag,
  references: text,
  enum: scalars,
  format: text,
  precision: count,
  scale: count,
  minLength: count,
  maxLength: count,
  pattern: text,
  minimum: numberOrText,
  maximum: numberOrText,
  exclusiveMinimum: numberOrText,
  exclusiveMaximum: numberOrText,
  example: anything,
  pii: flag,
  classification: text,
  lineage: anything,
};

export interface DcsField extends z.output<z.ZodMiniObject<typeof value, z.core.$strict>> {
  fields?: Record<string, DcsField | null | undefined> | null | undefined;
  items?: DcsField | null | undefined;
  keys?: DcsField | null | undefined;
  values?: DcsField | null | undefined;
}

const anyField = z.nullish(z.lazy(() => dcsField));
const fields = mappingOf(anyField);
export const dcsField: z.ZodMiniType<DcsField> = z.strictObject({
  ...value,
  fields,
  items: anyField,
  keys: anyField,
  values: anyField,
});

const model = z.strictObject({
  ...described,
  type: text,
  namespace: text,
  fields,
  primaryKey: texts,
  additionalFields: flag,
});
export type DcsModel = z.output<typeof model>;

const promise = z.nullish(z.looseObject({ description: text }));

export const dcsSchema = z.strictObject({
  dataContractSpecification: name,
  id: name,
  info: z.strictObject({
    title: text,
    version: name,
    status: text,
    description: text,
    owner: text,
    contact: section({ name: text, url: text, email: text }),
  }),
  servers: mappingOf(
    z.strictObject({
      type: name,
      description: text,
      environment: text,
      roles: anything,
      dataProductId: text,
      outputPortId: text,
      driver: text,
      ...serverOptions,
    }),
  ),
  terms: anything,
  models: mappingOf(model),
  definitions: fields,
  servicelevels: section({
    freshness: section({ description: text, threshold: numberOrText, timestampField: text }),
    retention: section({ description: text, period: numberOrText, unlimited: flag, timestampField: text }),
    availability: promise,
    latency: promise,
    frequency: promise,
    support: promise,
    backup: promise,
  }),
  quality: section({ type: text, specification: anything }),
  schema: anything,
  examples: anything,
  links: anything,
  tags: texts,
});
export type DcsDocument = z.output<typeof dcsSchema>;
