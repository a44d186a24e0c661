import { describe, expect, test } from 'vitest';
import { readRestApi } from '../../src/ingest/extract/rest-api.ts';
import { describeError } from '../../src/support/errors.ts';
import { merge, project, seeded, serve } from './support.ts';

const all = Array.from({ length: 7 }, (_, index) => ({ id: index + 1 }));
const from = (offset) => all.slice(offset, offset + 3);

async function read(api, resource = {}, source = {}) {
  const records = [];
  const definition = { name: 't', endpoint: 't', ...resource };
  for await (const batch of readRestApi({ base_url: api.url, ...source }, definition, {}).batches)
    records.push(...batch);
  return records;
}

describe('paging', () => {
  test.each([
    ['page, capped below the size asked for', { type: 'page', size: 50 }, (q) => from((q.page - 1) * 3)],
    [
      'page from 0, with a count',
      { type: 'page', param: 'p', start: 0, total_pages_path: 'n' },
      (q) => ({ data: from(Math.min(q.p, 2) * 3), n: 3 }),
    ],
    ['offset, capped', { type: 'offset', size: 50 }, (q) => ({ data: { items: from(Number(q.offset)) } })],
    [
      'offset, with a total',
      { type: 'offset', total_path: 'meta.all' },
      (q) => ({ data: from(Number(q.offset)), meta: { all: 7 } }),
    ],
    [
      'cursor',
      { type: 'cursor', cursor_path: 'meta.c' },
      ({ cursor = 0 }) => ({ data: from(+cursor), meta: { c: cursor < 6 ? +cursor + 3 : '' } }),
    ],
    [
      'last id',
      { type: 'cursor', param: 'after', cursor_path: 'data[-1].id' },
      ({ after = 0 }) => ({ data: from(+after), has_more: after < 6 }),
    ],
    [
      'a feed that keeps its last cursor',
      { type: 'cursor', cursor_path: 'c' },
      ({ cursor = 0 }) => ({ data: from(+cursor), c: Math.min(+cursor + 3, 7) }),
    ],
    [
      'next link',
      { type: 'next_link', next_path: '@odata.nextLink' },
      ({ o = 0 }) => ({ data: from(+o), '@odata.nextLink': o < 6 ? `?o=${+o + 3}` : null }),
    ],
  ])('%s', async (_, pagination, reply) => {
    expect(await read(await serve(({ query }) => reply(query)), { pagination })).toEqual(all);
  });

  test('a cursor may be in a header, and one that is elsewhere is not passed over', async () => {
    const api = await serve(({ query: { cursor = 0 } }, response) => {
      if (cursor < 6) response.setHeader('NextPageToken', +cursor + 3);
      return from(+cursor);
    });
    expect(await read(api, { pagination: { type: 'cursor', cursor_path: 'NextPageToken' } })).toEqual(all);
    await expect(read(api, { pagination: { type: 'cursor', cursor_path: 'c' } })).rejects.toThrow('"nextpagetoken"');
    const marked = await serve(() => ({ data: from(0), scroll_id: 'abc' }));
    await expect(read(marked, { pagination: { type: 'cursor', cursor_path: 'c' } })).rejects.toThrow('nothing at "c"');
  });

  test.each([1, 3])('offsets may start at 1, with pages of %i', async (size) => {
    const api = await serve(({ query }) => ({
      data: all.slice(Math.max(0, query.offset - 1)).slice(0, size),
      total: 7,
    }));
    expect(await read(api, { pagination: { type: 'offset' } })).toEqual(all);
    expect(await read(api, { pagination: { type: 'offset', start: 1 } })).toEqual(all);
  });

  test('two equal records across a page break are both read', async () => {
    const list = [1, 2, 2, 3].map((n) => ({ n }));
    const api = await serve(({ query }) => list.slice(+query.offset, +query.offset + 2));
    expect(await read(api, { pagination: { type: 'offset' } })).toEqual(list);
  });

  test('a token named offset is followed, and is a sign of more', async () => {
    const api = await serve(({ query: { offset = 'itr0' } }) => {
      const start = Number(offset.slice(3)) || 0;
      return { data: from(start), offset: start < 6 ? `itr${start + 3}` : undefined };
    });
    expect(await read(api, { pagination: { type: 'offset' } })).toEqual(all);
    expect(await read(api, { pagination: { type: 'cursor', cursor_path: 'offset' } })).toEqual(all);
    await expect(read(api)).rejects.toThrow('"offset" says');
  });

  test('a record that comes twice does not make up for one that never came', async () => {
    const pages = [from(0), [all[2], all[4], all[5]], [all[6]]];
    const api = await serve(({ query }) => ({ data: pages[query.page - 1] ?? [], total: 7 }));
    await expect(read(api, { pagination: { type: 'page' } })).rejects.toThrow('only 6 different records');
  });

  test('a Link header is followed by default', async () => {
    const api = await serve(({ query: { o = 0 } }, response) => {
      response.setHeader('link', `</t?a=1,2>; rel="first"${o < 6 ? `, </t?o=${+o + 3}>; title="x"; rel=next` : ''}`);
      return from(+o);
    });
    expect(await read(api)).toEqual(all);
  });

  test('parameters go in a POST body', async () => {
    const api = await serve(({ body }) => (JSON.parse(body).q === 'x' ? from(JSON.parse(body).offset) : []));
    expect(await read(api, { body: { q: 'x' }, pagination: { type: 'offset', in: 'body' } })).toEqual(all);
  });

  test.each([
    { data: from(0), has_more: true },
    { results: from(0), next: '/t?page=2' },
    { data: from(0), meta: { total: 7 } },
    { data: from(0), page: 1, total_pages: 3 },
    { data: from(0), pagination: { nextCursor: 'abc' } },
    { products: from(0), total: 7, skip: 0, limit: 3 },
  ])('a reply that has more pages is an error: %j', async (reply) => {
    const api = await serve(() => reply);
    await expect(read(api)).rejects.toMatchObject({ code: 'paging-incomplete' });
    expect((await read(api, { pagination: { type: 'none' } })).length).toBeGreaterThan(0);
  });

  test('a misspelt cursor path is an error, and an order with a total is one record', async () => {
    const api = await serve(() => ({ data: from(0), next_cursor: 'abc' }));
    await expect(read(api, { pagination: { type: 'cursor', cursor_path: 'nxt' } })).rejects.toThrow('"next_cursor"');
    expect(await read(await serve(() => ({ id: 1, total: 59, lines: [{}] })))).toHaveLength(1);
  });

  test.each([
    [{ type: 'page' }, () => from(0)],
    [{ type: 'next_link' }, ({ query }) => ({ data: [{ id: query.p }], next: query.p === 'a' ? '?p=b' : '?p=a' })],
  ])('a loop is caught: %j', async (pagination, reply) => {
    await expect(read(await serve(reply), { pagination })).rejects.toMatchObject({ code: 'paging-loop' });
  });

  test('a wrong records path names the keys', async () => {
    const error = await read(await serve(() => ({ results: [] })), { records_path: 'result' }).catch(describeError);
    expect(error).toContain('Its keys are: results');
  });

  test('a reply that is no list of records is not loaded as one', async () => {
    const failing = await serve(() => ({ ok: false, error: 'quota' }));
    await expect(read(failing)).rejects.toMatchObject({ code: 'api-error' });
    const wrapped = await serve(({ query }) => (query.page === '1' ? { items: all } : { kind: 'list' }));
    const pagination = { type: 'page' };
    await expect(read(wrapped, { pagination })).rejects.toMatchObject({ code: 'records-missing' });
    expect(await read(wrapped, { pagination, records_path: 'items?' })).toEqual(all);
  });

  test('hooks sign, page and reshape', async () => {
    const api = await serve(({ query: { n = 0 }, headers }) => (headers['x-sign'] === 's' ? from(n * 3) : []));
    const records = await read(api, {
      auth_hook: (request) => ({ ...request, headers: { 'x-sign': 's' } }),
      pagination_strategy: (request, payload, index) =>
        payload.length < 3 ? null : { ...request, query_params: { n: index + 1 } },
      resource_normaliser: ({ id }) => ({ double: id * 2 }),
    });
    expect(records).toEqual(all.map(({ id }) => ({ double: id * 2 })));
  });
});

