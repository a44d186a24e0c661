// Data frames as a source. Each is a view on the caller's engine, and no row leaves that engine.

import { breachesOf } from '../../checks/breaches.ts';
import { planTable } from '../../checks/plan.ts';
import type { Check } from '../../checks/run.ts';
import type { Shape } from '../../checks/shape.ts';
import { isSensitive, storedName, type Table } from '../../contract/model.ts';
import type { Connection } from '../../sql/connection.ts';
import type { Dialect, Driver } from '../../sql/dialect.ts';
import type { Placeholders } from '../../sql/rule-sql.ts';
import type { Dataset, MeasureOptions, Source, SourceContext } from '../../sql/source.ts';
import { type TableOnEngine, targetOf } from '../../sql/sql-dataset.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { findByName } from '../../support/names.ts';
import { withoutValues } from '../common/failures.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { timedQuery } from '../common/timed-query.ts';
import type { Frame } from './caller.ts';
import { type FrameRelation, frameRelation, type SourceColumn } from './frame-relation.ts';
import { type SplitQueries, splitQueries } from './split-queries.ts';

export interface FoundFrame {
  from: string;
  location: string;
  columns: SourceColumn[];
  rowCount?: number | undefined;
  shape?: Omit<Shape, 'columns'>;
}

/** All that differs between the engines that hold frames. */
export interface FrameEngine {
  /** The middle of its settings' names, as in `DATACONTRACT_SPARK_STATEMENT_TIMEOUT`. */
  settingsPrefix: string;
  connection: Connection;
  dialect: Dialect;
  placeholders: Placeholders;
  /** A row's number in a view that is being split. */
  position: string;
  find(table: Table, driver: Driver): Promise<FoundFrame>;
  assertReadOnly(sql: string, tableNames: string[], driver: Driver): Promise<void>;
  /** Makes a query see each table under its name. `tables` has their queries by those names. */
  withTables(sql: string, tables: Map<string, string>): string;
  /** Set where no other table can have one of those names, so that a query may be tried without them first. */
  lacksTable?(error: unknown): boolean;
  dataset(found: TableOnEngine, frame: FrameRelation, rowCount: number | undefined): Dataset;
}

/** A frame with no name is the table under test, and never stands in for one that a rule refers to. */
export function frameOf(table: Table, frames: Frame[], tested: Table | undefined): Frame {
  const named = frames.flatMap((frame) => (frame.table ? [{ name: frame.table, frame }] : []));
  const frame =
    (findByName(named, table.name) ?? findByName(named, storedName(table)))?.frame ??
    frames.find((unnamed) => !unnamed.table && (tested === undefined || tested === table));
  if (frame) return frame;
  throw new TrothError('table-missing', `No data was given for ${table.name}`, {
    hint: `Pass a frame for each table, by name: {"${table.name}": frame, …}.`,
  });
}

interface Opened {
  found: TableOnEngine;
  frame: FrameRelation;
  /** Set once it has been measured. */
  options?: MeasureOptions;
}

export class FrameSource implements Source {
  readonly #engine: FrameEngine;
  readonly #driver: Driver;
  readonly #opened: Opened[] = [];
  readonly #tables = new Map<string, string>();
  #hidesValues = false;

  constructor(engine: FrameEngine, context: SourceContext) {
    this.#engine = engine;
    const settings = new ServerSettings(
      engine.settingsPrefix,
      { name: 'frames', type: 'frames', options: {} },
      context,
    );
    const query = timedQuery(new Pool(engine.connection), settings, context);
    const run: Driver['query'] = async (sql, options) => {
      if (!options?.untrusted) return query(sql, options);
      const withTables = (): ReturnType<Driver['query']> => query(engine.withTables(sql, this.#tables), options);
      if (!engine.lacksTable) return withTables();
      return query(sql, options).catch((error) => (engine.lacksTable?.(error) ? withTables() : Promise.reject(error)));
    };
    this.#driver = {
      query: (sql, options) =>
        run(sql, options).catch((error) => Promise.reject(this.#hidesValues ? withoutValues(error, sql) : error)),
      assertReadOnly: (sql) => engine.assertReadOnly(sql, [...this.#tables.keys()], this.#driver),
    };
  }

  async open(table: Table): Promise<Dataset> {
    const { dialect, placeholders } = this.#engine;
    this.#hidesValues ||= table.columns.some(isSensitive);
    const source = await this.#engine.find(table, this.#driver);
    const frame = frameRelation(source.from, source.columns, table, dialect);
    for (const name of [storedName(table), table.name].map((written) => written.toLowerCase()))
      if (!this.#tables.has(name)) this.#tables.set(name, frame.visible);
    const found: TableOnEngine = {
      dialect,
      driver: this.#driver,
      table,
      relation: frame.relation,
      placeholders: { ...placeholders, table: frame.relation.name },
      location: source.location,
      notes: [],
      shape: { ...source.shape, columns: frame.columns },
    };
    const opened: Opened = { found, frame };
    this.#opened.push(opened);
    const dataset = this.#engine.dataset(found, frame, source.rowCount);
    return {
      ...dataset,
      measure(requests, options) {
        opened.options = options;
        return dataset.measure(requests, options);
      },
    };
  }

  /** For each table that was measured, the queries that split its rows as `checks` judged them. */
  async splits(checks: Check[], tables: Table[], now: Date): Promise<Record<string, SplitQueries>> {
    const splits: Record<string, SplitQueries> = {};
    for (const { found, frame, options } of this.#opened) {
      if (!options) continue;
      const { table, shape } = found;
      const failed = checks.filter(({ model, result }) => model === storedName(table) && result === 'failed');
      const plan = failed.length > 0 ? planTable(table, shape, now, [table, ...tables]) : [];
      const breaches = breachesOf(
        failed.map((check) => ({ check, planned: plan.find(({ head }) => head.key === check.key) })),
      );
      const relation = { ...found.relation, from: frame.numbered(this.#engine.position) };
      const { rejected, kept, error } = await splitQueries(targetOf({ ...found, relation }), breaches, options).catch(
        (cause): SplitQueries => ({ error: describeError(cause) }),
      );
      const runnable = (sql: string | undefined): string | undefined =>
        sql && this.#engine.withTables(sql, this.#tables);
      splits[table.name] = { rejected: runnable(rejected), kept: runnable(kept), error };
    }
    return splits;
  }

  async close(): Promise<void> {}
}
