// What the parts of one erasure share.

import { copyFile } from 'node:fs/promises';
import type { ProductContext } from '../../products/context.ts';
import { Scratch } from '../../support/scratch.ts';
import type { RowFinder } from './find-rows.ts';

/** Past this many, messages about the product are blanked whole. */
export const mostValues = 5000;

export class Erasure {
  readonly context: ProductContext;
  readonly scratch = new Scratch();
  /** What to take out of recorded messages. */
  readonly values = new Set<string>();

  constructor(context: ProductContext, conditions: string[]) {
    this.context = context;
    for (const [, literal = ''] of conditions.join('\n').matchAll(/'((?:[^']|'')*)'/g)) {
      const value = literal.replaceAll("''", "'").replace(/^%|%$/g, '');
      if (value.length >= 4) this.values.add(value.slice(0, 40));
    }
  }

  async noteValues(finder: RowFinder): Promise<void> {
    if (this.values.size <= mostValues)
      for (const value of await finder.ownValues(mostValues + 1)) this.values.add(value);
  }

  /** A copy of a finder's file that lasts until the erasure ends. */
  async keep(path: string): Promise<string> {
    const own = this.scratch.newPath('.parquet');
    await copyFile(path, own);
    return own;
  }
}

/** One kind of copy, searched and not yet changed. */
export interface FoundCopy {
  /** Such as `the kept input orders`. */
  place: string;
  rows: number;
  remove(): Promise<void>;
}
