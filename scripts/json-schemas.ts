import { type $ZodType, toJSONSchema } from 'zod/v4/core';
import { akadSchema } from '../src/contract/akad/schema.ts';
import { dcsSchema } from '../src/contract/dcs/schema.ts';
import { odcsSchema } from '../src/contract/odcs/schema.ts';
import { pipelineSchema } from '../src/pipelines/pipeline-file.ts';
import { manifestSchemas } from '../src/products/manifest/read-product.ts';

/** Every kind of file that users write. After adding or changing one, run `npm run schemas`. */
const fileKinds: Record<string, { title: string; schema: $ZodType }> = {
  odcs: { title: 'Data contract (ODCS 3)', schema: odcsSchema },
  akad: { title: 'Data contract (Akad)', schema: akadSchema },
  dcs: { title: 'Data contract (DCS)', schema: dcsSchema },
  pipeline: { title: 'Pipeline', schema: pipelineSchema() },
  ...Object.fromEntries(
    Object.entries(manifestSchemas).map(([name, schema]) => [
      `manifest-${name}`,
      { title: `Data product: ${name}.yaml`, schema: schema() },
    ]),
  ),
};

/** The contents of `schemas/`, by file name. */
export function jsonSchemaFiles(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(fileKinds).map(([kind, { title, schema }]) => {
      // Draft 7 is the newest that every YAML editor reads.
      const generated = toJSONSchema(schema, { target: 'draft-7', io: 'input', unrepresentable: 'any', reused: 'ref' });
      return [`${kind}.schema.json`, `${JSON.stringify({ title, ...generated }, null, 1)}\n`];
    }),
  );
}