describe('credentials', () => {
  test.each([
    [{ type: 'bearer', token: 'tok-1' }, ({ headers }) => headers.authorization === 'Bearer tok-1'],
    [
      { type: 'basic', username: 'u', password: 'pw-é' },
      ({ headers }) => headers.authorization === 'Basic dTpwdy3DqQ==',
    ],
    [{ type: 'api_key', key: 'key-1' }, ({ headers }) => headers['x-api-key'] === 'key-1'],
    [{ type: 'api_key', key: 'key-2', in: 'query', name: 'k' }, ({ query }) => query.k === 'key-2'],
  ])('%j reaches its own host only', async (auth, isSigned) => {
    const other = await serve(() => [{ id: 2 }]);
    const home = await serve(({ url }, response) =>
      url.pathname === '/t'
        ? response.writeHead(200, { link: `<${other.url}/next${url.search}>; rel="next"` }).end('[{"id":1}]')
        : response.writeHead(307, { location: `${other.url}/moved${url.search}` }).end(),
    );
    const source = { auth, headers: { 'x-private': 'hidden' } };
    expect(await read(home, {}, source)).toHaveLength(2);
    expect(await read(home, { endpoint: 'redirect' }, source)).toHaveLength(1);
    expect(home.requests.map(isSigned)).toEqual([true, true]);
    expect(other.requests.map(isSigned)).toEqual([false, false]);
    expect(other.requests.map(({ headers }) => headers['x-private'])).toEqual([undefined, undefined]);
  });

  test('an OAuth2 token is reused, and renewed once it is refused', async () => {
    let issued = 0;
    const api = await serve(({ url, body, headers, query }, response) => {
      if (url.pathname === '/token') {
        expect(body).toBe('grant_type=client_credentials&scope=read&client_id=me&client_secret=hush-hush');
        return { access_token: `access-${++issued}`, expires_in: 3600 };
      }
      const isValid = headers.authorization === `Bearer access-${query.page < 3 ? 1 : 2}`;
      return isValid ? from((query.page - 1) * 3) : response.writeHead(401).end();
    });
    const auth = {
      type: 'oauth2_client_credentials',
      token_url: `${api.url}/token`,
      client_id: 'me',
      client_secret: 'hush-hush',
      scope: 'read',
    };
    expect(await read(api, { pagination: { type: 'page' } }, { auth })).toEqual(all);
    expect(issued).toBe(2);
  });

  test('an error shows neither the query nor the reply', async () => {
    const api = await serve((_, response) => response.writeHead(403).end('private reply'));
    const error = await read(api, { query_params: { appid: 'private-key' } }).catch(describeError);
    expect(error).toBe(`${api.url}/t answered with status 403. Check the source's auth.`);
    expect(api.requests).toHaveLength(1);
  });
});

