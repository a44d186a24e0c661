// Erases rows from what a pipeline keeps of one resource: its table with child tables, its quarantine and its raw payloads.

import { existsSync } from 'node:fs';
import { parseExactJson } from '../../ingest/extract/exact-json.ts';
import type { Extraction } from '../../ingest/extract/extraction.ts';
import { quarantineOf } from '../../ingest/gate/quarantine.ts';
import { type Column, childTablesOf, type Destination, rowId, type TableRef } from '../../ingest/load/destination.ts';
import { flatName, snakeCase } from '../../ingest/naming.ts';
import { primaryKeyOf, type Resource, type SourceRecord, sourceName } from '../../ingest/source-config.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { coalesce, fieldAs } from '../../ingest/stage/convert.ts';
import { exportRows } from '../../ingest/stage/export.ts';
import { stage } from '../../ingest/stage/stage.ts';
import type { Field } from '../../ingest/stage/staged.ts';
import { loadState, statesIn } from '../../ingest/warehouse/state-tables.ts';
import { compactWarehouse, withTurn, withWarehouse } from '../../ingest/warehouse/warehouse.ts';
import { openVault } from '../../pipelines/raw-vault.ts';
import type { ConnectedPipeline } from '../../pipelines/stored-connections.ts';
import { bookkeepingColumns } from '../../pipelines/warehouse/plan-load.ts';
import { parquetRelation, writeParquet } from '../../products/logic/sandbox.ts';
import { counted } from '../../report/wording.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { Scratch } from '../../support/scratch.ts';
import { quoteName } from '../../support/sql-text.ts';
import type { Erasure } from './erasure.ts';
import { type NumberedRows, RowFinder, type Selection } from './find-rows.ts';

/** Says which rows go, given rows with these columns. It throws if the condition does not fit them. */
export type Choose = (finder: RowFinder, rows: NumberedRows, names: string[]) => Promise<Selection>;

export interface WarehouseFindings {
  copies: { place: string; rows: number }[];
  /** What follows from the erasure, and what it leaves. */
  notes: string[];
}

/** `_erase_file` of the table and of the quarantine. The payloads follow. */
const [ofTable, ofQuarantine, firstPayload] = [0, 1, 2];
const record: Column = { name: 'record', type: 'VARCHAR' };

/** The rows of every copy in one relation, with the table's names and types, so that a condition means the same in each. */
class Copies {
  readonly relation = 'temp.main.copies';
  readonly #sql: SqlSession;
  readonly #stored: Column[];
  readonly #namesByPath: Map<string, string>;
  readonly names: string[];

  constructor(sql: SqlSession, stored: Column[], namesByPath: Map<string, string>) {
    this.#sql = sql;
    this.#stored = stored;
    this.#namesByPath = namesByPath;
    this.names = stored.map(({ name }) => name);
  }

  /** `rows` has the table's columns and ids. */
  async start(rows: string | undefined): Promise<void> {
    const own = rows
      ? `${rowId} AS _erase_id, * EXCLUDE (${rowId}) FROM ${rows}`
      : 'NULL::VARCHAR AS _erase_id LIMIT 0';
    await this.#sql.run(
      `CREATE TEMP TABLE ${this.relation} AS SELECT ${ofTable} AS _erase_file, row_number() OVER () AS _erase_row, ${own}`,
    );
  }

  nameOf = (path: string): string => this.#namesByPath.get(path) ?? flatName(path.split('.'));

  /** False if it has rows and none of the table's columns, so that no condition could find them. */
  async add(file: number, relation: string, fields: Field[]): Promise<boolean> {
    const nameOf = ({ path }: Field): string => this.nameOf(path.join('.'));
    for (const name of new Set(fields.map(nameOf).filter((each) => !this.names.includes(each)))) {
      await this.#sql.run(`ALTER TABLE ${this.relation} ADD COLUMN ${quoteName(name)} VARCHAR`);
      this.names.push(name);
    }
    const values = this.names.flatMap((name) => {
      const type = this.#stored.find((column) => column.name === name)?.type ?? 'VARCHAR';
      const own = fields.filter((field) => [name, name.replace(/__v_\w+$/, '')].includes(nameOf(field)));
      return own.length > 0 ? `${coalesce(own.map((field) => fieldAs(field, type)))} AS ${quoteName(name)}` : [];
    });
    const selected = [`${file} AS _erase_file`, '_row AS _erase_row', ...values];
    const count = await this.#sql.run(`INSERT INTO ${this.relation} BY NAME SELECT ${selected} FROM ${relation}`);
    await this.#sql.run(`DROP TABLE ${relation}`);
    const isKnown = (field: Field): boolean => this.#stored.some(({ name }) => name === nameOf(field));
    return count === 0 || this.#stored.length === 0 || fields.some(isKnown);
  }
}

