import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseExactJson, stringifyExactJson, withPlainNumbers } from '../../src/ingest/extract/exact-json.ts';
import { snakeCase } from '../../src/ingest/naming.ts';
import { merge, project } from './support.ts';

test.each([
  ['productId', 'product_id'],
  ['HTTPCode', 'http_code'],
  ['First Name', 'first_name'],
  ['2fa', '_2fa'],
  ['a__b', 'a__b'],
  ['__typename', 'typename'],
  ['@id', 'aid'],
  ['price ($)', 'pricex'],
  [' ', '_empty'],
])('%j is named %s', (name, expected) => expect(snakeCase(name)).toBe(expected));

test('exact JSON agrees with JSON.parse, and keeps every digit', () => {
  const agrees = (value) => {
    const text = JSON.stringify(value);
    expect(stringifyExactJson(parseExactJson(text))).toBe(text);
  };
  fc.assert(fc.property(fc.jsonValue(), agrees), { seed: 1, numRuns: 500 });
  expect(withPlainNumbers(parseExactJson('["\\\\", "1.0", 1.0, 9007199254740993]'))).toEqual([
    '\\',
    '1.0',
    1,
    9007199254740993n,
  ]);
  expect(() => parseExactJson('[01.0]')).toThrow('not valid JSON');
});

describe('merge', () => {
  test('the last arrival wins, and children follow at every depth, also after an append', async () => {
    const { load, query } = project();
    await load([
      { id: 1, l: [{ m: [1, 2] }], gone: [1] },
      { id: 2, l: [{ m: [3] }] },
    ]);
    const report = await load(
      [
        { id: 1, v: 'a', l: [{ m: [8] }] },
        { id: 1, v: 'b', l: [{ m: [9] }] },
      ],
      merge(),
    );
    expect(report).toMatchObject({ rows: 1, childRows: { t__l: 1, t__l__m: 1 } });
    expect(await query('SELECT id, v FROM bronze.t ORDER BY id')).toEqual([
      ['1', 'b'],
      ['2', null],
    ]);
    expect(await query('SELECT value FROM bronze.t__l__m ORDER BY 1')).toEqual([['3'], ['9']]);
    expect(await query('FROM bronze.t__gone')).toEqual([]);
  });

  test('a key may be nested, of several fields, or named as in the warehouse', async () => {
    const { load, query } = project();
    await load(
      [
        { a: { userId: 1 }, n: 1, v: 1 },
        { a: { userId: 1 }, n: 2, v: 1 },
      ],
      merge(['a.userId', 'n']),
    );
    await load([{ a: { userId: '1' }, n: 2, v: 2 }], merge(['a__user_id', 'n']));
    expect(await query('SELECT n, v FROM bronze.t ORDER BY n')).toEqual([
      ['1', '1'],
      ['2', '2'],
    ]);
  });

  test('no key, a null key and a key of another type are refused, and change nothing', async () => {
    const { load, query } = project();
    await load([{ id: 1 }], merge());
    await expect(load([], { load_hints: { write_disposition: 'merge' } })).rejects.toThrow('merge needs a primary_key');
    await expect(load([{ id: 2 }, { id: null }], merge())).rejects.toMatchObject({ code: 'key-null' });
    await expect(load([{ id: null }], merge())).rejects.toMatchObject({ code: 'key-null' });
    await expect(load([{ id: 'x' }], merge())).rejects.toMatchObject({ code: 'key-invalid' });
    expect(await query('SELECT id FROM bronze.t')).toEqual([['1']]);
  });
});

test('append keeps every arrival, and an empty source under replace empties every table', async () => {
  const { load, query } = project();
  const counts = 'SELECT (SELECT count(*)::INT FROM bronze.t), (SELECT count(*)::INT FROM bronze.t__l)';
  await load([{ l: [1] }, { l: [1] }]);
  await load([{ l: [1] }], { load_hints: { write_disposition: 'append' } });
  expect(await query(counts)).toEqual([[3, 3]]);
  await load([], { load_hints: { write_disposition: 'replace' } });
  expect(await query(counts)).toEqual([[0, 0]]);
});

