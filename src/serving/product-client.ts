// The SDK's client for served products.

import { parseExactJson, withPlainNumbers } from '../ingest/extract/exact-json.ts';
import { collectPages } from '../registry/paging.ts';
import { ApiConnection, type ConnectionOptions, queryString, readReply } from '../registry/remote/api-connection.ts';
import { TrothError } from '../support/errors.ts';
import type { ProductDetail, ProductSummary } from './catalog/shapes.ts';

export type FilterValue = string | number | bigint | boolean | Date;
/** A row matches when each column has the value, or one of the values. */
export type Where<Row> = { [Column in keyof Row]?: FilterValue | FilterValue[] };

export interface RowsMeta {
  product: string;
  version: string;
  table_version: number;
  /** Columns that are null because the token is not cleared for them. */
  masked: string[];
  next_cursor?: string;
}

/** Rows from a served product, with the version that they came from. */
export interface Rows<Row> {
  data: Row[];
  meta: RowsMeta;
}

export type Dated<Row> = Row & { _effective_from: string; _effective_to: string | null };
export type Bucket<Row> = Partial<Row> & { _bucket: string; _rows: number };

export interface Range<Row> {
  from?: string | Date;
  /** Not included. */
  to?: string | Date;
  where?: Where<Row>;
  /** Only the newest this many. */
  last?: number;
}

export interface Buckets<Row> extends Range<Row> {
  /** Such as `15m`, `1h`, `day` or `month`. */
  bucket: string;
  aggregate?: 'sum' | 'avg' | 'min' | 'max' | 'count';
  measures?: (keyof Row & string)[];
  groupBy?: (keyof Row & string)[];
}

/** The token, the timeout, and what to do about a deprecated version. */
export interface ProductClientOptions extends ConnectionOptions {
  /** Called once for each deprecated version that is read. The default emits a process warning. */
  onSunset?: (notice: { path: string; retiresAt: Date }) => void;
}

type Read = <Reply>(path: string, body?: unknown) => Promise<Reply>;

const textOf = (value: FilterValue): string => (value instanceof Date ? value.toISOString() : String(value));

function filtersOf(where: object = {}): string[] {
  return Object.entries(where).flatMap(([column, wanted]) => {
    const values = [wanted].flat();
    // Leaving the filter out would give every row.
    if (values.length === 0 || values.some((value) => value === undefined || value === null)) {
      throw new TrothError('request-invalid', `The filter on ${column} has no value`);
    }
    return values.map((value) => `${column}:${textOf(value)}`);
  });
}

/** One product's endpoints, with rows of the type that `troth export --format typescript` writes. */
export class ServedProduct<Row> {
  readonly #path: string;
  readonly #read: Read;

  constructor(reference: string, read: Read) {
    this.#path = `/api/v1/products/${encodeURIComponent(reference)}`;
    this.#read = read;
  }

  describe(): Promise<ProductDetail> {
    return this.#read(this.#path);
  }

  /** One page of a lookup, with the version that it came from. */
  async page(where?: Where<Row>, page: { limit?: number; cursor?: string | undefined } = {}): Promise<Rows<Row>> {
    return this.#read(`${this.#path}/data${queryString({ filter: filtersOf(where), ...page })}`);
  }

  /** Every matching row, all of one version. */
  lookup(where?: Where<Row>): Promise<Row[]> {
    return this.#allPages('data', where);
  }

  /** The row with this key, if there is one. */
  async get(key: Where<Row>): Promise<Row | undefined> {
    const { data, meta } = await this.page(key, { limit: 1 });
    if (meta.next_cursor === undefined) return data[0];
    throw new TrothError('request-invalid', `More than one row of ${meta.product} matches`, { hint: 'Use lookup().' });
  }

  /** Every state of one row, newest first. */
  history(key: Where<Row>): Promise<Dated<Row>[]> {
    return this.#allPages('history', key);
  }

