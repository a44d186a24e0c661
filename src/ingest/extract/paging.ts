import { createHash } from 'node:crypto';
import { nextLinkOf } from '../../http/link-header.ts';
import { type PagingSigns, pagingSigns } from '../../http/paging-signs.ts';
import { TrothError } from '../../support/errors.ts';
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

const digest = (value: unknown): string => createHash('sha1').update(JSON.stringify(value)).digest('base64');

function withParameter(request: PageRequest, paging: Counted, name: string, value: string | number): PageRequest {
  return paging.in === 'body'
    ? { ...request, body: { ...request.body, [name]: value } }
    : { ...request, query_params: { ...request.query_params, [name]: String(value) } };
}

/** Decides each next request of one resource, and refuses to loop or to stop early. */
export class Pager {
  readonly #paging: Pagination | undefined;
  readonly #hook: RestHooks['pagination_strategy'];
  readonly #asked = new Set<string>();
  readonly #received = new Set<string>();
  #pages = 0;
  #records = 0;
  #pagesWithoutNews = 0;

  constructor(paging: Pagination | undefined, hook: RestHooks['pagination_strategy']) {
    this.#paging = hook ? undefined : paging;
    this.#hook = hook;
  }

  first(request: PageRequest): PageRequest {
    const paging = this.#paging;
    if (paging?.type !== 'page' && paging?.type !== 'offset' && paging?.type !== 'cursor') return request;
    const sizeName = paging.size_param ?? (paging.type === 'page' ? 'per_page' : 'limit');
    const sized = paging.size === undefined ? request : withParameter(request, paging, sizeName, paging.size);
    if (paging.type === 'cursor') return sized;
    return withParameter(sized, paging, paging.param ?? paging.type, paging.type === 'page' ? (paging.start ?? 1) : 0);
  }

  next(page: Page): PageRequest | undefined {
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
        const cursor = scalarText(valueAt(body, paging.cursor_path));
        if (cursor === undefined || signs.isLast) return undefined;
        return withParameter(request, paging, paging.param ?? 'cursor', cursor);
      }
      // A short page is not the end: many APIs cap the size that was asked for.
      case 'page':
        if (records.length === 0 || signs.isLast || this.#pages >= countAt(page, paging.total_pages_path)) return;
        return withParameter(request, paging, paging.param ?? 'page', (paging.start ?? 1) + this.#pages);
      case 'offset':
        if (records.length === 0 || signs.isLast || this.#records >= countAt(page, paging.total_path)) return;
        return withParameter(request, paging, paging.param ?? 'offset', this.#records);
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
    const total =
      paging?.type === 'offset' && paging.total_path
        ? { key: paging.total_path, count: countAt(page, paging.total_path) }
        : signs.total;
    const more = signs.more ?? (nextLinkOf(page.headers) && 'Link');
    const isCounted = paging?.type === 'page' && paging.total_pages_path !== undefined;
    let cause: string | undefined;
    if (more && !isCounted && (hasRecords || this.#pages === 1)) cause = `"${more}" says that there are more pages`;
    else if (total && total.count > this.#records && !signs.isLast && paging?.check_total !== false) {
      cause = `"${total.key}" is ${total.count}, and only ${this.#records} records came`;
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
