// The output contract of a product's folder.

import type { Contract } from '../contract/model.ts';
import { contractFromDocument } from '../contract/read-contract.ts';
import { odcsDocument } from '../convert/export/odcs/export-odcs.ts';
import { filesInFolder } from './manifest/product-files.ts';
import { loadProduct } from './manifest/read-product.ts';
import { contractOf } from './manifest/to-contract.ts';

/** A product's output contract, as a deploy would publish it. */
export function contractInFolder(folder: string): Contract {
  return contractFromDocument(odcsDocument(contractOf(loadProduct(filesInFolder(folder)))), { location: folder });
}
