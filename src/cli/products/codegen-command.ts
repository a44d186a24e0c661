// The body of `codegen`.

import { type CodegenTarget, generate } from '../../products/codegen/generate.ts';
import type { CodegenOptions } from '../../products/codegen/jobs.ts';
import { Deployments } from '../../products/deployments.ts';
import type { Product } from '../../products/manifest/product.ts';
import { filesInFolder } from '../../products/manifest/product-files.ts';
import { loadProduct } from '../../products/manifest/read-product.ts';
import { Workspace, withSiblings } from '../../products/validate/workspace.ts';
import { TrothError } from '../../support/errors.ts';
import { writeWhole } from '../../support/write-file.ts';
import { printJson } from '../define-command.ts';
import { findProducts } from './find-products.ts';

type Flags = CodegenOptions & { output?: string; json?: boolean };

export async function codegenCommand(target: CodegenTarget, paths: string[], flags: Flags): Promise<void> {
  const text = await (paths.length > 0 ? fromFolders(target, paths, flags) : fromDeployments(target, flags));
  const { output, json } = flags;
  if (output === undefined) return json ? printJson({ target, text }) : void process.stdout.write(text);
  writeWhole(output, text);
  if (json) printJson({ target, output });
  else console.log(`Wrote ${output}`);
}

function fromFolders(target: CodegenTarget, paths: string[], options: CodegenOptions): Promise<string> {
  const empty = paths.find((path) => findProducts([path]).length === 0);
  if (empty !== undefined) throw new TrothError('product-not-found', `There is no product in ${empty}`);
  const folders = findProducts(paths);
  const workspace = new Workspace(withSiblings(folders), undefined);
  const resolve = async (name: string, range: string): Promise<Product> => {
    const found = await workspace.find(name, range);
    if (found) return found;
    throw new TrothError('product-not-found', workspace.explainAbsence(name, range));
  };
  return generate(target, folders.map(filesInFolder).map(loadProduct), resolve, options);
}

async function fromDeployments(target: CodegenTarget, options: CodegenOptions): Promise<string> {
  const { withProducts } = await import('./local-context.ts');
  return withProducts(async ({ db }) => {
    const deployments = await Deployments.open(db);
    if (deployments.names.length === 0) throw new TrothError('product-not-found', 'No product is deployed');
    const products = await Promise.all(deployments.names.map((name) => deployments.require(name)));
    const resolve = (name: string, range: string, consumer: Product): Promise<Product> =>
      deployments.require(name, deployments.boundRange(consumer, name, range));
    return generate(target, products, resolve, options);
  });
}
