/** `troth test` on public tables, as published and at a million rows or more, beside the fastest peer. */

import { peersOnFile, raceFastest, trothOnFile } from '../peers/fastest.ts';
import { publicFile, publicTables } from '../tables/public.ts';
import type { Format } from '../tables/rules.ts';

export async function run(only: RegExp): Promise<void> {
  for (const table of publicTables) {
    const compare = (format: Format, copies: number, dirty: boolean): void => {
      const label = `${table.name} ${format} ${copies === 1 ? 'small' : 'large'} ${dirty ? 'dirty' : 'clean'}`;
      if (!only.test(label)) return;
      const path = publicFile(table, format, copies, dirty);
      raceFastest(label, trothOnFile(table, path, format, dirty), peersOnFile(table, path, format, dirty));
    };
    compare(table.published, 1, false);
    compare('parquet', 1, false);
    for (const format of ['csv', 'json', 'parquet'] as const) {
      for (const dirty of [false, true]) compare(format, table.copies, dirty);
    }
  }
}
