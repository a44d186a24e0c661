// The body of `init` for a data product.

import { join } from 'node:path';
import { initProduct, type ScaffoldOptions } from '../../products/scaffold/init-product.ts';
import { TrothError } from '../../support/errors.ts';
import { printJson } from '../define-command.ts';

export function initProductCommand(folder: string | undefined, flags: ScaffoldOptions & { json?: boolean }): void {
  if (folder === undefined)
    throw new TrothError('usage', 'Name the new product, as in: troth init daily-orders --from rest');
  const { name, files } = initProduct(folder, flags);
  const api = join(folder, 'sample-api.mjs');
  const steps = [
    ...['validate', 'test', 'deploy'].map((verb) => `troth ${verb} ${folder}`),
    ...(files.includes(api) ? [`node ${api} &`] : []),
    `troth run ${name}`,
  ];
  if (flags.json) printJson({ files });
  else console.log(`Wrote the product ${name}. Next:\n${steps.map((step) => `  ${step}`).join('\n')}`);
}
