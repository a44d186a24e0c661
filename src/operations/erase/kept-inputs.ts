// Erases rows from what a product's connector inputs keep between runs: their rows, nested lists and quarantine.

import { ledgerTable, quarantineTableOf, type TableFiles } from '../../ingest/load/parquet-tables.ts';
import { describeQuery, parquetRelation, writeParquet } from '../../products/logic/sandbox.ts';
import { inputKey, tableName } from '../../products/manifest/inputs-schema.ts';
import { connectorInputs, type Product } from '../../products/manifest/product.ts';
import { loadInputState, rewriteKeptTables } from '../../products/run/input-state.ts';
import { TrothError } from '../../support/errors.ts';
import type { Erasure, FoundCopy } from './erasure.ts';
import { jsonRows, parquetRows, RowFinder, type Selection } from './find-rows.ts';

/** With those that an earlier version declared. */
export async function keptInputsOf({ context }: Erasure, product: Product): Promise<string[]> {
  const rows = await context.db
    .selectFrom('input_states')
    .select('input')
    .where((where) => where.and({ product: product.name, major: product.major }))
    .execute();
  return [...new Set([...rows.map(({ input }) => input), ...connectorInputs(product).map(({ id }) => id)])];
}

/** `own` is the condition that the user gave for this input. Without one, the product's must plainly mean the same here. */
export async function findInInput(
  erasure: Erasure,
  product: Product,
  id: string,
  ofProduct: Selection,
  own: string | undefined,
): Promise<FoundCopy> {
  const { context } = erasure;
  const { tables } = await loadInputState(context, product, id, erasure.scratch);
  const [root, next] = [tableName(id), new Map(tables)];
  let rows = 0;
  await RowFinder.use(context, [...tables.values(), ...(ofProduct.keys?.files ?? [])], async (finder) => {
    const [rootFile, quarantineFile] = [tables.get(root), tables.get(quarantineTableOf(root))];
    if (!rootFile && !quarantineFile) return;
    const names = rootFile
      ? (await describeQuery(finder.database, parquetRelation(rootFile).query)).map(({ name }) => name)
      : ofProduct.columns.map(({ name }) => name);
    const copies = [
      ...(rootFile ? [[root, rootFile, parquetRows([{ path: rootFile }])] as const] : []),
      ...(quarantineFile
        ? [[quarantineTableOf(root), quarantineFile, jsonRows(parquetRows([{ path: quarantineFile }]), names)] as const]
        : []),
    ];
    let selection: Selection | undefined;
    for (const [name, path, numbered] of copies) {
      selection ??= await selectionFor(finder, numbered, names, product, id, ofProduct, own);
      const count = (await finder.find(numbered, selection)).get(0);
      if (count === undefined) continue;
      rows += count;
      await erasure.noteValues(finder);
      next.set(name, (await finder.without(path, 0)).path);
    }
    if (next.get(root) !== rootFile) await dropOrphanedLists(finder, root, next);
    for (const [name, path] of next) if (path !== tables.get(name)) next.set(name, await erasure.keep(path));
  });
  return {
    place: `the kept input ${id}`,
    rows,
    remove: () => rewriteKeptTables(context, product, id, async () => next),
  };
}

export async function selectionFor(
  finder: RowFinder,
  rows: string,
  names: string[],
  product: Product,
  id: string,
  ofProduct: Selection,
  own: string | undefined,
): Promise<Selection> {
  const input = connectorInputs(product).find((each) => each.id === id);
  const has = (name: string): boolean => names.some((other) => other.toLowerCase() === name.toLowerCase());
  const declared = [...(own === undefined ? ofProduct.columns : []), ...(input?.columns ?? [])].filter(({ name }) =>
    has(name),
  );
  const columns = [...new Map(declared.map((column) => [column.name.toLowerCase(), column])).values()];
  const condition = own ?? ofProduct.condition;
  let fault = await finder.faultOn(await finder.typed(rows, columns), condition);
  if (own === undefined) {
    const renamed = names.filter((name) => isGivenToAnother(product, name));
    const used = renamed.find((name) => wordPattern(name).test(condition));
    fault ??= used && `the logic's "${used}" is not the input's`;
    const { keys } = ofProduct;
    const sharesKey =
      input &&
      keys?.columns.length &&
      String(inputKey(input).toSorted()) === String(keys.columns.toSorted()) &&
      !keys.columns.some((name) => renamed.includes(name));
    if (sharesKey) return { columns, condition: fault ? 'false' : condition, keys };
  }
  if (!fault) return { columns, condition };
  throw unclearInput(id, `The condition does not fit the kept input ${id}: ${fault}`);
}

export function unclearInput(id: string, message: string): TrothError {
  return new TrothError('condition-invalid', message, {
    hint: `Name its rows with --input "${id}:SQL", or leave it as it is with --input ${id}:false. Nothing was erased.`,
  });
}

const wordPattern = (name: string): RegExp => new RegExp(`\\b${name.replace(/\W/g, '.')}\\b`, 'i');

/** Whether the logic gives this name to a value that is not made from the column of that name. */
function isGivenToAnother({ files, entrypoint, runtime }: Product, name: string): boolean {
  const sql = runtime === 'sql' ? (files.read(entrypoint) ?? '') : '';
  const aliases = sql.matchAll(new RegExp(`\\bAS\\s+"?${wordPattern(name).source}`, 'gi'));
  return [...aliases].some(({ index }) => !wordPattern(name).test(selectItemBefore(sql, index)));
}

function selectItemBefore(sql: string, end: number): string {
  let [start, depth] = [end, 0];
  for (; start > 0 && (depth > 0 || !/[,(]/.test(sql.charAt(start - 1))); start--) {
    depth += Number(sql[start - 1] === ')') - Number(sql[start - 1] === '(');
  }
  return sql.slice(start, end);
}

async function dropOrphanedLists(finder: RowFinder, root: string, tables: TableFiles): Promise<void> {
  const idsOf = (name: string): string =>
    `SELECT _dlt_id FROM ((${parquetRelation(tables.get(name) as string).query}) UNION ALL BY NAME (SELECT NULL::BIGINT AS _dlt_id LIMIT 0))`;
  const parents = [idsOf(root)];
  const lists = [...tables].filter(([name]) => ![root, ledgerTable, quarantineTableOf(root)].includes(name));
  // A list's table has a longer name than its parent's.
  for (const [name, path] of lists.sort(([a], [b]) => a.length - b.length)) {
    const kept = await writeParquet(
      finder.database,
      `${parquetRelation(path).query} WHERE _dlt_parent_id IN (${parents.join(' UNION ALL ')})`,
    );
    tables.set(name, kept.path);
    parents.push(idsOf(name));
  }
}
