import type { $ZodType } from 'zod/v4/core';
import { akadSchema } from '../src/contract/akad/schema.ts';
import { dcsSchema } from '../src/contract/dcs/schema.ts';
import { odcsSchema } from '../src/contract/odcs/schema.ts';
import { pipelineSchema } from '../src/pipelines/pipeline-file.ts';
import { manifestSchemas } from '../src/products/manifest/read-product.ts';
import { describeKeys } from './schemas/describe-keys.ts';
import { type JsonSchema, jsonSchemaOf } from './schemas/json-schema.ts';
import { openValues } from './schemas/odcs-values.ts';

interface FileKind {
  title: string;
  schema: $ZodType;
  /** The page whose tables describe its keys. */
  page?: string;
  refine?: (schema: JsonSchema) => void;
}

/** Every kind of file that users write. After changing one, or its page, run `npm run schemas`. */
const fileKinds: Record<string, FileKind> = {
  odcs: { title: 'Data contract (ODCS 3)', schema: odcsSchema, page: 'contracts/keys.md', refine: openValues },
  akad: { title: 'Data contract (Akad)', schema: akadSchema },
  dcs: { title: 'Data contract (DCS)', schema: dcsSchema },
  pipeline: { title: 'Pipeline', schema: pipelineSchema(), page: 'pipelines/pipelines.md' },
  ...Object.fromEntries(
    Object.entries(manifestSchemas).map(([name, schema]) => [
      `manifest-${name}`,
      { title: `Data product: ${name}.yaml`, schema: schema(), page: 'products/product-manifests.md' },
    ]),
  ),
};

/** The contents of `schemas/`, by file name. */
export function jsonSchemaFiles(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(fileKinds).map(([kind, { title, schema, page, refine }]) => {
      const generated = jsonSchemaOf(schema, 'ref');
      refine?.(generated);
      if (page) describeKeys(generated, page);
      return [`${kind}.schema.json`, `${JSON.stringify({ title, ...generated }, null, 1)}\n`];
    }),
  );
}
