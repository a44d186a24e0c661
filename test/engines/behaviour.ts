import { afterAll, beforeAll, describe, expect, it, type TestContext } from 'vitest';
import type { Run } from '../../src/checks/run.ts';
import { Settings } from '../../src/config/settings.ts';
import { parseContract } from '../../src/contract/read-contract.ts';
import { inferContract } from '../../src/infer/infer-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { documentCounts, documents, documentsSchema } from './documents.ts';
import { expected, expectedWithout, itemColumns, itemRows, itemsSchema, makers, now, oddName } from './items.ts';
import { expectReconciled } from './ledger.ts';
import { parcelCounts, parcelsSchema } from './parcels.ts';
import { patterns, texts } from './patterns.ts';
import { expectPastDrift, salesColumns, salesMisses, salesRows, salesSchema } from './sales.ts';
import {
  contractOn,
  createTable,
  type EngineSpelling,
  type Feature,
  keyedTables,
  literal,
  ownRule,
  quoted,
  runOn,
  sqlRule,
  type TestEngine,
} from './test-engine.ts';

const keyOf = ({ qualityId, field, type }: Run['checks'][number]) => qualityId ?? `${field} ${type}`;

/** What each wanted check measured or concluded, and why any other check did not pass. */
export function findings({ checks }: Run, wanted: Record<string, number | string>) {
  const entries = checks.flatMap((check) => {
    const { result, reason, diagnostics } = check;
    const want = wanted[keyOf(check)];
    if (want === undefined) return result === 'passed' || result === 'skipped' ? [] : [[keyOf(check), reason]];
    if (result === 'error' && want !== 'error') return [[keyOf(check), reason]];
    return [[keyOf(check), typeof want === 'number' ? diagnostics?.value : result]];
  });
  return Object.fromEntries(entries);
}

