// The files of a product that a deployment keeps, and their hash.

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { connectorInputs, manifestNames, type Product } from './product.ts';
import type { FileTexts } from './product-files.ts';

const keptBesideLogic = /\.(sql|py|ts|js|cjs|json|ya?ml|txt|csv)$/;

/** What a deployment keeps: the manifests, the logic, Python checks and the files that inputs name. */
export function snapshotOf(product: Product, alsoFolders: string[] = []): FileTexts {
  const { files, manifests } = product;
  const paths = [
    ...manifestNames.map((name) => `${name}.yaml`),
    product.entrypoint,
    ...['logic', 'checks'].flatMap((folder) => files.list(folder)).filter((path) => keptBesideLogic.test(path)),
    ...alsoFolders.flatMap((folder) => files.list(folder)),
    ...manifests.quality.checks.flatMap((check) => (check.type === 'custom_python' ? [check.entrypoint] : [])),
    ...connectorInputs(product).flatMap(({ connection }) => (connection?.type === 'file' ? [connection.path] : [])),
    ...connectorInputs(product).flatMap(({ ingestion_config }) => ingestion_config.contract ?? []),
  ];
  const texts: FileTexts = {};
  for (const path of paths.map(posix.normalize).sort()) {
    const text = files.read(path);
    if (text !== undefined) texts[path] = text;
  }
  return texts;
}

/** Line endings do not count, so a checkout on Windows has the same hash. */
export function hashOf(product: Product): string {
  const entries = Object.entries(snapshotOf(product)).map(([path, text]) => [path, text.replaceAll('\r\n', '\n')]);
  return createHash('sha256').update(JSON.stringify(entries)).digest('hex');
}
