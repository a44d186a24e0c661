// Follows the pages of an API to their end, and refuses to stop short of it.

import { createHash, hash } from 'node:crypto';
import { nextLinkOf } from '../../http/link-header.ts';
import { type PagingSigns, pagingSigns } from '../../http/paging-signs.ts';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { PageRequest, Pagination, RestHooks, SourceRecord } from '../source-config.ts';
import { withPlainNumbers } from './exact-json.ts';
import { parseUrl, shownUrl, urlOf } from './http-client.ts';
import { scalarText, valueAt } from './records.ts';

export interface Page {
  request: PageRequest;
  url: URL;
  headers: Headers;
  body: unknown;
  records: SourceRecord[];
}

type Counted = Extract<Pagination, { type: 'page' | 'offset' | 'cursor' }>;

const mostPagesWithoutNews = 1000;
const pointerKey =
  /^(?!.*(sync|prev|before|start|first|request|csrf|session|_at$)).*(cursor|token|after|marker|next|scroll|bookmark)/i;
const pointerHeader = /next-?(page|cursor|token|link|url|marker)|continuation/;

const digest = (value: unknown): string => createHash('sha1').update(JSON.stringify(value)).digest('base64');

function withParameter(request: PageRequest, paging: Counted, name: string, value: string | number): PageRequest {
  return paging.in === 'body'
    ? { ...request, body: { ...request.body, [name]: value } }
    : { ...request, query_params: { ...request.query_params, [name]: String(value) } };
}

/** An `offset` that is no number is a token for the next page, as Airtable sends it. */
function offsetTokenOf({ body, records }: Page): string | undefined {
  const token =
    isRecord(body) && (records[0] !== body || Object.values(body).some(Array.isArray)) && scalarText(body.offset);
  return token && !/^[+-]?[\d.:]+$/.test(token) ? token : undefined;
}

/** A cursor's path leads into the body, or else names a header. */
function cursorAt({ body, headers }: Page, path: string): unknown {
  const value = valueAt(body, path);
  return value !== undefined || !/^[\w-]+$/.test(path) ? value : (headers.get(path) ?? undefined);
}

/** Whether the reply has text beside its records that could be the cursor under another name. */
function hasOtherPointer({ body, records }: Page): boolean {
  const holdsOne = (value: unknown): boolean =>
    isRecord(value) &&
    Object.entries(value).some(([key, inner]) =>
      typeof inner === 'string' ? inner !== '' && pointerKey.test(key) : holdsOne(inner),
    );
  return records[0] !== body && holdsOne(body);
}

/** Counts records so that one which comes again on a later page counts once. */
class DistinctRecords {
  readonly #pages: BigUint64Array[] = [];

  add(records: SourceRecord[]): void {
    const times = new Map<string, number>();
    const identify = (record: SourceRecord): bigint => {
      const text = JSON.stringify(record);
      const earlier = times.get(text) ?? 0;
      times.set(text, earlier + 1);
      return BigInt(`0x${hash('md5', earlier + text).slice(0, 16)}`);
    };
    this.#pages.push(BigUint64Array.from(records, identify));
  }

  get count(): number {
    const all = new BigUint64Array(this.#pages.reduce((sum, page) => sum + page.length, 0));
    let filled = 0;
    for (const page of this.#pages) {
      all.set(page, filled);
      filled += page.length;
    }
    return all.sort().reduce((count, id, index) => count + Number(id !== all[index - 1]), 0);
  }
}

/** Decides each next request of one resource, and refuses to loop or to stop early. */
export class Pager {
  readonly #paging: Pagination | undefined;
  readonly #hook: RestHooks['pagination_strategy'];
  readonly #asked = new Set<string>();
  readonly #received = new Set<string>();
  readonly #distinct = new DistinctRecords();
  /** Records that came before any total was stated, and so were not told apart. */
  #uncounted = 0;
  #total: PagingSigns['total'];
  #hasSeenCursor = false;
  #firstOffset = 0;
  /** The first page, until it is known whether offsets start at 0 or 1. */
  #firstPage: Page | undefined;
  #isProbing = false;
  #pages = 0;
  #records = 0;
  #pagesWithoutNews = 0;

