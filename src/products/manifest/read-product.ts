// Reads a product's manifests.

import { extname, join, posix } from 'node:path';
import type { ZodType } from 'zod';
import { present } from '../../support/present.ts';
import { InvalidFileError, type Problem, problemOf } from '../../support/problems.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { parseYaml, unlocatedYaml } from '../../support/yaml/parse.ts';
import { validateYaml } from '../../support/yaml/problems.ts';
import { computeSchema, type Runtime, runtimes } from './compute-schema.ts';
import { inputsSchema } from './inputs-schema.ts';
import { outputSchema } from './output-schema.ts';
import { type ManifestName, type Manifests, manifestNames, type Product } from './product.ts';
import type { ProductFiles } from './product-files.ts';
import { productSchema } from './product-schema.ts';
import { qualitySchema } from './quality-schema.ts';
import { servingSchema } from './serving-schema.ts';

export const manifestSchemas: Record<ManifestName, () => ZodType> = {
  product: productSchema,
  inputs: inputsSchema,
  output: outputSchema,
  serving: servingSchema,
  quality: qualitySchema,
  compute: computeSchema,
};

export const logicExtensions: Record<Runtime, string[]> = {
  sql: ['.sql'],
  python: ['.py'],
  typescript: ['.ts', '.js'],
};

export interface ProductReading {
  /** There when every file passed its schema. */
  product?: Product;
  /** The files that did. */
  manifests: Partial<Manifests>;
  problems: Problem[];
}

const built: Partial<Record<ManifestName, ZodType>> = {};

/** Checks each manifest against its schema, and nothing across files. */
export function readProduct(files: ProductFiles): ProductReading {
  const problems: Problem[] = [];
  const found: Record<string, unknown> = {};
  const documents = {} as Record<ManifestName, YamlNode>;
  for (const name of manifestNames) {
    const file = join(files.folder, `${name}.yaml`);
    try {
      const text = files.read(`${name}.yaml`);
      if (text === undefined && name !== 'compute') {
        problems.push({
          severity: 'error',
          code: 'missing-file',
          message: 'The file is missing',
          place: { file, line: 1 },
        });
        continue;
      }
      const yaml =
        text === undefined ? unlocatedYaml({ apiVersion: 'akili/v1', kind: 'Compute' }, file) : parseYaml(text, file);
      if (name === 'product') yaml.keepAsText(['metadata', 'version']);
      if (name === 'inputs') for (const input of yaml.at(['inputs']).items()) input.keepAsText(['version']);
      built[name] ??= manifestSchemas[name]();
      const checked = validateYaml(yaml, built[name]);
      documents[name] = yaml;
      found[name] = checked.data;
      problems.push(...checked.problems);
    } catch (error) {
      problems.push(problemOf(error, file));
    }
  }
  const manifests = found as unknown as Manifests;
  if (problems.length > 0) return { manifests, problems };
  const { name, version } = manifests.product.metadata;
  const major = Number.parseInt(version, 10);
  return {
    product: { name, version, major, manifests, documents, files, ...findLogic(manifests, files) },
    manifests,
    problems,
  };
}

/** Throws one error that lists every problem. */
export function loadProduct(files: ProductFiles): Product {
  const { product, problems } = readProduct(files);
  if (!product) throw new InvalidFileError('product-invalid', problems);
  return product;
}

function findLogic({ compute }: Manifests, files: ProductFiles): Pick<Product, 'runtime' | 'entrypoint'> {
  const usual = (compute.runtime ? [compute.runtime] : runtimes)
    .flatMap((runtime) => logicExtensions[runtime])
    .map((extension) => `logic/transform${extension}`);
  const entrypoint = posix.normalize(
    compute.entrypoint ?? usual.find((path) => files.read(path) !== undefined) ?? present(usual[0]),
  );
  const byExtension = runtimes.find((runtime) => logicExtensions[runtime].includes(extname(entrypoint)));
  return { entrypoint, runtime: compute.runtime ?? byExtension ?? 'sql' };
}
