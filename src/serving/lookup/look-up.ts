// Answers lookups by key and by filter.

import type { Product } from '../../products/manifest/product.ts';
import { readCursor } from '../../registry/paging.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { didYouMean } from '../../support/suggest.ts';
import { assertUnmasked } from '../access.ts';
import { askedValue } from '../values.ts';
import { readChanges, statesOf, withHistory } from './history.ts';
import { historyKey } from './load.ts';
import { keyFields, rowJson, type Shape, unpack } from './shape.ts';
import type { LookupTable, Selection } from './table.ts';

/** By column. A row matches when each column has one of its values. */
export type Filters = ReadonlyMap<string, string[]>;

export interface LookupRequest {
  product: Product;
  masked: string[];
  filters: Filters;
  limit: number;
  cursor?: string | undefined;
}

export interface RowsPage {
  /** Each as JSON text. */
  rows: string[];
  version: number;
  next?: string | undefined;
}

function conditions(shape: Shape, { product, filters, masked }: LookupRequest): Selection['where'] {
  assertUnmasked(product, masked, filters.keys());
  return [...filters].map(([name, values]) => {
    const index = shape.filters.findIndex((column) => column.name === name);
    const column = shape.filters[index];
    if (column) return [`f${index}`, values.map((value) => askedValue(column, value))];
    const names = shape.filters.map((each) => each.name);
    throw new TrothError('request-invalid', `${product.name} cannot be looked up by "${name}"`, {
      hint: didYouMean(name, names) ?? `Its key and index columns are ${names.join(', ')}.`,
    });
  });
}

/** A cursor holds a version and an offset. A key in it could give a masked value away. */
function pageFrom({ product, limit, cursor }: LookupRequest): {
  offset: number;
  close(rows: string[], version: number): RowsPage;
} {
  const [begunAt, offset = 0] = cursor
    ? readCursor(cursor, /^\d{1,12}:\d{1,12}$/)
        .split(':')
        .map(Number)
    : [];
  return {
    offset,
    close(rows, version) {
      if (begunAt !== undefined && begunAt !== version) {
        throw new TrothError('version-changed', `${product.name} has published since the first page`, {
          hint: `Start again, or read version ${begunAt} in SQL with as_of.`,
        });
      }
      if (rows.length <= limit) return { rows, version };
      const next = Buffer.from(`${version}:${offset + limit}`).toString('base64url');
      return { rows: rows.slice(0, limit), version, next };
    },
  };
}

export async function lookUp(table: LookupTable, request: LookupRequest): Promise<RowsPage> {
  const { limit, masked } = request;
  const { offset, close } = pageFrom(request);
  const { state, version, rows } = await table.find((shape) => ({
    where: conditions(shape, request),
    limit: limit + 1,
    offset,
  }));
  const { shape, since } = state;
  let cells = rows.map(({ doc }) => unpack(shape, doc));
  if (shape.history !== 'current') {
    const keys = rows.map((row) => historyKey(keyFields(shape).map((field) => row[`text_${field}`])));
    const changes = await readChanges(table.database, keys, version);
    cells = cells.map((row, index) => withHistory(shape, since, row, changes.get(present(keys[index])) ?? [], masked));
  }
  return close(
    cells.map((row) => rowJson(row, masked)),
    version,
  );
}

/** The states of the row with this key, even if it has since been removed. */
export async function lookUpHistory(table: LookupTable, request: LookupRequest): Promise<RowsPage> {
  const { product, filters, masked, limit } = request;
  const { offset, close } = pageFrom(request);
  let key = '';
  const { state, version, rows } = await table.find((shape) => {
    const where = conditions(shape, request);
    const names = shape.filters.slice(0, shape.keyLength).map(({ name }) => name);
    if (filters.size !== names.length || names.some((name) => filters.get(name)?.length !== 1)) {
      throw new TrothError('request-invalid', `Name one row of ${product.name} by ${names.join(' and ')}`);
    }
    key = historyKey(keyFields(shape).map((field) => new Map(where).get(field)?.[0]));
    return { where, limit: 1 };
  });
  const changes = (await readChanges(table.database, [key], version)).get(key) ?? [];
  const states = statesOf(state.shape, state.since, rows[0] && unpack(state.shape, rows[0].doc), changes);
  return close(
    states.slice(offset, offset + limit + 1).map((row) => rowJson(row, masked)),
    version,
  );
}
