// What an erasure tells whoever asked for it.

import type { Catalog } from '../../products/catalog/catalog.ts';
import { downstreamOf, linksOf } from '../../products/catalog/lineage.ts';
import { counted } from '../../report/wording.ts';
import type { OperationReport } from '../operation.ts';

/** It holds none of the erased values, so that it can be logged and kept. */
export interface EraseReport extends OperationReport {
  dryRun: boolean;
  /** `product` is a major, or `the pipeline NAME`. */
  copies: { product: string; place: string; rows: number }[];
  /** Records of runs and incidents that had samples or quoted a value. */
  records: number;
  /** The majors that may hold rows made from these, as `name@major`. */
  downstream: string[];
}

export function totalOf(copies: { rows: number }[]): string {
  const total = copies.reduce((sum, { rows }) => sum + rows, 0);
  return `${counted(total, 'row')} in all copies`;
}

/** These majors, and all that read them directly or through others. */
export function withDownstream(catalog: Catalog, references: string[]): string[] {
  const links = catalog.all.map(({ product }) => linksOf(catalog, product));
  return [...new Set(references.flatMap((reference) => [reference, ...downstreamOf(links, reference)]))];
}

export function describeErasure({ dryRun, copies, records }: Omit<EraseReport, 'messages'>): string[] {
  const verb = dryRun ? 'Would erase' : 'Erased';
  const lines = copies
    .filter(({ rows }) => rows > 0)
    .map(({ product, place, rows }) => `${verb} ${counted(rows, 'row')} from ${place} of ${product}.`);
  if (lines.length === 0) lines.push('No copy holds such a row.');
  else if (copies.some(({ place, rows }) => rows > 0 && / table\b/.test(place))) {
    lines.push(`The table versions that held them ${dryRun ? 'could' : 'can'} no longer be read or restored.`);
  }
  if (records > 0)
    lines.push(`${verb} samples and quoted values from ${counted(records, 'record')} of runs and incidents.`);
  return lines;
}
