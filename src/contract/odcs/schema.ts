// The keys of an ODCS document.

import * as z from 'zod/mini';
import {
  count,
  exactNumber,
  flag,
  integer,
  listOf,
  name,
  number,
  numberOrText,
  scalar,
  scalars,
  section,
  text,
  texts,
} from '../fields.ts';
import { authoritativeDefinitions, customProperties, roles, stableId } from './common-schema.ts';
import { qualityRule } from './quality-schema.ts';
import { server } from './server-schema.ts';

export const logicalTypes = [
  'string',
  'integer',
  'number',
  'boolean',
  'date',
  'timestamp',
  'time',
  'array',
  'object',
  'map',
] as const;

const annotations = { id: stableId, tags: texts, authoritativeDefinitions, customProperties };
const context = z.nullish(z.union([z.string(), z.record(z.string(), z.unknown())]));
const references = z.union([name, z.array(name).check(z.minLength(1))]);
const relationship = { id: stableId, type: z.nullish(z.literal('foreignKey')), to: references, customProperties };
// ODCS 3.0 writes `true` here and the bound under `minimum` or `maximum`.
const exclusiveBound = z.nullish(z.union([z.number(), z.string(), z.boolean()]));

const element = {
  physicalName: text,
  physicalType: text,
  description: text,
  businessName: text,
  deprecated: flag,
  synonyms: listOf(z.looseObject({ synonym: z.string() })),
  quality: listOf(qualityRule),
  ...annotations,
};

export const typeOptions = {
  minLength: count,
  maxLength: count,
  pattern: text,
  format: text,
  minimum: numberOrText,
  maximum: numberOrText,
  exclusiveMinimum: exclusiveBound,
  exclusiveMaximum: exclusiveBound,
  multipleOf: z.nullish(exactNumber),
  timezone: flag,
  defaultTimezone: text,
  minItems: count,
  maxItems: count,
  uniqueItems: flag,
  minProperties: count,
  maxProperties: count,
  required: texts,
  enum: scalars,
  precision: count,
  scale: count,
};

const value = {
  ...element,
  logicalType: z.nullish(z.enum([...logicalTypes, 'vector'])),
  logicalTypeOptions: section({
    ...typeOptions,
    dimensions: z.nullish(z.int().check(z.gte(1))),
    elementType: z.nullish(z.enum(['bfloat16', 'binary', 'float16', 'float32', 'float64', 'int8', 'uint8'])),
    distanceMetric: z.nullish(z.enum(['cosine', 'dotProduct', 'euclidean', 'hamming', 'manhattan'])),
    embeddingModel: text,
    embeddingModelVersion: text,
    normalized: flag,
  }),
  required: flag,
  unique: flag,
  primaryKey: flag,
  primaryKeyPosition: integer,
  partitioned: flag,
  partitionKeyPosition: integer,
  enum: z.nullish(
    z
      .array(z.union([z.strictObject({ value: scalar, label: text, description: text, ...annotations }), scalar]))
      .check(z.minLength(1)),
  ),
  relationships: listOf(z.strictObject({ ...relationship, from: z.optional(references) })),
  semanticType: z.nullish(z.enum(['column', 'measure', 'dimension'])),
  classification: text,
  encryptedName: text,
  criticalDataElement: flag,
  transformSourceObjects: texts,
  transformLogic: text,
  transformDescription: text,
  examples: listOf(z.unknown()),
};

export interface OdcsProperty extends z.output<z.ZodMiniObject<typeof value, z.core.$strict>> {
  name?: string | null | undefined;
  properties?: OdcsProperty[] | null | undefined;
  items?: OdcsProperty | null | undefined;
  map?: { key: OdcsProperty; value: OdcsProperty } | null | undefined;
}

const anyProperty = z.lazy(() => property);
const anyItem = z.lazy(() => item);
const nested = {
  properties: listOf(anyProperty),
  items: z.nullish(anyItem),
  map: section({ key: anyItem, value: anyItem }),
};
const property: z.ZodMiniType<OdcsProperty> = z.strictObject({ name, ...value, ...nested });
const item: z.ZodMiniType<OdcsProperty> = z.strictObject({ name: text, ...value, ...nested });

const object = z.strictObject({
  name,
  logicalType: z.nullish(z.enum(['object', 'blob'])),
  dataGranularityDescription: text,
  properties: nested.properties,
  relationships: listOf(z.strictObject({ ...relationship, from: references })),
  context,
  ...element,
});
export type OdcsObject = z.output<typeof object>;

const members = z.array(
  z.strictObject({
    username: z.string(),
    name: text,
    description: text,
    role: text,
    dateIn: text,
    dateOut: text,
    replacedByUsername: text,
    ...annotations,
  }),
);

export const odcsSchema = z.strictObject({
  apiVersion: z.enum(['v3.2.0', 'v3.1.0', 'v3.0.2', 'v3.0.1', 'v3.0.0']),
  kind: z.literal('DataContract'),
  id: name,
  version: name,
  status: text,
  name: text,
  tenant: text,
  domain: text,
  dataProduct: text,
  description: section({ purpose: text, usage: text, limitations: text, authoritativeDefinitions, customProperties }),
  context,
  tags: texts,
  servers: listOf(server),
  schema: listOf(object),
  slaDefaultElement: text,
  slaProperties: listOf(
    z.strictObject({
      id: stableId,
      property: name,
      value: scalar,
      valueExt: z.optional(scalar),
      unit: text,
      element: text,
      driver: text,
      description: text,
      scheduler: text,
      schedule: text,
      authoritativeDefinitions,
      customProperties,
    }),
  ),
  team: z.nullish(
    z.union([z.strictObject({ name: text, description: text, members: z.nullish(members), ...annotations }), members]),
  ),
  roles,
  support: listOf(
    z.strictObject({
      id: stableId,
      channel: z.string(),
      url: text,
      description: text,
      tool: text,
      scope: text,
      invitationUrl: text,
      customProperties,
    }),
  ),
  price: section({ id: stableId, priceAmount: number, priceCurrency: text, priceUnit: text }),
  authoritativeDefinitions,
  customProperties,
  contractCreatedTs: text,
});
export type OdcsDocument = z.output<typeof odcsSchema>;
