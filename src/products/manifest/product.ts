// A data product, as read from its manifests.

import { join } from 'node:path';
import type { Place } from '../../support/errors.ts';
import type { YamlNode, YamlPath } from '../../support/yaml/node.ts';
import type { ComputeManifest, Runtime } from './compute-schema.ts';
import type { ConnectorInput, Input, InputsManifest, ProductInput } from './inputs-schema.ts';
import type { OutputColumn, OutputManifest } from './output-schema.ts';
import type { ProductFiles } from './product-files.ts';
import type { ProductManifest } from './product-schema.ts';
import type { QualityManifest } from './quality-schema.ts';
import type { ServingManifest } from './serving-schema.ts';

export interface Manifests {
  product: ProductManifest;
  inputs: InputsManifest;
  output: OutputManifest;
  serving: ServingManifest;
  quality: QualityManifest;
  compute: ComputeManifest;
}

export type ManifestName = keyof Manifests;
export const manifestNames: ManifestName[] = ['product', 'inputs', 'output', 'serving', 'quality', 'compute'];

/** Six manifests that have each passed their schema, with defaults filled in. */
export interface Product {
  name: string;
  version: string;
  major: number;
  manifests: Manifests;
  runtime: Runtime;
  entrypoint: string;
  files: ProductFiles;
  /** The documents as written, for their lines. */
  documents: Record<ManifestName, YamlNode>;
}

export function placeOf(product: Product, manifest: ManifestName, ...path: YamlPath): Place {
  return { line: 1, ...product.documents[manifest].at(path).place };
}

export function logicPlace(product: Product, line = 1): Place {
  return { file: join(product.files.folder, product.entrypoint), line };
}

export function columnsOf(product: Product): OutputColumn[] {
  return product.manifests.output.schema;
}

export function columnNamed(product: Product, name: string): OutputColumn | undefined {
  return columnsOf(product).find((column) => column.name === name);
}

export function primaryKeyOf(product: Product): string[] {
  return columnsOf(product).flatMap((column) => (column.primary_key ? [column.name] : []));
}

export function productInputs(product: Product): ProductInput[] {
  return product.manifests.inputs.inputs.filter((input) => input.type === 'data_product');
}

export function connectorInputs(product: Product): ConnectorInput[] {
  return product.manifests.inputs.inputs.filter((input) => input.type === 'connector');
}

export function inputPlace(product: Product, input: Input, ...path: YamlPath): Place {
  return placeOf(product, 'inputs', 'inputs', product.manifests.inputs.inputs.indexOf(input), ...path);
}

/** How long an input is waited for, and what happens then. */
export function waitingOf(
  product: Product,
  input: Input,
): { timeout: string; fallback: 'fail' | 'skip' | 'use_cached' } {
  const { defaults } = product.manifests.inputs;
  return {
    timeout: input.timeout ?? defaults?.timeout ?? '4h',
    fallback: input.fallback ?? defaults?.fallback ?? 'fail',
  };
}

/** The version range of each other product that it reads or refers to, by name. */
export function inputRanges(product: Product): Map<string, string> {
  const ranges = new Map(productInputs(product).map(({ id, version }) => [id, version]));
  for (const name of referencedProducts(product)) if (!ranges.has(name)) ranges.set(name, 'latest');
  ranges.delete(product.name);
  return ranges;
}

/** The products that `referential` checks look values up in. */
export function referencedProducts(product: Product): string[] {
  const { checks } = product.manifests.quality;
  return [
    ...new Set(checks.flatMap((check) => (check.type === 'referential' ? [check.config.reference_product] : []))),
  ];
}
