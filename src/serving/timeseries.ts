// Time series queries on a product.

import { readFile } from 'node:fs/promises';
import { DuckDb, type DuckDbOptions } from '../duckdb/duckdb.ts';
import { engineComplaint, isEngineError } from '../products/logic/sandbox.ts';
import { engineType, isNumeric, typeOf } from '../products/manifest/column-type.ts';
import type { OutputColumn } from '../products/manifest/output-schema.ts';
import { columnNamed, columnsOf, type Product, primaryKeyOf } from '../products/manifest/product.ts';
import { calendarOf } from '../products/partitions.ts';
import { readSnapshot } from '../products/product-table.ts';
import { resultOf } from '../products/query-result.ts';
import { TrothError } from '../support/errors.ts';
import { quoteName, quoteText } from '../support/sql-text.ts';
import { didYouMean } from '../support/suggest.ts';
import { assertUnmasked, maskQuery } from './access.ts';
import { endpointOf } from './endpoints.ts';
import type { Filters } from './lookup/look-up.ts';
import type { Published } from './tenant-serving.ts';
import { askedValue } from './values.ts';

export const aggregates = ['sum', 'avg', 'min', 'max', 'count'] as const;

export interface SeriesRequest {
  from?: string | undefined;
  to?: string | undefined;
  /** Without one, the rows come as they are. */
  bucket?: string | undefined;
  aggregate: (typeof aggregates)[number];
  measures?: string[] | undefined;
  groupBy: string[];
  filters: Filters;
  masked: string[];
  /** Only the newest this many. */
  last?: number | undefined;
}

const mostPoints = 100_000;
const units: Record<string, string> = {
  s: 'second',
  m: 'minute',
  h: 'hour',
  d: 'day',
  w: 'week',
  mo: 'month',
  y: 'year',
};
const invalid = (message: string, hint?: string): TrothError => new TrothError('request-invalid', message, { hint });

export function timeColumnOf(product: Product): OutputColumn | undefined {
  const named = endpointOf(product, 'timeseries')?.config.time_column ?? calendarOf(product).field?.name;
  if (named) return columnNamed(product, named);
  const times = columnsOf(product).filter((column) => ['date', 'timestamp'].includes(typeOf(column).kind));
  return times.find((column) => column.primary_key) ?? times[0];
}

export function measuresOf(product: Product): string[] {
  return columnsOf(product).flatMap(({ name, role }) => (role === 'measure' ? [name] : []));
}

function requireColumn(product: Product, name: string): OutputColumn {
  const column = columnNamed(product, name);
  if (column) return column;
  const names = columnsOf(product).map((each) => each.name);
  throw invalid(`${product.name} has no column "${name}"`, didYouMean(name, names));
}

function bucketStart(bucket: string, time: OutputColumn, zone: string): string {
  const [, count = '1', written = ''] = /^([1-9]\d{0,4})?([a-z]+)$/.exec(bucket) ?? [];
  const unit = Object.entries(units).find((names) => names.includes(written))?.[1];
  if (!unit) throw invalid(`"${bucket}" is not a bucket`, 'Write one such as 15m, 1h, day, week, 3mo or year.');
  const isCalendar = !['second', 'minute', 'hour'].includes(unit);
  const isDate = typeOf(time).kind === 'date';
  if (isDate && !isCalendar) throw invalid(`${time.name} is a date, so a bucket is a day or more`);
  const inZone = isDate ? '' : `, ${quoteText(isCalendar ? zone : 'UTC')}`;
  return `time_bucket(INTERVAL '${count} ${unit}', ${quoteName(time.name)}${inZone})`;
}

function conditions(
  product: Product,
  time: OutputColumn,
  zone: string,
  { from, to, filters }: SeriesRequest,
): string[] {
  const name = quoteName(time.name);
  const bound = (text: string): string => {
    if (/T.*(Z|[+-]\d\d:?\d\d)$/.test(text)) return `${quoteText(text)}::TIMESTAMPTZ`;
    const wallTime = `${quoteText(text)}::TIMESTAMP`;
    return typeOf(time).kind === 'date' ? wallTime : `timezone(${quoteText(zone)}, ${wallTime})`;
  };
  const matches = [...filters].map(([column, values]) => {
    const type = typeOf(requireColumn(product, column));
    for (const value of values) askedValue({ name: column, kind: type.kind }, value);
    // A cast to the column's own decimal type would round the value to one that matches.
    const as = type.kind === 'decimal' ? undefined : engineType(type);
    return `${quoteName(column)} IN (${values.map((value) => (as ? `CAST(${quoteText(value)} AS ${as})` : value))})`;
  });
  return [
    `${name} IS NOT NULL`,
    ...(from ? [`${name} >= ${bound(from)}`] : []),
    ...(to ? [`${name} < ${bound(to)}`] : []),
    ...matches,
  ];
}

function seriesQuery(product: Product, rows: string, request: SeriesRequest): string {
  const { bucket, aggregate, groupBy, filters, masked, last } = request;
  const time = timeColumnOf(product);
  if (!time) throw invalid(`${product.name} has no date or timestamp column`);
  if (!bucket && (request.measures || groupBy.length > 0)) throw invalid('measures and group_by need a bucket');
  assertUnmasked(product, masked, [time.name, ...groupBy, ...filters.keys()]);
  const { zone } = calendarOf(product);
  const source = `FROM (${maskQuery(product, masked, rows)}) WHERE ${conditions(product, time, zone, request).join(' AND ')}`;
  const groups = groupBy.map((name) => quoteName(requireColumn(product, name).name));
  const measures = (request.measures ?? measuresOf(product)).map((name) => {
    if (!isNumeric(typeOf(requireColumn(product, name)))) throw invalid(`${name} is not a number`);
    return `${masked.includes(name) ? 'NULL' : `${aggregate}(${quoteName(name)})`} AS ${quoteName(name)}`;
  });
  const list = bucket && [`${bucketStart(bucket, time, zone)} AS _bucket`, ...groups, 'count(*) AS _rows', ...measures];
  const query = list ? `SELECT ${list} ${source} GROUP BY ALL` : source;
  const order = list ? ['_bucket', ...groups] : [time.name, ...primaryKeyOf(product)].map(quoteName);
  const newest = last ? `${query} ORDER BY ${order.map((name) => `${name} DESC`)} LIMIT ${last}` : query;
  return `FROM (${newest}) ORDER BY ${order}`;
}

/** A JSON array of the rows in a range, or of their buckets, oldest first. */
export async function readSeries(
  { product, table, version }: Published,
  request: SeriesRequest,
  limits: DuckDbOptions,
): Promise<string> {
  const database = await DuckDb.open(limits);
  try {
    const { query } = await readSnapshot(product, table, await table.snapshot(version), database.scratch);
    await database.run(`CREATE VIEW series AS ${seriesQuery(product, query, request)}`);
    return await readFile(await (await resultOf(database, 'series')).write('json', mostPoints), 'utf8');
  } catch (error) {
    throw error instanceof Error && isEngineError(error) ? invalid(engineComplaint(error).message) : error;
  } finally {
    database.close();
  }
}