  async realtime(key: FilterValue): Promise<Partial<Row> | undefined> {
    try {
      return (await this.#read<{ data: Row }>(`${this.#path}/realtime/${encodeURIComponent(textOf(key))}`)).data;
    } catch (error) {
      if (error instanceof TrothError && error.code === 'row-not-found') return undefined;
      throw error;
    }
  }

  timeseries(request: Buckets<Row>): Promise<Bucket<Row>[]>;
  timeseries(request?: Range<Row>): Promise<Row[]>;
  async timeseries({ from, to, where, measures, groupBy, ...rest }: Partial<Buckets<Row>> = {}): Promise<unknown[]> {
    const range = { from: from && textOf(from), to: to && textOf(to), filter: filtersOf(where) };
    const query = queryString({ ...rest, ...range, measures: measures?.join(), group_by: groupBy?.join() });
    return (await this.#read<Rows<unknown>>(`${this.#path}/timeseries${query}`)).data;
  }

  async #allPages<Item>(endpoint: string, where: Where<Row> | undefined): Promise<Item[]> {
    const filter = filtersOf(where);
    const rows: Item[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.#read<Rows<Item>>(
        `${this.#path}/${endpoint}${queryString({ filter, limit: 1000, cursor })}`,
      );
      rows.push(...page.data);
      cursor = page.meta.next_cursor;
    } while (cursor !== undefined);
    return rows;
  }
}

function warnOfSunset({ path, retiresAt }: { path: string; retiresAt: Date }): void {
  process.emitWarning(`${path} reads a version that retires on ${retiresAt.toISOString()}`, 'DeprecationWarning');
}

/**
 * Reads served products. A number that a double would change comes as a `bigint` or an `ExactNumber`.
 *
 * @example
 * const client = new ProductClient('https://troth.example.com', { token });
 * const { data } = await client.query('SELECT count(*) AS orders FROM orders');
 */
export class ProductClient {
  readonly #connection: ApiConnection;
  readonly #onSunset: typeof warnOfSunset;
  readonly #announced = new Set<string>();

  constructor(url: string, { onSunset = warnOfSunset, ...options }: ProductClientOptions = {}) {
    this.#connection = new ApiConnection(url, { timeoutMs: 60_000, ...options });
    this.#onSunset = onSunset;
  }

  /** `orders` follows the highest major that has published; `orders@1` stays on one. */
  product<Row = Record<string, unknown>>(reference: string): ServedProduct<Row> {
    return new ServedProduct(reference, this.#read);
  }

  products(): Promise<ProductSummary[]> {
    return collectPages((cursor) => this.#connection.getPage('/api/v1/products', { cursor }));
  }

  /** One read-only query. `parameters` is a list for `$1`, `$2` and so on, or an object for `$name`. */
  query<Row = Record<string, unknown>>(
    sql: string,
    { asOf, parameters }: { asOf?: string | number | Date; parameters?: unknown[] | Record<string, unknown> } = {},
  ): Promise<Row[]> {
    return this.#read('/api/v1/query', { sql, parameters, as_of: asOf === undefined ? undefined : textOf(asOf) });
  }

  readonly #read: Read = <Reply>(target: string, body?: unknown) =>
    this.#connection.exchange(body === undefined ? 'GET' : 'POST', target, body, {}, async (response) => {
      if (!response.ok || !response.headers.get('content-type')?.includes('json')) {
        return (await readReply(response, this.#connection.url)) as Reply;
      }
      const [sunset, successor] = [response.headers.get('sunset'), response.headers.get('link')];
      if (sunset && !this.#announced.has(`${sunset} ${successor}`)) {
        this.#announced.add(`${sunset} ${successor}`);
        this.#onSunset({ path: decodeURIComponent(target.replace(/\?.*/, '')), retiresAt: new Date(sunset) });
      }
      return withPlainNumbers(parseExactJson(await response.text())) as Reply;
    });
}
