import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { expandVariables } from '../../src/pipelines/pipeline-file.ts';
import { renderSql, usesPartitionKey } from '../../src/products/logic/template.ts';
import { filesInFolder } from '../../src/products/manifest/product-files.ts';
import { loadProduct } from '../../src/products/manifest/read-product.ts';
import { calendarOf, parsePeriod } from '../../src/products/partitions.ts';
import { fillPlaceholders } from '../../src/sql/rule-sql.ts';
import { TrothError } from '../../src/support/errors.ts';
import { parseYaml, unlocatedYaml } from '../../src/support/yaml/parse.ts';
import { folderWith } from '../support/cli.ts';
import { id, productFiles, upstream } from './kit.ts';

const runs = (numRuns: number) => ({ seed: 11, numRuns: numRuns * Number(process.env.PROPERTY_SCALE ?? 1) });
const soup = (words: string[], maxLength = 10) =>
  fc.array(fc.constantFrom(...words), { maxLength }).map((picked) => picked.join(''));
const awkward = ["'", '"', '\\', '--', '/*', '*/', '$&', '$1', '$$', '{', '}', ' ', '\n', 'a', 'é'];

const productOf = (name: string, spec) => loadProduct(filesInFolder(folderWith(productFiles(name, spec))));
const semantic_intents = [{ name: 'kind', column: 'code', tiers: { some: ['a'] } }];
const parent = productOf('parent', { schema: [id, { name: 'code', type: 'string' }], output: { semantic_intents } });
const child = productOf('child', {
  inputs: [upstream('parent', { partition_mapping: 'all', semantic_contract: { intents: ['kind'] } })],
});
const day = parsePeriod('2026-03-01', calendarOf(child));
const withSql = (sql: string) => ({ ...child, files: { ...child.files, read: () => sql } });
const render = (sql: string) => renderSql(withSql(sql), day, new Map([['parent', parent]]));

test('any logic is filled in or refused, and keeps its lines', () => {
  const words = [
    ...awkward,
    '{{',
    '}}',
    '{{ partition_key }}',
    'partition_end',
    'intent(',
    "'kind.some'",
    "'kind.constructor'",
    ')',
    ',',
  ];
  fc.assert(
    fc.property(soup(words, 14), (sql) => {
      try {
        const filled = render(sql);
        expect(filled.split('\n').length).toBe(sql.split('\n').length);
        expect(usesPartitionKey(withSql(sql))).toBe(filled.includes('2026-03'));
      } catch (error) {
        if (!(error instanceof TrothError)) throw error;
        expect(error.place.line).toBeLessThanOrEqual(sql.split('\n').length);
      }
    }),
    runs(3000),
  );
});

test('whatever text and comments stand around them, placeholders give the engine the right values', async () => {
  const text = soup(awkward, 4);
  const neighbour = fc
    .oneof(
      text.map((inner) => `'${inner.replaceAll("'", "''")}',`),
      text.map((inner) => `E'${inner.replace(/['\\]/g, '\\$&')}',`),
      text.map((inner) => `$tag$${inner}$tag$,`),
      text.map((inner) => `1 AS "x${inner.replaceAll('"', '""')}",`),
      text.map((inner) => `-- ${inner.replaceAll('\n', '')} {{ unknown }}\n`),
      text.map((inner) => `/* /* inner */ ${inner.replace(/[*/]/g, '')} {{ unknown }} */`),
    )
    .filter((sql) => !/\{\{(?! unknown)/.test(sql));
  const around = fc.array(neighbour, { maxLength: 3 }).map((picked) => picked.join(' '));
  const database = await DuckDb.open();
  await fc
    .assert(
      fc.asyncProperty(around, around, text, async (before, between, member) => {
        parent.manifests.output.semantic_intents[0].tiers.some = [member];
        const sql = `SELECT ${before} '{{ partition_key }}' AS day, ${between} {{ intent('kind.some') }} AS found, code
          FROM (VALUES ($1), ($1 || 'x')) AS parent(code) ORDER BY length(code)`;
        const rows = await database.rows(render(sql), [member]);
        expect(rows.map((row) => [row.day, row.found])).toEqual([
          [day.key, true],
          [day.key, false],
        ]);
      }),
      runs(200),
    )
    .finally(() => database.close());
});

test('logic of many megabytes is filled in', () => {
  const long = `SELECT '${'x'.repeat(12e6)}', ${"'{{ partition_key }}',\n".repeat(50_000)} 1`;
  expect(render(long).split(day.key)).toHaveLength(50_001);
});

test("a variable's value is taken as it is, in a contract and in a pipeline", () => {
  const value = soup([...awkward, '${A}', '${UNSET}', ':-'], 6).filter(Boolean);
  const plain = soup(awkward, 4).filter((text) => !text.includes('${'));
  fc.assert(
    fc.property(value, plain, plain, (A, before, after) => {
      const settings = new Settings({ A, EMPTY: '' });
      const fallback = after.replaceAll('}', '');
      const written = `${before}\${A}|\${constructor:-${fallback}}|\${EMPTY:-${fallback}}|${after}`;
      const expected = `${before}${A}|${fallback}|${fallback}|${after}`;
      const yaml = unlocatedYaml({ list: [{ written }] }, 'pipeline.yml');
      expect([settings.expand(written), expandVariables(yaml, settings)]).toEqual([expected, []]);
      expect(yaml.value).toEqual({ list: [{ written: expected }] });
    }),
    runs(500),
  );
});

test('a value that two keys share through an alias is expanded once', () => {
  const yaml = parseYaml('first: &shared {token: "${A}"}\nsecond: *shared', 'pipeline.yml');
  expect(expandVariables(yaml, new Settings({ A: 'x${B}' }))).toEqual([]);
  expect(yaml.value).toEqual({ first: { token: 'x${B}' }, second: { token: 'x${B}' } });
});

test("a name goes into a rule's SQL as it is, however the placeholder is quoted", () => {
  const name = soup([...awkward, '{model}', '`'], 5).map((text) => `"${text.replaceAll('"', '""')}"`);
  fc.assert(
    fc.property(name, name, fc.constantFrom('', '"', "'", '`'), (table, column, quote) => {
      const filled = fillPlaceholders(`SELECT ${quote}{field}${quote} FROM ${quote}\${model}${quote} ;\n`, {
        table,
        column,
      });
      expect(filled).toBe(`SELECT ${column} FROM ${table}`);
    }),
    runs(500),
  );
});
