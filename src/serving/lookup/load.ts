// Loads a product's rows into its lookup tables.

import { listLog } from '../../formats/delta/log.ts';
import { oldestVersion } from '../../formats/delta/snapshot.ts';
import type { Snapshot } from '../../formats/delta/table-state.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type LakeReader, type TextRow, unlessRemoved } from '../lake-reader.ts';
import { storedText, storedValue, writtenValue } from '../values.ts';
import type { Execute, LookupDatabase } from './database.ts';
import { digest, keyFields, packedRow, realtimeKey, type Shape, unpack } from './shape.ts';

/** The one row of the `state` table. It changes in the same transaction as the rows. */
export interface LookupState {
  /** The table that holds the rows. Its name fixes their shape. */
  generation: string;
  version: number;
  shape: Shape;
  /** The Delta table's own id. */
  tableId: string;
  /** When the oldest version that the history knows was published. */
  since: number;
}

/** Past this share of changed rows, a new table is quicker than deleting from the old one. */
const rebuildShare = 0.3;

export async function readState(database: LookupDatabase): Promise<LookupState | undefined> {
  const [row] = (await database.read<{ body: string }>(`select body from ${database.table('state')}`, [])) ?? [];
  return row && JSON.parse(row.body);
}

export const isShapedAs = (state: LookupState, shape: Shape): boolean => state.generation.startsWith(digest(shape, 8));

/** How the `changes` table names a row. */
export const historyKey = (key: unknown[]): string => storedText(JSON.stringify(key));

/** Brings the lookup store to the lake's latest version in one transaction, so that a crash leaves the old one. */
export function loadLookups(database: LookupDatabase, lake: LakeReader, shape: Shape): Promise<void> {
  return database.write(async (execute) => {
    const [state, latest] = [await readState(database), await lake.table.snapshot()];
    const kept = state?.tableId === latest.metadata.id ? state : undefined;
    if (kept?.version === latest.version && isShapedAs(kept, shape)) return;

    const load = new Load(database, execute, lake, shape);
    if (!state) await load.createTables();
    const since = await load.recordHistory(kept?.shape.history === 'current' ? undefined : kept, latest);
    const isPatched = kept && isShapedAs(kept, shape) && (await unlessRemoved(load.patch(kept, latest)));
    const generation = isPatched ? kept.generation : digest(shape, 8) + (state?.generation.endsWith('x') ? 'y' : 'x');
    if (!isPatched) await load.rebuild(generation, latest);
    const next: LookupState = { generation, version: latest.version, shape, tableId: latest.metadata.id, since };
    await execute(
      `update ${database.table('state')}
       set generation = '${generation}', version = ${latest.version}, body = ${quoteText(JSON.stringify(next))}`,
    );
    if (state && !isPatched) await execute(`drop table ${database.table(state.generation)}`);
  });
}

class Load {
  readonly #database: LookupDatabase;
  readonly #execute: Execute;
  readonly #lake: LakeReader;
  readonly #shape: Shape;
  readonly #key: string[];
  readonly #fields: string[];

  constructor(database: LookupDatabase, execute: Execute, lake: LakeReader, shape: Shape) {
    this.#database = database;
    this.#execute = execute;
    this.#lake = lake;
    this.#shape = shape;
    this.#key = keyFields(shape);
    this.#fields = [...shape.filters.map((_, index) => `f${index}`), ...(shape.template === null ? [] : ['rt']), 'doc'];
  }