/** The one suite that every engine must pass. `more` adds tests that use the same tables. */
export function describeEngine(spelling: EngineSpelling, more?: (engine: () => TestEngine) => void) {
  describe(spelling.name, () => {
    let engine: TestEngine;
    const withOddName = !spelling.lacks['quotes in names'];
    const needs = (feature: Feature, { skip }: TestContext) =>
      skip(spelling.lacks[feature] !== undefined, spelling.lacks[feature]);
    const itemRules = (...quality: unknown[]) => [
      { name: 'items', properties: [{ name: 'id', required: true }], quality },
    ];

    beforeAll(async () => {
      engine = await spelling.open();
      await createTable(
        spelling,
        engine,
        'Items',
        { ...itemColumns, ...(withOddName && { [oddName]: 'text' }) },
        itemRows,
      );
      await createTable(spelling, engine, 'makers', makers.columns, makers.rows);
    });
    afterAll(() => engine?.close());

    it('gives the same counts on awkward names and values, with samples', async () => {
      const run = await runOn(engine, itemsSchema(withOddName), { now, samples: true });
      const wanted = { ...expected, ...(withOddName && { odd_listed: 4 }) };
      for (const feature of Object.keys(spelling.lacks)) Object.assign(wanted, expectedWithout[feature]);
      expect(findings(run, wanted)).toEqual(wanted);
      expect(run.datasets.map(({ rowCount }) => rowCount)).toEqual([8, 3]);

      const samples = (key: string) => run.checks.find((check) => keyOf(check) === key)?.failedSamples;
      expect(samples('label field_unique')).toEqual([{ label: 'abc', duplicate_count: 2 }]);
      expect(samples('order field_minimum')).toEqual([
        { id: 3, label: 'abc ', note: 'line\n', order: '-9223372036854775807' },
      ]);
      expect(samples('items field_required')).toMatchObject([{ id: 4, note: '😀é', items: null }]);
      expect(samples('items_true')).toMatchObject([{ items: false }, { items: false }]);
      expect(samples('day field_minimum')).toMatchObject([{ day: '1969-12-31' }]);
      expect(samples('größe field_multiple_of')).toMatchObject([{ größe: 0.35 }]);
      expect(samples('maker foreign_key')).toEqual([{ maker: 9, orphan_count: 2 }]);
    });

    it('takes where, groupBy and tolerances, and measures distributions', async () => {
      await createTable(spelling, engine, 'sales', salesColumns, salesRows);
      expect(salesMisses(await runOn(engine, salesSchema, { samples: true }))).toEqual([]);
      if (!engine.caller) await expectPastDrift(engine);
    });

    it('reconciles with a file, and hands back its failed rows', async ({ skip }) => {
      skip(engine.caller !== undefined, 'Another program starts the run');
      await expectReconciled(spelling, engine);
    });

    it('matches patterns as JavaScript does', async () => {
      await createTable(
        spelling,
        engine,
        'texts',
        { text: 'looseText' },
        texts.map((text) => ({ text })),
      );
      const stored = texts.filter((text) => text || !spelling.lacks['empty text']);
      const quality = patterns.map((pattern, index) => ({
        id: `p${index}`,
        metric: 'invalidValues',
        arguments: { pattern },
        mustBeLessThan: 99,
      }));
      const { checks } = await runOn(engine, [{ name: 'texts', properties: [{ name: 'text', quality }] }]);
      const counts = checks
        .filter(({ qualityId }) => qualityId)
        .map(({ diagnostics, reason }, index) => [patterns[index], reason ?? diagnostics?.value]);
      expect(Object.fromEntries(counts)).toEqual(
        Object.fromEntries(
          patterns.map((pattern) => [pattern, stored.filter((text) => !new RegExp(pattern, 'u').test(text)).length]),
        ),
      );
    });

    it('tells a value with a trailing blank from one without', async () => {
      const rows = ['a', 'a ', 'a ', 'a  ', 'a\u0001'].map((code) => ({ code }));
      await createTable(spelling, engine, 'blanks', { code: 'looseText' }, rows);
      const rule = (id: string, metric: string, args: object) => ({ id, metric, arguments: args, mustBe: 0 });
      const quality = [
        rule('listed', 'invalidValues', { validValues: ['a '] }),
        rule('missing', 'missingValues', { missingValues: ['a '] }),
        rule('doubled', 'invalidValues', { pattern: '^a( )\\1$' }),
      ];
      const schema = [{ name: 'blanks', properties: [{ name: 'code', unique: true, quality }] }];
      const run = await runOn(engine, schema, { samples: true });
      const wanted = { listed: 3, missing: 2, doubled: 4, 'code field_unique': 1 };
      expect(findings(run, wanted)).toEqual(wanted);
      const repeats = run.checks.find(({ type }) => type === 'field_unique');
      expect(repeats?.failedSamples).toMatchObject([{ code: 'a ', duplicate_count: 2 }]);
    });

    it('checks inside nested values', async (context) => {
      needs('nested values', context);
      for (const sql of spelling.parcels ?? []) await engine.run(sql);
      expect(findings(await runOn(engine, parcelsSchema), parcelCounts)).toEqual(parcelCounts);
    });

    it.runIf(spelling.json)('checks inside JSON, and guesses nothing there', async () => {
      const { type, parse } = spelling.json ?? {};
      await engine.run(`CREATE TABLE documents (body ${type}) ${spelling.storage ?? ''}`);
      for (const text of documents)
        await engine.run(`INSERT INTO documents SELECT ${parse}(${literal(spelling, 'text', text)})`);
      const run = await runOn(engine, documentsSchema, { samples: true });
      expect(findings(run, documentCounts)).toEqual(documentCounts);
      expect(run.checks.find((check) => keyOf(check) === 'body.n field_maximum')?.failedSamples).toMatchObject([
        { body: expect.stringContaining('9007199254740993') },
      ]);
    });

    it.runIf(spelling.opaqueJson)('checks the kind of JSON that it cannot look inside', async () => {
      const { type, parse } = spelling.opaqueJson ?? {};
      await engine.run(`CREATE TABLE mixed (a ${type}, b ${type})`);
      const values = ['{"n": 1}', ' {}', '[1]', '"{}"', '7', 'null'].map((text) => `${parse}('${text}')`);
      await engine.run(`INSERT INTO mixed VALUES ${[...values, 'NULL'].map((value) => `(${value}, ${value})`)}`);
      const properties = [
        { name: 'a', logicalType: 'object', required: true, properties: [{ name: 'n', logicalType: 'integer' }] },
        { name: 'b', logicalType: 'array', logicalTypeOptions: { minItems: 1 } },
      ];
      const run = await runOn(engine, [{ name: 'mixed', properties }], { samples: true });
      const counts = { 'a field_type': 3, 'a field_required': 2, 'b field_type': 4 };
      const wanted = { ...counts, 'a.n field_nested_type': 'error', 'b field_min_items': 'error' };
      expect(findings(run, wanted)).toEqual(wanted);
      expect(run.checks.find(({ type }) => type === 'field_type')?.failedSamples).toContainEqual({ a: '[1]' });
    });

    it('fails a wrong type, and passes an empty table', async () => {
      await createTable(spelling, engine, 'empty', { id: 'integer' }, []);
      const run = await runOn(engine, [
        {
          name: 'items',
          properties: [
            { name: 'note', logicalType: 'integer' },
            { name: 'größe', logicalType: 'integer' },
            { name: 'maker', logicalType: 'string' },
          ],
        },
        {
          name: 'empty',
          properties: [{ name: 'id', required: true, unique: true, logicalTypeOptions: { minimum: 1 } }],
        },
      ]);
      const wanted = {
        'note field_type': 'failed',
        'größe field_type': 'failed',
        'maker field_type': 'failed',
        'id field_required': 0,
        'id field_unique': 0,
      };
      expect(findings(run, wanted)).toEqual(wanted);
    });

    it('checks a table of 1,000 columns', async (context) => {
      needs('wide tables', context);
      const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
      const rows = [1, 0, null].map((last) => ({ ...Object.fromEntries(names.map((name) => [name, 1])), c999: last }));
      await createTable(spelling, engine, 'wide', Object.fromEntries(names.map((name) => [name, 'integer'])), rows);
      const properties = names.map((name) => ({ name, required: true, logicalTypeOptions: { minimum: 1 } }));
      const wanted = { 'c0 field_required': 0, 'c999 field_required': 1, 'c999 field_minimum': 1 };
      expect(findings(await runOn(engine, [{ name: 'wide', properties }]), wanted)).toEqual(wanted);
    });

    it('filters rows, and counts a predicate', async () => {
      const id = quoted(spelling, 'id');
      const run = await runOn(engine, itemRules(ownRule('low', { predicate: `${id} < 7` })), { filter: `${id} > 4` });
      expect(findings(run, { low: 2 })).toEqual({ low: 2 });
      expect(run.datasets[0]?.rowCount).toBe(4);
    });

    it('lets no broken or forbidden rule take the others with it', async () => {
      const rules = [
        sqlRule('broken', 'SELECT count(*) FROM {object} WHERE no_such_column = 1'),
        sqlRule('writes', 'DELETE FROM {object}'),
        sqlRule('smuggles', 'SELECT 0; DELETE FROM {object}'),
        sqlRule('strays', `SELECT count(*) FROM ${quoted(spelling, 'makers')}`, 3),
        sqlRule('good', 'SELECT count(*) FROM {object}', 8),
      ];
      const wanted = {
        broken: 'error',
        writes: 'error',
        smuggles: 'error',
        strays: 'error',
        good: 8,
        'id field_required': 0,
      };
      const run = await runOn(engine, itemRules(...rules));
      expect(findings(run, wanted)).toEqual(wanted);
      expect(run.checks.find(({ qualityId }) => qualityId === 'broken')?.reason).toMatch(/no_such_column/i);
    });

    it('stops an endless rule, and goes on', async (context) => {
      needs('cancelling', context);
      const copies = Array.from({ length: 13 }, (_, index) => `t${index}`);
      const id = quoted(spelling, 'id');
      const endless = `SELECT sum(${copies.map((copy) => `${copy}.${id}`).join(' + ')}) FROM ${copies.map((copy) => `{object} ${copy}`).join(' CROSS JOIN ')}`;
      const run = await runOn(
        engine,
        itemRules(sqlRule('endless', spelling.endless ?? endless), {
          id: 'after',
          metric: 'duplicateValues',
          arguments: { properties: ['id'] },
          mustBe: 1,
        }),
        { ruleTimeoutSeconds: 1 },
      );
      expect(findings(run, { after: 1 })).toEqual({ endless: expect.stringContaining('after 1 s'), after: 1 });
    });

    async function infer(tables: string[]) {
      const { text } = await (engine.caller?.infer(tables) ??
        inferContract({ contract: contractOn(engine, []) }, { tables, settings: new Settings(engine.env) }));
      return parseContract(text, { location: 'inferred.yaml' });
    }

    it('infers a contract that its table passes', async () => {
      const columns = {
        id: 'integer',
        Label: 'looseText',
        'unit price': 'decimal',
        größe: 'double',
        items: 'boolean',
        day: 'date',
        seen: 'instant',
      } as const;
      await createTable(spelling, engine, 'profiled', columns, itemRows);
      const contract = await infer(['profiled']);
      expect(contract.tables[0]?.rules.filter(({ kind }) => kind === 'rowCount')).toMatchObject([
        { severity: 'error', threshold: { operator: '>', value: 0 } },
        // A database's table is tested whole again, and a file may be one small batch.
        {
          severity: 'warning',
          threshold: expect.toBeOneOf([
            { operator: 'between', value: 5, upper: 708 },
            { operator: 'between', value: 1, upper: 448 },
          ]),
        },
      ]);
      expect(contract.tables[0]?.columns.map(({ logicalType }) => logicalType)).toEqual([
        'integer',
        'string',
        'number',
        'number',
        'boolean',
        'date',
        'timestamp',
      ]);
      const run = await (engine.caller?.test(contract.origin.document, {}) ??
        runContract(contract, { settings: new Settings(engine.env) }));
      expect(findings(run, {})).toEqual({});
    });

    it('infers keys and comments from the catalog', async (context) => {
      needs('declared keys', context);
      const statements = spelling.keyed ?? keyedTables;
      const declares = (word: string) => String(statements).includes(word);
      for (const sql of statements) await engine.run(sql);
      const [keyed] = (await infer(['keyed', 'owners'])).tables;
      const stored = (name: string) => (spelling.foldsToUpperCase ? name.toUpperCase() : name);
      expect(keyed?.primaryKey).toEqual(['b', 'a'].map(stored));
      const { name, required, unique = false, description } = keyed?.columns[2] ?? {};
      expect([name, required, unique]).toEqual([stored('code'), true, declares('UNIQUE')]);
      expect(description).toBe(declares('COMMENT') ? 'On the label' : undefined);
      expect(keyed?.rules.filter(({ kind }) => kind === 'foreignKey')).toMatchObject(
        declares('REFERENCES')
          ? [{ target: { table: expect.stringMatching(/^owners$/i), columns: [[stored('id')]] } }]
          : [],
      );
    });

    it('names a missing table', async () => {
      const run = await runOn(engine, [{ name: 'makres', properties: [{ name: 'id' }] }]);
      expect(run.result).toBe('error');
      expect(run.checks[0]?.reason).toMatch(spelling.missingTable ?? /no table makres.*Did you mean "makers"/i);
    });

    it('explains its SQL without running it', async (context) => {
      needs('explaining', context);
      const statements: string[] = [];
      const run = await runOn(engine, itemRules(sqlRule('broken', 'SELECT no_such_column FROM {object}')), {
        explain: (sql) => statements.push(sql),
      });
      expect(statements).toEqual(
        expect.arrayContaining([expect.stringMatching(/IS NULL/), expect.stringContaining('no_such_column')]),
      );
      expect(run.checks.filter(({ result }) => result === 'error')).toEqual([]);
    });

    more?.(() => engine);
  });
}
