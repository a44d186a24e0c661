// Where a product's inputs are looked for.

import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseYaml } from '../../support/yaml/parse.ts';
import { type Deployments, inRange } from '../deployments.ts';
import type { Product } from '../manifest/product.ts';
import { filesInFolder, isProductFolder, type ProductFiles } from '../manifest/product-files.ts';
import { readProduct } from '../manifest/read-product.ts';

/** The product folders directly inside `folder`. */
export function productFoldersIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
    .map((entry) => join(folder, entry.name))
    .filter(isProductFolder)
    .sort();
}

/** These product folders and the ones beside them. */
export function withSiblings(folders: string[]): ProductFiles[] {
  const parents = new Map(folders.map((folder) => [resolve(folder, '..'), join(folder, '..')]));
  const all = [...[...parents.values()].flatMap(productFoldersIn), ...folders];
  return [...new Map(all.map((folder) => [resolve(folder), folder])).values()].map(filesInFolder);
}

/** Where inputs are looked for: in folders first, then among what is deployed. A folder is read when it is needed. */
export class Workspace {
  readonly deployments: Deployments | undefined;
  readonly #byName = new Map<string, ProductFiles[]>();
  readonly #read = new Map<ProductFiles, Product | undefined>();

  constructor(folders: ProductFiles[], deployments?: Deployments) {
    this.deployments = deployments;
    for (const files of folders) {
      const name = nameIn(files);
      if (name !== undefined) this.#byName.set(name, [...(this.#byName.get(name) ?? []), files]);
    }
  }

  get names(): string[] {
    return [...new Set([...this.#byName.keys(), ...(this.deployments?.names ?? [])])];
  }

  /** Highest version first. Folders whose manifests do not parse are left out. */
  inFolders(name: string): Product[] {
    const products = (this.#byName.get(name) ?? []).flatMap((files) => {
      if (!this.#read.has(files)) this.#read.set(files, readProduct(files).product);
      return this.#read.get(files) ?? [];
    });
    return products.sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
  }

  async find(name: string, range = 'latest'): Promise<Product | undefined> {
    const local = this.inFolders(name).find(({ version }) => inRange(version, range));
    const deployed = await this.deployments?.find(name, range);
    return deployed && deployed.major > (local?.major ?? -1) ? deployed : local;
  }

  /** Every product that could be running: each folder, and each deployed major that no folder stands in for. */
  async everyProduct(): Promise<Product[]> {
    const found: Product[] = [];
    for (const name of this.names) {
      const local = this.inFolders(name);
      found.push(...local);
      for (const deployment of this.deployments?.current(name) ?? []) {
        const product = await this.deployments?.load(deployment);
        if (product && !local.some(({ major }) => major === product.major)) found.push(product);
      }
    }
    return found;
  }

  /** Why `find` found nothing. */
  explainAbsence(name: string, range: string): string {
    const versions = [...this.inFolders(name), ...(this.deployments?.current(name) ?? [])].map(
      ({ version }) => version,
    );
    if (versions.length > 0)
      return `no version of "${name}" matches ${range} (found: ${[...new Set(versions)].join(', ')})`;
    const [broken] = this.#byName.get(name) ?? [];
    return broken ? `the manifests in ${broken.folder} are not valid` : `no product "${name}" is at hand or deployed`;
  }
}

function nameIn(files: ProductFiles): string | undefined {
  try {
    const { value } = parseYaml(files.read('product.yaml') ?? '', files.folder).at(['metadata', 'name']);
    return typeof value === 'string' ? value : undefined;
  } catch {
    // A neighbour's mistake is reported when that neighbour is validated.
    return undefined;
  }
}
