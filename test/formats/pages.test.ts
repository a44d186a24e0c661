import { expect, test } from 'vitest';
import { runContract } from '../../src/run/run-contract.ts';
import { column, contractOf, reasons } from '../run/harness.ts';
import { serve } from '../storage/loopback.ts';

const items = { logicalType: 'object', properties: [column('id', 'integer')] };

/** Checks an API whose second page has a bad record. `first` and `last` are the other keys of its replies. */
async function check(first: object, last: object, keys: object = {}, headers = {}) {
  const url = await serve((request, response) => {
    const isSecond = request.url.includes('after=c2');
    response.writeHead(200, isSecond ? {} : headers);
    response.end(JSON.stringify(isSecond ? { data: [{ id: 'x' }], ...last } : { data: [{ id: 1 }], ...first }));
  });
  const server = { type: 'api', format: 'json', location: `${url}/orders`, ...keys };
  return runContract(contractOf([{ name: 't', properties: [column('data', 'array', { items })] }], server));
}

test.each([
  ['a link', { next: '/orders?after=c2' }, { next: null }, {}, {}],
  ['a nested link', { _links: { next: { href: '?after=c2' } } }, {}, {}, {}],
  ['a cursor', { meta: { next_cursor: 'c2' } }, { meta: { next_cursor: '' } }, { cursorParameter: 'after' }, {}],
  ['a header, with a total', { total: 2, page: 1 }, { total: 2, page: 2 }, {}, { link: '<?after=c2>; rel="next"' }],
])('the next page is found by %s', async (_, first, last, keys, headers) => {
  expect(await check(first, last, keys, headers)).toMatchObject({ result: 'failed', datasets: [{ rowCount: 2 }] });
});

test.each([
  [{ nextPageToken: 'c2' }, {}],
  [{ has_more: true }, {}],
  [{ total_count: 2 }, {}],
  [{ page: 1, total_pages: 2 }, {}],
  [{}, { 'x-total-count': '2' }],
])('a reply with %j %j is not taken for the whole', async (first, headers) => {
  const run = await check(first, {}, {}, headers);
  expect([run.result, reasons(run)]).toEqual(['error', expect.stringContaining('is not the whole list')]);
  expect((await check(first, {}, { firstPageOnly: true }, headers)).result).toBe('passed');
});

test("an order's total is no count of its lines", async () => {
  expect((await check({ total: 250 }, {})).result).toBe('passed');
});
