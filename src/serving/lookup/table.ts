// One major's rows in the lookup store.

import { setTimeout as sleep } from 'node:timers/promises';
import type { DeltaTable } from '../../formats/delta/delta-table.ts';
import type { ProductContext } from '../../products/context.ts';
import type { Product } from '../../products/manifest/product.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { LakeReader } from '../lake-reader.ts';
import type { Lanes } from '../pacing.ts';
import type { LookupDatabase } from './database.ts';
import { isShapedAs, type LookupState, loadLookups, readState } from './load.ts';
import { keyFields, type Shape } from './shape.ts';

export interface Selection {
  /** By stored field, the values to match. */
  where: [field: string, values: string[]][];
  limit: number;
  offset?: number;
  descending?: boolean;
}

export interface StoredRow {
  doc: string;
  [keyField: string]: string;
}

export interface Found {
  state: LookupState;
  version: number;
  rows: StoredRow[];
}

/** For this long after a load starts, lookups wait for it. After that they answer from the version before. */
const loadWaitMs = 1000;
const firstLoadWaitMs = 8000;
const retryMs = 5000;

/** One major's rows in the lookup store, which follow the lake. */
export class LookupTable {
  readonly database: LookupDatabase;
  readonly #context: ProductContext;
  readonly #table: DeltaTable;
  readonly #loads: Lanes;
  #state: LookupState | undefined;
  #checkedShape: Shape | undefined;
  #load: { startedAt: number; done: Promise<void> } | undefined;
  #failedAt = Number.NEGATIVE_INFINITY;
  #isDropped = false;

  constructor(context: ProductContext, table: DeltaTable, database: LookupDatabase, loads: Lanes) {
    this.#context = context;
    this.#table = table;
    this.database = database;
    this.#loads = loads;
  }

  /** Loads what the lake has and the store lacks. It never rejects: a failure is logged and tried again later. */
  catchUp(product: Product, shape: Shape, version: number): Promise<void> | undefined {
    if (this.#holds(shape, version) || performance.now() - this.#failedAt < retryMs) return undefined;
    this.#load ??= {
      startedAt: performance.now(),
      done: this.#follow(product, shape, version).finally(() => {
        this.#load = undefined;
      }),
    };
    return this.#load.done;
  }

  /** Catches up if that is quick. */
  async ready(product: Product, shape: Shape, version: number): Promise<LookupState> {
    const loading = this.catchUp(product, shape, version);
    if (loading) {
      this.#state ??= await readState(this.database);
      const waitMs = this.#state ? (this.#load?.startedAt ?? 0) + loadWaitMs - performance.now() : firstLoadWaitMs;
      if (waitMs > 0) await Promise.race([loading, sleep(waitMs, undefined, { ref: false })]);
    }
    if (this.#state) return this.#state;
    const why = this.#load
      ? 'is still being loaded for lookups'
      : "could not be loaded for lookups; the cause is in the server's log";
    throw new TrothError('serving-unavailable', `${product.name} ${why}`);
  }

  /** The rows and their version come from one statement, so they cannot disagree. */
  async find(select: (shape: Shape) => Selection): Promise<Found> {
    for (let state = this.#state, tries = 0; tries < 5; tries++) {
      const rows = state && (await this.#read(state, select(state.shape)));
      if (state && rows?.[0]?.generation === state.generation) {
        return { state, version: Number(rows[0].version), rows: rows[0].doc === null ? [] : rows };
      }
      state = await readState(this.database);
      this.#state = state;
    }
    throw new TrothError('serving-unavailable', 'The lookup store is being rebuilt');
  }

  /** For a major that has retired. Its rows stay in the lake. */
  async drop(): Promise<void> {
    if (this.#isDropped) return;
    await this.#load?.done;
    await this.database.drop();
    [this.#state, this.#isDropped] = [undefined, true];
  }

  async close(): Promise<void> {
    await this.#load?.done;
    this.database.close();
  }

  #read({ generation, shape }: LookupState, selection: Selection): Promise<StoredRow[] | undefined> {
    const { where, limit, offset = 0, descending } = selection;
    const values: string[] = [];
    const place = (value: string): string => `$${values.push(value)}`;
    const tests = where.map(([field, wanted]) => `${field} in (${wanted.map(place)})`);
    const key = keyFields(shape);
    const order = key.map((field) => (descending ? `${field} desc` : field));
    const keyTexts = shape.history === 'current' ? [] : key.map((field) => `, cast(${field} as text) as text_${field}`);
    const { table } = this.database;
    return this.database.read<StoredRow>(
      `select generation, version, doc${keyTexts.join('')} from ${table('state')} as state left join (
         select ${key}, doc from ${table(generation)} where ${tests.join(' and ') || 'true'}
         order by ${order} limit ${limit}${offset > 0 ? ` offset ${place(String(offset))}` : ''}
       ) as found on true order by ${order}`,
      values,
    );
  }

  #holds(shape: Shape, version: number): boolean {
    if (this.#state?.version !== version) return false;
    if (this.#checkedShape !== shape && isShapedAs(this.#state, shape)) this.#checkedShape = shape;
    return this.#checkedShape === shape;
  }

  async #follow(product: Product, shape: Shape, version: number): Promise<void> {
    const { signal, log } = this.#context;
    this.#isDropped = false;
    try {
      // Another server may have done the work.
      this.#state = await readState(this.database);
      this.#checkedShape = undefined;
      if (this.#holds(shape, version)) return;
      await this.#loads.run(() =>
        LakeReader.use({ product, table: this.#table, signal }, (lake) => loadLookups(this.database, lake, shape)),
      );
      this.#state = await readState(this.database);
    } catch (error) {
      this.#failedAt = performance.now();
      if (!signal?.aborted) log(`The lookups of ${product.name} were not loaded: ${describeError(error)}`);
    }
  }
}
