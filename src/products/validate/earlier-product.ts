// Finds a product's earlier version, in a folder or in Git.

import { existsSync, statSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import { GitRevision } from '../../contract-files/git-revision.ts';
import { TrothError } from '../../support/errors.ts';
import type { Product } from '../manifest/product.ts';
import { filesInFolder, isProductFolder, type ProductFiles } from '../manifest/product-files.ts';
import { loadProduct } from '../manifest/read-product.ts';
import { productFoldersIn, Workspace } from './workspace.ts';

function filesInGit(folder: string, ref: string): ProductFiles {
  let revision: GitRevision;
  try {
    revision = new GitRevision(folder, ref);
  } catch (cause) {
    throw new TrothError('against-invalid', `"${ref}" is neither a folder nor a git ref of ${folder}`, { cause });
  }
  return {
    folder: `${ref}:${basename(resolve(folder))}`,
    read(path) {
      const [bytes] = revision.read(revision.list(path).filter((file) => file.path === posix.normalize(path)));
      return bytes && new TextDecoder().decode(bytes);
    },
    list: (inner) => revision.list(`${inner}/`).map(({ path }) => path),
  };
}

/** The product as it is in another folder, in a folder of products or at a git ref. Nothing when it is new there. */
export async function earlierProduct(product: Product, against: string): Promise<Product | undefined> {
  if (existsSync(against) && statSync(against).isDirectory()) {
    if (isProductFolder(against)) return loadProduct(filesInFolder(against));
    const folders = productFoldersIn(against);
    if (folders.length === 0)
      throw new TrothError('against-invalid', `${join(against, 'product.yaml')} does not exist`);
    return new Workspace(folders.map(filesInFolder)).find(product.name);
  }
  const files = filesInGit(product.files.folder, against);
  return files.read('product.yaml') === undefined ? undefined : loadProduct(files);
}