  createTables(): Promise<void> {
    const { createTable, table, textType } = this.#database;
    const changes = [`row_key ${textType}`, 'version bigint', 'changed_at bigint', 'earlier text'];
    return this.#execute(
      `${createTable('state', ['id integer', 'generation text', 'version bigint', 'body text'], ['id'])};
       ${createTable('changes', changes, ['row_key', 'version'])};
       insert into ${table('state')} (id) values (1)`,
    );
  }

  async rebuild(generation: string, snapshot: Snapshot): Promise<void> {
    const { createTable, table, index, textType } = this.#database;
    const columns = this.#fields.map(
      (field, at) => `${field} ${this.#shape.filters[at]?.kind === 'integer' ? 'bigint' : textType}`,
    );
    await this.#execute(createTable(generation, columns, this.#key));
    const order = this.#shape.filters.slice(0, this.#key.length).map(({ name }) => `published.${quoteName(name)}`);
    await this.#insert(generation, `${this.#stored(await this.#lake.rows(snapshot))} ORDER BY ${order}`);
    for (const field of this.#fields.slice(1, -1)) {
      const indexed = new Set([field, ...this.#key]);
      await this.#execute(`create index ${index(`${generation}_${field}`)} on ${table(generation)} (${[...indexed]})`);
    }
    // Without statistics, a planner may walk the key in place of an index.
    await this.#execute(`analyze ${table(generation)}`);
  }

  /** Writes only the rows that differ. False, with nothing written, when too many do. */
  async patch({ generation, version }: LookupState, latest: Snapshot): Promise<boolean> {
    const lake = this.#lake;
    const [was, is] = await lake.differing(await lake.table.snapshot(version), latest);
    const most = rebuildShare * (await lake.count(await lake.rows(latest)));
    await lake.database.run(
      `CREATE TABLE changed AS SELECT ${this.#key}, ${this.#fields.slice(this.#key.length).map((field) => `next.${field}`)}
       FROM (${this.#stored(is)}) AS next FULL JOIN (${this.#stored(was)}) AS last USING (${this.#key})
       WHERE next.doc IS DISTINCT FROM last.doc`,
    );
    if ((await lake.count('FROM changed')) > most) return false;
    await lake.stream(`SELECT ${this.#key} FROM changed`, (rows) =>
      this.#execute(
        `delete from ${this.#database.table(generation)} where (${this.#key}) in
         (select ${this.#key.map((_, at) => `column${at + 1}`)} from (values ${this.#tuples(rows)}) as changed)`,
      ),
    );
    await this.#insert(generation, 'FROM changed WHERE doc IS NOT NULL');
    return true;
  }

  /** Goes through each version that is new to the history. Gives the time at which the history starts. */
  async recordHistory(known: LookupState | undefined, latest: Snapshot): Promise<number> {
    if (!known) await this.#execute(`delete from ${this.#database.table('changes')}`);
    if (this.#shape.history === 'current') return latest.committedAt.getTime();
    const lake = this.#lake;
    const first = Math.max(known?.version ?? 0, oldestVersion(await listLog(lake.table.store)));
    let [since, last]: [number | undefined, Snapshot | undefined] = [known?.since, undefined];
    for (let version = first; version <= latest.version; version++) {
      const snapshot = await unlessRemoved(lake.table.snapshot(version));
      if (!snapshot) continue;
      if (last) {
        const sides = await unlessRemoved(lake.differing(last, snapshot));
        if (!sides) continue;
        await this.#recordChanges(sides, snapshot);
      } else if (!(await unlessRemoved(lake.rows(snapshot)))) continue;
      since ??= snapshot.committedAt.getTime();
      last = snapshot;
    }
    return since ?? latest.committedAt.getTime();
  }

  /** Keeps each row as it was before a tracked column changed or the row went. A new row has no earlier self. */
  #recordChanges([was, is]: [string, string], { version, committedAt }: Snapshot): Promise<void> {
    const shape = this.#shape;
    const tracked = `, ${packedRow(shape.columns.filter(({ name }) => shape.tracked.includes(name)))} AS tracked`;
    const query = `SELECT ${this.#key}, last.doc
      FROM (${this.#stored(is, tracked)}) AS next FULL JOIN (${this.#stored(was, tracked)}) AS last USING (${this.#key})
      WHERE next.tracked IS DISTINCT FROM last.tracked`;
    const keyColumns = shape.filters.slice(0, shape.keyLength);
    return this.#lake.stream(query, (rows) => {
      const tuples = rows.map((row) => {
        const key = historyKey(keyColumns.map((column, at) => storedValue(column, row[at] ?? '')));
        const packed = row.at(-1);
        const earlier = packed ? quoteText(JSON.stringify([...unpack(shape, packed)])) : 'null';
        return `(${quoteText(key)},${version},${committedAt.getTime()},${earlier})`;
      });
      const into = `${this.#database.table('changes')} (row_key, version, changed_at, earlier)`;
      return this.#execute(`insert into ${into} values ${tuples}`);
    });
  }

  #stored(rows: string, more = ''): string {
    const { filters, template, columns } = this.#shape;
    const key = template === null ? [] : [realtimeKey(this.#lake.product, template)];
    const values = [...filters.map(writtenValue), ...key, packedRow(columns)];
    return `SELECT ${values.map((value, at) => `${value} AS ${this.#fields[at]}`)}${more} FROM (${rows}) AS published`;
  }

  #insert(generation: string, query: string): Promise<void> {
    const into = `insert into ${this.#database.table(generation)} (${this.#fields}) values `;
    return this.#lake.stream(query, (rows) => this.#execute(into + this.#tuples(rows)));
  }

  /** Literals, since PostgreSQL allows no COPY under row-level security and libsql binds on the main thread. */
  #tuples(rows: TextRow[]): string {
    const literal = (text: string | null, at: number): string => {
      const column = this.#shape.filters[at];
      if (text === null) return 'null';
      if (column) return column.kind === 'integer' ? text : quoteText(storedValue(column, text));
      return quoteText(this.#fields[at] === 'rt' ? storedText(text) : text);
    };
    return rows.map((row) => `(${row.map(literal).join(',')})`).join(',');
  }
}