/** The found rows' keys. An earlier version of a row does not condemn the one that the table has now. */
function keysOfFound(finder: RowFinder, key: string[]): string {
  const list = key.map(quoteName).join(', ');
  const found = `SELECT ${list} FROM (${finder.foundRows})`;
  return `(${found} WHERE _erase_file = ${ofTable}) UNION (${found} EXCEPT SELECT ${list} FROM candidates WHERE _erase_file = ${ofTable})`;
}

async function* recordsOf(sql: SqlSession, texts: string): AsyncIterable<SourceRecord[]> {
  for (let done = 0; ; done += 10_000) {
    const page = await sql.rows<{ record: string }>(
      `SELECT record FROM ${texts} WHERE position > ${done} ORDER BY position LIMIT 10000`,
    );
    if (page.length === 0) return;
    yield page.map((row) => parseExactJson(row.record) as SourceRecord);
  }
}

/** The copies that the pipeline's own tables do not account for. */
async function whatRemains(destination: Destination, { source, pipeline }: ConnectedPipeline, table: TableRef) {
  const models: string[] = [];
  for (const schema of new Set(Object.values(pipeline.schemas).filter((each) => each !== table.schema)))
    for (const name of (await destination.readCatalog(schema)).keys()) models.push(`${schema}.${name}`);
  const others = (await statesIn(destination, table.schema)).filter(
    (state) => state.table === table.table && state.source !== sourceName(source),
  );
  const shown = models.slice(0, 10).join(', ') + (models.length > 10 ? ` and ${models.length - 10} more` : '');
  return [
    ...(models.length > 0
      ? [`${shown} may hold rows made from these. Rebuild them with dbt run --full-refresh, and then erase again.`]
      : []),
    ...others.map((state) => `The source ${state.source} loads this table too. Erase there to reach its raw payloads.`),
  ];
}

