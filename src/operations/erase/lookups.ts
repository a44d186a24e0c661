// Erases rows from a major's lookup tables and their history.

import { appendFileSync } from 'node:fs';
import type { Product } from '../../products/manifest/product.ts';
import { openTable } from '../../products/product-table.ts';
import { tableVersions } from '../../products/table-versions.ts';
import { LakeReader } from '../../serving/lake-reader.ts';
import type { LookupDatabase } from '../../serving/lookup/database.ts';
import { loadLookups, readState } from '../../serving/lookup/load.ts';
import { openLookupDatabase } from '../../serving/lookup/open-database.ts';
import { rowJson, type Shape } from '../../serving/lookup/shape.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';
import type { Erasure, FoundCopy } from './erasure.ts';
import { jsonRows, RowFinder, type Selection } from './find-rows.ts';

interface Change {
  row_key: string;
  version: number;
}

const pageSize = 10_000;

/** Calls `work` only if a server has built the tables. */
async function withLookups<Result>(
  { context }: Erasure,
  product: Product,
  work: (database: LookupDatabase, shape: Shape) => Promise<Result>,
): Promise<Result | undefined> {
  const database = await openLookupDatabase(context, product);
  try {
    const state = await readState(database);
    return state && (await work(database, state.shape));
  } finally {
    database.close();
  }
}

/** Brings the lookup tables to the lake's latest version, as a server would. */
export async function catchUpLookups(erasure: Erasure, product: Product): Promise<void> {
  await withLookups(erasure, product, async (database, shape) => {
    const table = await openTable(erasure.context, product);
    await LakeReader.use({ product, table, signal: erasure.context.signal }, (lake) =>
      loadLookups(database, lake, shape),
    );
  });
}

/** Writes each earlier state of a row as a line. The change that added a row has only its key. */
async function exportHistory(database: LookupDatabase, shape: Shape, path: string): Promise<number> {
  let [last, count]: [Change, number] = [{ row_key: '', version: -1 }, 0];
  for (;;) {
    const page = await database.read<Change & { earlier: string | null }>(
      `select row_key, version, earlier from ${database.table('changes')}
       where (row_key, version) > ($1, ${last.version}) order by row_key, version limit ${pageSize}`,
      [last.row_key],
    );
    if (!page?.length) return count;
    const lines = page.map(({ row_key, version, earlier }) => {
      const key: string[] = row_key.startsWith('[') ? JSON.parse(row_key) : [];
      const cells =
        earlier === null
          ? key.map((value, at) => [shape.filters[at]?.name, JSON.stringify(value)])
          : JSON.parse(earlier);
      return `${JSON.stringify({ _erase_file: 0, _erase_row: count++, row_key, version, record: rowJson(cells) })}\n`;
    });
    appendFileSync(path, lines.join(''));
    last = page.at(-1) as Change;
  }
}

async function findChanges(
  erasure: Erasure,
  database: LookupDatabase,
  shape: Shape,
  selection: Selection,
): Promise<Change[]> {
  const path = erasure.scratch.newPath('.ndjson');
  if ((await exportHistory(database, shape, path)) === 0) return [];
  const types =
    "{_erase_file: 'INTEGER', _erase_row: 'BIGINT', row_key: 'VARCHAR', version: 'INTEGER', record: 'VARCHAR'}";
  const history = `FROM read_ndjson(${quoteLiteralPath(path)}, columns = ${types})`;
  return RowFinder.use(erasure.context, [path, ...(selection.keys?.files ?? [])], async (finder) => {
    await finder.find(
      jsonRows(
        history,
        selection.columns.map(({ name }) => name),
      ),
      selection,
    );
    await erasure.noteValues(finder);
    return finder.database.rows<Change>(`SELECT row_key, version FROM (${history}) SEMI JOIN found USING (_erase_row)`);
  });
}

/** `remove` searches again, since the erasure's own commit adds the erased rows to the history. */
export async function findInLookups(
  erasure: Erasure,
  product: Product,
  selection: Selection,
): Promise<FoundCopy | undefined> {
  const found = await withLookups(erasure, product, (database, shape) =>
    findChanges(erasure, database, shape, selection),
  );
  async function remove(): Promise<void> {
    await withLookups(erasure, product, async (database, shape) => {
      const changes = await findChanges(erasure, database, shape, selection);
      const versions = await tableVersions(await openTable(erasure.context, product));
      const erasures = new Set(versions.filter(({ erasedBy }) => erasedBy).map(({ version }) => version));
      await database.write(async (execute) => {
        for (const { row_key, version } of changes) {
          const only = erasures.has(version) ? '' : ` and version = ${version}`;
          await execute(`delete from ${database.table('changes')} where row_key = ${quoteText(row_key)}${only}`);
        }
      });
      await database.compact();
    });
  }
  return found && { place: 'the history of lookups', rows: found.length, remove };
}