test('fields that normalise to one name keep their own columns from load to load', async () => {
  const { load, query } = project();
  await load([
    { n: 1, userId: 'a', user_id: 'b', a: { b: 'c' }, a__b: 'd', _dlt_id: 'e', 名前: 'f', lL: [1], l_l: [2] },
  ]);
  await load([{ n: 2, user_id: 'B', 住所: 'G', l_l: [3] }]);
  expect(await query('SELECT user_id, user_id_2, a__b, a__b_2, _dlt_id_2, x, x_2 FROM bronze.t ORDER BY n')).toEqual([
    ['a', 'b', 'c', 'd', 'e', 'f', null],
    [null, 'B', null, null, null, null, 'G'],
  ]);
  expect(await query('SELECT value FROM bronze.t__l_l_2 ORDER BY 1')).toEqual([['2'], ['3']]);
});

test('big integers and decimals stay exact, through a hook too', async () => {
  const { load, query, types } = project();
  const huge = '1'.repeat(50);
  const reply = `[{"a":9007199254740993,"b":123456789012345678901234567890,"c":12345678901234567.89,"d":10.0,"e":${huge},"f":0.1}]`;
  await load(reply, { resource_normaliser: (record) => ({ ...record }) });
  expect(await types()).toEqual({
    a: 'BIGINT',
    b: 'DECIMAL(38,0)',
    c: 'DECIMAL(38,18)',
    d: 'DOUBLE',
    e: 'VARCHAR',
    f: 'DOUBLE',
  });
  await load('[{"a":9223372036854775808,"b":1,"c":0.1,"d":9007199254740993,"f":0.12345678901234567891}]');
  expect(await query('SELECT a, a__v_decimal, b, c, d, d__v_bigint, e, f__v_decimal FROM bronze.t')).toEqual([
    [
      '9007199254740993',
      null,
      '123456789012345678901234567890',
      '12345678901234567.890000000000000000',
      10,
      null,
      huge,
      null,
    ],
    [
      null,
      '9223372036854775808',
      '1',
      '0.100000000000000000',
      null,
      '9007199254740993',
      null,
      expect.stringMatching(/^0?\.12345678901234567891$/),
    ],
  ]);
});

test('any text comes back as it went in, whenever its column first appears', async () => {
  const { load, query } = project();
  const texts = [
    '',
    ' ',
    '"',
    '\r\n',
    '\r',
    ',',
    '\\N',
    '\0',
    'x'.repeat(3_000_000),
    ...fc.sample(fc.string({ unit: 'binary' }), { seed: 2, numRuns: 200 }),
  ];
  await load([...texts.map((text, n) => ({ n, text })), { n: 999, late: '' }]);
  expect(await query('SELECT text, late FROM bronze.t ORDER BY n')).toEqual([
    ...texts.map((text) => [text, null]),
    [null, ''],
  ]);
});

describe('schema evolution', () => {
  const drifted = [
    { id: 2, n: 'two', extra: 1, l: [1, 2] },
    { id: 3, n: '3', extra: 1, empty: null },
  ];
  const mode = (schema_evolution_mode) => ({ load_hints: { schema_evolution_mode } });

  test('auto adds columns, tables and variants', async () => {
    const { load, query } = project();
    await load([{ id: 1, n: 1 }]);
    expect((await load(drifted)).warnings).toContain('t.n cannot hold 1 of its values, which are in n__v_text');
    expect(await query('SELECT n, n__v_text, extra FROM bronze.t ORDER BY id')).toEqual([
      ['1', null, null],
      [null, 'two', '1'],
      ['3', null, '1'],
    ]);
  });

  test('strict names the drift, and discard counts it', async () => {
    const { load, types } = project();
    await load([], mode('strict'));
    await load([{ id: 1, n: 1 }], mode('strict'));
    await expect(load(drifted, mode('strict'))).rejects.toThrow(
      'the new column t.extra, another type in t.n, the new table t__l',
    );
    expect(await load(drifted, mode('discard'))).toMatchObject({
      rows: 2,
      discarded: { 't.n': 1, 't.extra': 2, t__l: 2 },
    });
    expect(await types()).toEqual({ id: 'BIGINT', n: 'BIGINT' });
  });
});