async function searchAndRemove(
  erasure: Erasure,
  connected: ConnectedPipeline,
  resource: Resource,
  choose: Choose,
  warehouse: { sql: SqlSession; destination: Destination },
  isDryRun: boolean,
): Promise<WarehouseFindings> {
  const [{ source, pipeline, reach }, { sql, destination }] = [connected, warehouse];
  const { context, scratch } = erasure;
  const table = { schema: pipeline.schemas.bronze, table: snakeCase(resource.name) };
  const catalog = await destination.readCatalog(table.schema);
  const stored = [...(catalog.get(table.table) ?? [])].map(([name, type]) => ({ name, type }));
  const state = await loadState(destination, { ...table, source: sourceName(source), resource: resource.name });
  const paths = new Map(state.columns?.[table.table]?.map(([path, name]) => [path.join('.'), name]));
  const columns = stored.filter(({ name }) => !bookkeepingColumns.includes(name));
  const id = { name: rowId, type: 'VARCHAR' };
  const copies = new Copies(sql, columns, paths);
  await copies.start(stored.length > 0 ? await destination.read(table, [id, ...columns]) : undefined);

  async function add(file: number, extraction: Extraction, own: Scratch): Promise<boolean> {
    if (extraction.kind === 'unchanged') return false;
    const options = { ...reach, scratch: own, signal: context.signal };
    const { root } = await stage(sql, extraction, resource, { hash: false, json: false }, options);
    return copies.add(file, root.relation, root.fields);
  }

  const quarantine = quarantineOf(table);
  const rejected =
    (await destination.readCatalog(quarantine.schema)).has(quarantine.table) &&
    (await sql.materialise(
      `SELECT row_number() OVER () AS position, record FROM ${await destination.read(quarantine, [record])}`,
    ));
  if (rejected) await add(ofQuarantine, { kind: 'records', batches: recordsOf(sql, rejected) }, scratch);

  const vault = await openVault(pipeline, source, { ...reach, signal: context.signal, scratch });
  const [loads, unreadable] = [await vault.loadsOf(resource), new Set<string>()];
  let key = primaryKeyOf(resource);
  for (const [index, loadId] of loads.entries()) {
    const own = new Scratch();
    try {
      const extraction = await vault.replay(loadId, resource, own);
      if (key.length === 0) key = extraction.changes?.key ?? [];
      if (!(await add(firstPayload + index, extraction, own))) unreadable.add(loadId);
    } catch (error) {
      context.signal?.throwIfAborted();
      if (!isDamaged(error)) throw error;
      unreadable.add(loadId);
    } finally {
      own.remove();
    }
  }
  const keyColumns = key.map(copies.nameOf);

  const { path } = present(
    (await exportRows(sql, `FROM ${copies.relation}`, 'parquet', table.table, scratch)).files[0],
  );
  const rows = parquetRelation(path).query;
  let [direct, counts, found] = [new Map<number, number>(), new Map<number, number>(), ''];
  if (copies.names.length > 0) {
    const selection = await RowFinder.use(context, [path], (finder) => choose(finder, rows, copies.names));
    await RowFinder.use(context, [path, ...(selection.keys?.files ?? [])], async (finder) => {
      counts = direct = await finder.find(rows, selection);
      if (keyColumns.length > 0 && keyColumns.every((name) => copies.names.includes(name)))
        counts = await finder.findAlso(keysOfFound(finder, keyColumns), keyColumns);
      await erasure.noteValues(finder);
      const places = `SELECT _erase_file, _erase_row, _erase_id FROM (${finder.foundRows})`;
      found = parquetRelation(await erasure.keep((await writeParquet(finder.database, places)).path)).query;
    });
  }

  // What was found through a key goes before the rows that gave the key, so that a repeat after a kill finds the rest.
  const holders = loads
    .map((loadId, index) => ({ loadId, file: firstPayload + index }))
    .filter(({ file }) => counts.has(file))
    .sort((a, b) => Number(direct.has(a.file)) - Number(direct.has(b.file)));
  const doomed = new Set([...unreadable, ...holders.map(({ loadId }) => loadId)]);
  if (!isDryRun) {
    for (const loadId of doomed) await vault.erase(loadId, resource);
    await destination.run('BEGIN');
    if (counts.has(ofQuarantine)) {
      const query = `SELECT record FROM ${rejected} WHERE position IN (SELECT _erase_row FROM (${found}) WHERE _erase_file = ${ofQuarantine})`;
      await destination.delete(quarantine, { columns: [record], query });
    }
    if (counts.has(ofTable)) {
      const query = `SELECT _erase_id FROM (${found}) WHERE _erase_file = ${ofTable}`;
      await destination.delete(table, { columns: [id], query }, childTablesOf(catalog, table.table));
    }
    await destination.run('COMMIT');
  }

  const [verb, can] = isDryRun ? ['would be', 'could'] : ['are', 'can'];
  const unsearched = unreadable.size > 0 ? `, with ${unreadable.size} that cannot be searched,` : '';
  const ofPayloads = `The raw payloads of ${counted(doomed.size, 'load')}${unsearched} ${verb} deleted whole, and ${can} no longer be replayed.`;
  return {
    copies: [
      { place: 'raw payloads', rows: holders.reduce((sum, { file }) => sum + (counts.get(file) ?? 0), 0) },
      { place: `${quarantine.schema}.${quarantine.table}`, rows: counts.get(ofQuarantine) ?? 0 },
      { place: `${table.schema}.${table.table}`, rows: counts.get(ofTable) ?? 0 },
    ],
    notes: [...(doomed.size > 0 ? [ofPayloads] : []), ...(await whatRemains(destination, connected, table))],
  };
}

/** A fault of the payload itself, which another try would meet again. Any other must not cost a payload. */
function isDamaged(error: unknown): boolean {
  return error instanceof TrothError
    ? /^(data|records|payload)-/.test(error.code)
    : /not valid JSON/.test(describeError(error));
}

/** No run of the pipeline starts meanwhile. */
export async function eraseFromWarehouse(
  erasure: Erasure,
  connected: ConnectedPipeline,
  resource: Resource,
  choose: Choose,
  isDryRun: boolean,
): Promise<WarehouseFindings> {
  const { warehouse, schemas } = connected.pipeline;
  // A run that failed has kept its payloads, and may have made no warehouse.
  const path = warehouse.address || existsSync(warehouse.path) ? warehouse.path : ':memory:';
  const options = { ...warehouse, path, schema: schemas.bronze, signal: erasure.context.signal };
  return withTurn(options, async () => {
    const findings = await withWarehouse({ ...options, readOnly: isDryRun && !warehouse.address }, (sql, destination) =>
      searchAndRemove(erasure, connected, resource, choose, { sql, destination }, isDryRun),
    );
    if (!isDryRun) await compactWarehouse(options);
    return findings;
  });
}
