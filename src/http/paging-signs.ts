// Finds the signs in a JSON reply that it has further pages.

import { isRecord } from '../support/records.ts';

/** What a reply says about further pages, under the names that APIs commonly use. */
export interface PagingSigns {
  /** The key that says there is more. */
  more?: string | undefined;
  /** The next page's link or cursor. */
  pointer?: string | undefined;
  isLast: boolean;
  total?: { key: string; count: number } | undefined;
}

const envelopes =
  /^(data|result|response|embedded|meta|metadata|pagination|paging|pageinfo|page|pages|links|info|responsemetadata|cursors?)$/;
const moreFlags = /^(hasmore|hasnext|hasnextpage|more|moreresults|hasmorepages)$/;
const nextKeys = /^(odata)?(next(page)?(url|uri|link|cursor|token|offset|recordsurl)?|continuationtoken)$/;
const totalKeys = /^(total(count|items|results|records|elements|entries|rows|size)?|count)$/;
const pageCountKeys = /^(totalpages|pagecount|pages|lastpage|numpages)$/;
const windowKeys = /^(limit|offset|skip|page|perpage|pagesize|currentpage|previous|prev|startat)$/;

interface Entry {
  key: string;
  plain: string;
  value: unknown;
}

function entriesOf(body: unknown, prefix = '', depth = 0): Entry[] {
  if (!isRecord(body)) return [];
  return Object.entries(body).flatMap(([name, value]) => {
    const entry = { key: prefix + name, plain: name.toLowerCase().replace(/[^a-z]/g, ''), value };
    return [entry, ...(depth < 2 && envelopes.test(entry.plain) ? entriesOf(value, `${entry.key}.`, depth + 1) : [])];
  });
}

/** Not a number that a double may have rounded. */
const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' || Number.isSafeInteger(value) ? String(value) : undefined;

export function longestListIn(body: unknown): number {
  return entriesOf(body).reduce((most, { value }) => Math.max(most, Array.isArray(value) ? value.length : 0), 0);
}

/**
 * `recordCount` is undefined when the whole reply was taken as one record, whose `total` may be a price. Its list then
 * follows `listedBefore` items on earlier pages.
 */
export function pagingSigns(
  body: unknown,
  headers: Headers,
  recordCount: number | undefined,
  listedBefore = 0,
): PagingSigns {
  const fromHeaders = [...headers]
    .filter(([name]) => /^x-(wp-|pagination-)?(total|next)/.test(name))
    .map(([name, value]) => ({ key: name, plain: name.replace(/^x-(wp-|pagination-)?|-/g, ''), value }));
  const entries = [...entriesOf(body), ...fromHeaders];
  const named = (pattern: RegExp): Entry[] => entries.filter((entry) => pattern.test(entry.plain));
  const whole = ({ value }: Entry): number => (/^\d+$/.test(textOf(value) ?? '') ? Number(value) : -1);
  const holdsList = entries.some((entry) => Array.isArray(entry.value));
  if (recordCount === undefined && !holdsList) return { isLast: false };

  const flags = named(moreFlags).filter((entry) => typeof entry.value === 'boolean');
  const pointers = named(nextKeys);
  const pointer = pointers.find(({ value }) =>
    isRecord(value) ? Object.keys(value).length > 0 : value && value !== '0',
  );
  const isLast = flags.length > 0 ? flags.every((flag) => !flag.value) : pointers.length > 0 && !pointer;
  const current = Math.max(1, ...named(/^(page|currentpage|pagenumber)$/).map(whole));
  const more = flags.find((flag) => flag.value) ?? pointer ?? named(pageCountKeys).find((n) => whole(n) > current);

  const total = named(totalKeys).find((entry) => whole(entry) >= 0);
  const common = { isLast, pointer: textOf(isRecord(pointer?.value) ? pointer.value.href : pointer?.value) };
  if (recordCount !== undefined) {
    return { ...common, more: isLast ? undefined : more?.key, total: total && { key: total.key, count: whole(total) } };
  }
  const countsItems = total && (named(windowKeys).length > 0 || !/^(total|totalsize|count)$/.test(total.plain));
  const isWindow = countsItems && whole(total) > listedBefore + longestListIn(body);
  return { ...common, more: isLast ? undefined : (more ?? (isWindow ? total : undefined))?.key };
}