describe('cursors', () => {
  const at = (id, time) => ({ id, at: `2026-01-01T${time}` });

  test('an append takes late and tied rows once', async () => {
    const { load, query } = project();
    const resource = { incremental: { cursor_field: 'at', look_back: '1h' } };
    const first = [at(1, '08:00:00Z'), at(2, '09:30:00Z'), at(3, '12:00:00+02:00')];
    await load(first, resource);
    const second = [...first, at(4, '09:45:00Z'), at(5, '10:00:00Z'), at(2, '09:30:00Z')];
    expect((await load(second, resource)).rows).toBe(3);
    expect((await load(second, { incremental: { cursor_field: 'at', look_back: '9h' } })).rows).toBe(0);
    expect((await load(second.slice(1), resource, { forceReload: true })).rows).toBe(5);
    expect((await query('SELECT id::INT FROM bronze.t ORDER BY id')).flat()).toEqual([1, 2, 2, 3, 4, 5]);
  });

  test('the API is sent the highest value less the look-back, and only after a commit', async () => {
    const { run } = project();
    const sent = [];
    const go = (records) => {
      const fetch = async (url) => sent.push(new URL(url).searchParams.get('since')) && Response.json(records);
      const incremental = { cursor_field: 'v', param: 'since', initial_value: 5, look_back: 2 };
      return run(
        { kind: 'rest_api', base_url: 'http://127.0.0.1', resources: [{ name: 't', incremental, ...merge() }] },
        {},
        { fetch },
      );
    };
    await go([
      { id: 1, v: '9' },
      { id: 2, v: '10' },
    ]);
    await expect(go([{ id: 3, v: '50' }, { v: '60' }])).rejects.toMatchObject({ code: 'key-null' });
    await expect(go([{ id: 3, v: '50' }, { id: 4 }])).rejects.toMatchObject({ code: 'cursor-null' });
    await go([]);
    await go([]);
    expect(sent).toEqual(['5', '8', '8', '8', '8']);
  });

  test('dates that do not sort are refused', async () => {
    const loading = project().load([{ d: '12/31/2025' }, { d: '01/01/2026' }], { incremental: { cursor_field: 'd' } });
    await expect(loading).rejects.toMatchObject({ code: 'cursor-invalid' });
  });
});

test('a resource that fails takes the earlier ones with it', async () => {
  const { run, load, query } = project();
  await load([{ id: 1 }]);
  const fetch = async (url) => (url.endsWith('/b') ? new Response('', { status: 404 }) : Response.json([{ id: 2 }]));
  const source = {
    kind: 'rest_api',
    base_url: 'http://127.0.0.1',
    resources: [{ name: 't' }, { name: 'b', endpoint: 'b' }],
  };
  await expect(run(source, {}, { fetch })).rejects.toThrow('b: http://127.0.0.1/b answered with status 404');
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1']]);
});

test('two runs in one process take turns', async () => {
  const { load, query } = project();
  const resource = { incremental: { cursor_field: 'id' } };
  const reports = await Promise.all([1, 2, 3].map(() => load([{ id: 1 }, { id: 2 }], resource)));
  expect(reports.map(({ rows }) => rows).sort()).toEqual([0, 0, 2]);
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1'], ['2']]);
});

test('records past the limits are refused', async () => {
  const { load } = project();
  await expect(load(`[${'{"a":'.repeat(200)}1${'}'.repeat(200)}]`)).rejects.toMatchObject({ code: 'records-too-deep' });
  const wide = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`k${index}`, 1]));
  await expect(load([wide])).rejects.toMatchObject({ code: 'records-too-wide' });
});
