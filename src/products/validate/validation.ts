// The result of validating a product.

import type { Manifests, Product } from '../manifest/product.ts';
import type { ProductFiles } from '../manifest/product-files.ts';
import { readProduct } from '../manifest/read-product.ts';
import { Findings } from './findings.ts';

/** Each mode does all that the one before it does. */
export type ValidationMode = 'fast' | 'standard' | 'deploy' | 'strict';

export interface Validation {
  folder: string;
  mode: ValidationMode;
  /** There when every manifest passed its schema. */
  product?: Product | undefined;
  manifests: Partial<Manifests>;
  findings: Findings;
  unresolvedInputs?: number;
  /** How far the logic was checked. */
  logic?: 'found' | 'parsed' | 'bound';
  /** What the comparison with the earlier version found, in a few words. */
  evolution?: string;
}

/** All that the fast mode does: each file against its schema. */
export function validateSchemas(files: ProductFiles, mode: ValidationMode): Validation {
  const { product, manifests, problems } = readProduct(files);
  const findings = new Findings();
  findings.problems.push(...problems);
  return { folder: files.folder, mode, product, manifests, findings };
}

/** Under `strict` a warning fails too. */
export function passes({ findings, mode }: Validation): boolean {
  return mode === 'strict' ? findings.problems.length === 0 : !findings.hasErrors;
}