test('Retry-After, the rate limit and the timeout are kept', async () => {
  const api = await serve(({ query }, response) =>
    api.requests.length === 1 ? response.writeHead(429, { 'retry-after': '0.4' }).end() : from((query.page - 1) * 3),
  );
  await read(api, { pagination: { type: 'page' } }, { rate_limit_rps: 10 });
  const times = api.requests.map(({ at }) => at);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(395);
  expect(times[4] - times[0]).toBeGreaterThanOrEqual(690);
  const silent = await serve((_, response) => void response.write('['));
  await expect(read(silent, {}, { timeout_seconds: 0.1, max_attempts: 2 })).rejects.toThrow('no answer within 0.1 s');
});

test('against an API that throttles, fails, cuts replies short and repeats rows, the table equals the source', async () => {
  const rows = Array.from({ length: 400 }, (_, id) => ({ id, name: `n"${id},\n`, tags: ['a', 'b'].slice(0, id % 3) }));
  const random = seeded(7);
  const faults = new Set();
  let inARow = 0;
  const api = await serve(({ query }, response) => {
    const start = Number(query.cursor ?? 0);
    const text = JSON.stringify({
      data: rows.slice(Math.max(0, start - 5), start + 25),
      next: start < 375 ? start + 25 : null,
    });
    const fault = inARow++ < 2 ? Math.floor(random() * 8) : 8;
    if (fault < 5) faults.add(fault);
    if (fault === 0) return response.writeHead(429, { 'retry-after': '0' }).end();
    if (fault === 1) return response.writeHead(503).end();
    if (fault === 2) return text.slice(0, 99);
    if (fault === 3)
      return void response
        .writeHead(200, { 'content-length': text.length })
        .write(text.slice(0, 99), () => response.destroy());
    if (fault === 4) return response.destroy();
    inARow = 0;
    return text;
  });
  const { run, query } = project();
  const pagination = { type: 'cursor', cursor_path: 'next' };
  const report = await run({ kind: 'rest_api', base_url: api.url, resources: [{ name: 't', pagination, ...merge() }] });
  expect(faults.size).toBe(5);
  expect(report.resources[0]).toMatchObject({ rows: 400, received: 475 });
  expect(
    await query(`SELECT id::INT, name, (SELECT coalesce(list(value ORDER BY _dlt_list_idx), []) FROM bronze.t__tags
      WHERE _dlt_parent_id = t._dlt_id) FROM bronze.t ORDER BY id`),
  ).toEqual(rows.map(Object.values));
  expect(await query('SELECT count(*)::INT FROM bronze.t__tags')).toEqual([[rows.flatMap((row) => row.tags).length]]);
});

test('a notice in place of a list does not replace the table', async () => {
  const { load, query } = project();
  const replace = { load_hints: { write_disposition: 'replace' } };
  await load([{ id: 1 }], replace);
  for (const notice of [{ message: 'Slow down' }, { data: null }, {}]) {
    await expect(load(notice, replace)).rejects.toMatchObject({ code: 'records-missing' });
  }
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1']]);
  await load({ id: 2 }, replace, { forceReload: true });
  await load({ id: 3 }, replace);
  expect(await query('SELECT id FROM bronze.t')).toEqual([['3']]);
});