  constructor(paging: Pagination | undefined, hook: RestHooks['pagination_strategy']) {
    this.#paging = hook ? undefined : paging;
    this.#hook = hook;
    if (this.#paging?.type === 'offset') this.#firstOffset = this.#paging.start ?? 0;
  }

  first(request: PageRequest): PageRequest {
    const paging = this.#paging;
    if (paging?.type !== 'page' && paging?.type !== 'offset' && paging?.type !== 'cursor') return request;
    const sizeName = paging.size_param ?? (paging.type === 'page' ? 'per_page' : 'limit');
    const sized = paging.size === undefined ? request : withParameter(request, paging, sizeName, paging.size);
    if (paging.type === 'cursor') return sized;
    return withParameter(
      sized,
      paging,
      paging.param ?? paging.type,
      paging.type === 'page' ? (paging.start ?? 1) : this.#firstOffset,
    );
  }

  /** The request that follows a page, and whether the page's records are part of the list. */
  read(page: Page): { next: PageRequest | undefined; isKept: boolean } {
    const again = this.#findFirstOffset(page);
    return again ? { next: again, isKept: false } : { next: this.#next(page), isKept: true };
  }

  /**
   * Where offsets start at 1, the second page begins with the last record of the first. So does a list with two equal
   * records, so the page at offset 1 decides. Gives a request to make in place of `page`.
   */
  #findFirstOffset(page: Page): PageRequest | undefined {
    const [paging, first] = [this.#paging, this.#firstPage];
    if (paging?.type !== 'offset' || paging.start !== undefined) return undefined;
    const at = (offset: number): PageRequest => withParameter(page.request, paging, paging.param ?? 'offset', offset);
    if (this.#pages === 0 && offsetTokenOf(page) === undefined) this.#firstPage = page;
    if (first === undefined) return undefined;
    const overlaps = page.records.length > 0 && digest(page.records[0]) === digest(first.records.at(-1));
    if (!this.#isProbing && overlaps) {
      this.#isProbing = true;
      return at(1);
    }
    this.#firstPage = undefined;
    if (!this.#isProbing) return undefined;
    this.#firstOffset = Number(digest(page.records) === digest(first.records));
    return at(this.#firstOffset + this.#records);
  }

  #next(page: Page): PageRequest | undefined {
    if (this.#paging?.type === 'none') return undefined;
    if (this.#paging && page.records[0] === page.body) {
      throw new TrothError(
        'records-missing',
        `The reply from ${shownUrl(page.url)} has no list of records where one is looked for`,
        {
          hint: 'Set records_path.',
        },
      );
    }
    this.#pages++;
    this.#records += page.records.length;
    const signs = pagingSigns(page.body, page.headers, page.records[0] === page.body ? undefined : page.records.length);
    const totalPath = this.#paging?.type === 'offset' ? this.#paging.total_path : undefined;
    this.#total = totalPath ? { key: totalPath, count: countAt(page, totalPath) } : signs.total;
    if (this.#total && this.#paging?.check_total !== false && !this.#hook) this.#distinct.add(page.records);
    else this.#uncounted += page.records.length;
    const next = this.#hook
      ? (this.#hook(structuredClone(page.request), withPlainNumbers(page.body), this.#pages - 1, page.headers) ??
        undefined)
      : this.#declaredNext(page, signs);
    const isGoingOn = this.#isProgress(page, next);
    if (!isGoingOn && !this.#hook) this.#assertComplete(page, signs);
    return isGoingOn ? next : undefined;
  }

  #declaredNext(page: Page, signs: PagingSigns): PageRequest | undefined {
    const paging = this.#paging;
    const { request, body, records } = page;
    const follow = (link: string | undefined): PageRequest | undefined =>
      link === undefined ? undefined : { ...request, url: parseUrl(link, page.url).href, query_params: {} };
    switch (paging?.type) {
      case 'next_link':
        return follow(scalarText(valueAt(body, paging.next_path ?? 'next')));
      case 'cursor': {
        const found = cursorAt(page, paging.cursor_path);
        const cursor = scalarText(found);
        this.#hasSeenCursor ||= found !== undefined;
        if (cursor === undefined || signs.isLast) return undefined;
        return withParameter(
          request,
          paging,
          paging.param ?? (paging.cursor_path === 'offset' ? 'offset' : 'cursor'),
          cursor,
        );
      }
      // A short page is not the end: many APIs cap the size that was asked for.
      case 'page':
        if (records.length === 0 || signs.isLast || this.#pages >= countAt(page, paging.total_pages_path)) return;
        return withParameter(request, paging, paging.param ?? 'page', (paging.start ?? 1) + this.#pages);
      case 'offset': {
        const token = offsetTokenOf(page);
        this.#hasSeenCursor ||= token !== undefined;
        if (this.#hasSeenCursor)
          return token ? withParameter(request, paging, paging.param ?? 'offset', token) : undefined;
        if (records.length === 0 || signs.isLast || this.#records >= countAt(page, paging.total_path)) return;
        return withParameter(request, paging, paging.param ?? 'offset', this.#firstOffset + this.#records);
      }
      default:
        return follow(nextLinkOf(page.headers));
    }
  }

  #isProgress(page: Page, next: PageRequest | undefined): boolean {
    const identify = (request: PageRequest): string => digest([urlOf(request).href, request.body, request.headers]);
    const loop = (cause: string, hint?: string): TrothError =>
      new TrothError('paging-loop', `Paging ${shownUrl(page.url)} goes in circles: ${cause}`, { hint });
    const { records } = page;
    const content = digest([records.length, records[0], records[records.length >> 1], records.at(-1)]);
    const isRepeat = records.length > 0 && this.#received.has(content);
    this.#received.add(content);
    this.#asked.add(identify(page.request));
    if (isRepeat && (this.#paging?.type === 'page' || this.#paging?.type === 'offset')) {
      throw loop(`page ${this.#pages} repeats an earlier one`, 'Check pagination.param, or say where the total is.');
    }
    if (next === undefined) return false;
    this.#pagesWithoutNews = isRepeat || records.length === 0 ? this.#pagesWithoutNews + 1 : 0;
    if (this.#pagesWithoutNews >= mostPagesWithoutNews) throw loop(`${mostPagesWithoutNews} pages held nothing new`);
    if (!this.#asked.has(identify(next))) return true;
    // A feed that has been read to its end answers with no records and the same cursor.
    if (records.length === 0 && identify(next) === identify(page.request)) return false;
    throw loop(`page ${this.#pages} points to a page that was already read`);
  }

  #assertComplete(page: Page, signs: PagingSigns): void {
    const paging = this.#paging;
    if (paging?.type === 'none') return;
    const hasRecords = page.records.length > 0;
    const total = paging?.check_total === false ? undefined : this.#total;
    const header = this.#hasSeenCursor
      ? undefined
      : [...page.headers].find(([name, value]) => value !== '' && pointerHeader.test(name))?.[0];
    const more = signs.more ?? (nextLinkOf(page.headers) && 'Link') ?? (offsetTokenOf(page) && 'offset') ?? header;
    const isCounted = paging?.type === 'page' && paging.total_pages_path !== undefined;
    const isUnfound = paging?.type === 'cursor' && !this.#hasSeenCursor && !signs.isLast && !total;
    const distinct = this.#distinct.count + this.#uncounted;
    let cause: string | undefined;
    if (more && !isCounted && (hasRecords || this.#pages === 1)) cause = `"${more}" says that there are more pages`;
    else if (total && total.count > distinct && (!signs.isLast || distinct < this.#records)) {
      cause = `"${total.key}" is ${total.count}, and only ${distinct} different records came`;
    } else if (isUnfound && hasRecords && page.records.length >= (paging.size ?? 0) && hasOtherPointer(page)) {
      cause = `it has nothing at "${paging.cursor_path}", and what looks like a cursor elsewhere`;
    }
    if (cause === undefined) return;
    throw new TrothError('paging-incomplete', `The reply from ${shownUrl(page.url)} is not the whole list: ${cause}`, {
      hint: paging
        ? "Check the resource's pagination. If the API's total is only an estimate, set check_total: false there."
        : 'Set pagination on the resource; {type: none} loads the one reply.',
    });
  }
}

function countAt({ body, url }: Page, path: string | undefined): number {
  if (path === undefined) return Number.POSITIVE_INFINITY;
  const count = Number(scalarText(valueAt(body, path)));
  if (Number.isInteger(count)) return count;
  throw new TrothError('paging-incomplete', `The reply from ${shownUrl(url)} has no whole number at "${path}"`);
}
