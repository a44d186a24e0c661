import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDatePattern } from '../../src/contract/date-pattern.ts';
import { parseExpression } from '../../src/contract/expression/parse.ts';
import { parsePhysicalType } from '../../src/contract/physical-type.ts';
import { exportContract } from '../../src/convert/export/export-contract.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { readCsvLayout } from '../../src/formats/csv/layout.ts';
import { openDeltaFiles } from '../../src/formats/delta/delta-files.ts';
import { readHead } from '../../src/storage/text-bytes.ts';
import { TrothError } from '../../src/support/errors.ts';
import { foldName } from '../../src/support/names.ts';
import { requestFor } from '../storage/request.ts';
import { folderWith } from '../support/cli.ts';
import { parse } from './kit.ts';

const runs = (numRuns: number) => ({ seed: 11, numRuns: numRuns * Number(process.env.PROPERTY_SCALE ?? 1) });
const soup = (words: string, glue = ' ') =>
  fc.array(fc.constantFrom(...words.split(' ')), { maxLength: 14 }).map((picked) => picked.join(glue));

/** The result, or nothing for a coded refusal. Any other error would reach the user as a crash. */
async function orRefusal<Result>(read: () => Result | Promise<Result>): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof TrothError) return undefined;
    throw error;
  }
}

const pathsOf = (value, path: string[] = []): string[][] =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsOf(value[key], [...path, key])])
    : [];
const oddValues = [undefined, null, '', 'x', '%', '__proto__', 'constructor', '#', -1.5, 0, true, [], [null], [[]], {}];

/** The document with one value replaced. */
const damaged = (original: object) =>
  fc.tuple(fc.constantFrom(...pathsOf(original)), fc.constantFrom(...oddValues)).map(([path, value]) => {
    const copy = structuredClone(original);
    path.slice(0, -1).reduce((holder, key) => holder[key], copy)[path.at(-1) ?? ''] = value;
    return copy;
  });

test('any expression parses or is refused, and brackets around it change nothing', async () => {
  const words = `a b 1 1.5 1e3 'x' " \` ( ) [ ] , . - + * ** // < == and or not in & | ~ None .str .len() .isnull() abs constructor`;
  await fc.assert(
    fc.asyncProperty(soup(words), async (text) => {
      const tree = await orRefusal(() => parseExpression(text));
      if (tree) expect(parseExpression(`(${text})`)).toEqual(tree);
    }),
    runs(1500),
  );
});

test.each(['(', '-', 'not ', 'a + ', 'abs(', 'a ** '])(
  'an expression that repeats %j without end is refused',
  (piece) => {
    expect(() => parseExpression(`${piece.repeat(50_000)}a`)).toThrow(TrothError);
  },
);

test('any date pattern gives a valid regular expression or is refused', async () => {
  await fc.assert(
    fc.asyncProperty(
      soup("yyyy MM mm dd HH hh ss SSS a X z [ ] ' '' 'T' - : . \\ ( % %Y %Q é 😀", ''),
      async (text) => {
        const pattern = await orRefusal(() => parseDatePattern(text));
        if (pattern) expect(() => new RegExp(pattern.shape, 'u')).not.toThrow();
      },
    ),
    runs(1500),
  );
});

test('any physical type is read, whatever its letter case', () => {
  const words = 'int decimal varchar struct map array unsigned constructor ( ) < > [] , : " 10 2 -1 a';
  fc.assert(
    fc.property(soup(words), (text) => {
      const { family, precision, scale, length } = parsePhysicalType(text);
      expect(parsePhysicalType(text.toUpperCase()).family).toBe(family);
      for (const size of [precision, length]) expect(size ?? 1).toBeGreaterThan(0);
      expect(scale).not.toBeNaN();
    }),
    runs(1500),
  );
  expect(parsePhysicalType(`int${'[]'.repeat(20_000)}`).family).toBe('array');
});

test('the header of a CSV file is found under any titles, with any separator and line end', async () => {
  const path = join(folderWith(), 't.csv');
  const names = ['id', 'Größe', 'unit price', '名前'];
  const cell = fc.constantFrom('1', '', 'a b', '"x,y"', '"x;y"', '"x\ny"', '"say ""hi"""', '2.5');
  const file = fc.record({
    header: fc.shuffledSubarray(names, { minLength: 2 }),
    titles: fc.array(fc.constantFrom('', 'Report', 'Sales, by region; in 2026', 'id', '"Q1 ""final"""'), {
      maxLength: 3,
    }),
    rows: fc.array(fc.array(cell, { minLength: 3, maxLength: 3 }), { minLength: 1, maxLength: 4 }),
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
    mark: fc.constantFrom('', '\uFEFF'),
  });
  await fc.assert(
    fc.asyncProperty(file, async ({ header, titles, rows, delimiter, lineEnd, mark }) => {
      const table = [header, ...rows.map((row) => ['7', ...row].slice(0, header.length))];
      writeFileSync(path, mark + [...titles, ...table.map((row) => row.join(delimiter)), ''].join(lineEnd));
      const stored = { name: 't.csv', path, size: 2 ** 20, partition: {} };
      const hints = { expectedNames: new Set(names.map(foldName)) };
      const layout = await readCsvLayout(stored, await readHead(stored, 2 ** 20), hints);
      expect(layout).toMatchObject({ header, delimiter, headerLine: titles.length + 1 });
      expect(layout.sample).toHaveLength(rows.length);
    }),
    runs(200),
  );
});

async function expectValidImport(format: string, text: string) {
  const imported = await orRefusal(() => importContract(format, text, { file: 'source' }));
  if (imported) expect(parse(exportContract(imported.contract, 'odcs').text).tables.length).toBeGreaterThan(0);
}

test('any SQL imports as a valid contract or is refused', async () => {
  const words = `a b "" int numeric(5,2) varchar(0) text[] , , ( ) ; ' -- not null primary key unique references t check default constraint foreign > 0 in between and`;
  const statements = fc.tuple(
    soup(words),
    fc.constantFrom('', '); ALTER TABLE t ADD', '); COMMENT ON COLUMN'),
    soup(words),
  );
  await fc.assert(
    fc.asyncProperty(statements, (parts) => expectValidImport('sql', `CREATE TABLE t (a int ${parts.join(' ')});`)),
    runs(300),
  );
});

test('a dropped column goes, unless a rule needs it', () => {
  const sql =
    'CREATE TABLE t (a int, b int, ab int, query int, CHECK (ab > b)); ALTER TABLE t DROP a, DROP b, DROP query;';
  const { contract } = importContract('sql', sql, { file: 'source' });
  expect(contract.tables[0]?.columns.map(({ name }) => name)).toEqual(['b', 'ab']);
});

const sources = {
  jsonschema: {
    title: 't',
    type: 'object',
    required: ['a'],
    properties: {
      a: { type: ['integer', 'null'], minimum: 0, multipleOf: 2, enum: [2], description: 'd' },
      b: { $ref: '#/$defs/b' },
      c: { type: 'array', minItems: 1, items: { anyOf: [{ type: 'string', format: 'date' }, { type: 'null' }] } },
    },
    $defs: { b: { allOf: [{ type: 'string', pattern: 'x', maxLength: 3 }] } },
  },
  avro: {
    type: 'record',
    name: 't',
    doc: 'd',
    fields: [
      { name: 'a', type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 5, scale: 2 }] },
      { name: 'b', type: { type: 'enum', name: 'e', symbols: ['X'] } },
      { name: 'c', type: { type: 'array', items: { type: 'map', values: 'e' } } },
    ],
  },
  dbt: {
    metadata: { adapter_type: 'postgres' },
    nodes: {
      'model.p.t': {
        resource_type: 'model',
        name: 't',
        tags: ['x'],
        columns: { a: { name: 'a', data_type: 'int', constraints: [{ type: 'not_null' }] } },
        constraints: [{ type: 'primary_key', columns: ['a'] }],
      },
      'test.p.u': {
        resource_type: 'test',
        name: 'u',
        attached_node: 'model.p.t',
        column_name: 'a',
        config: { severity: 'warn' },
        depends_on: { nodes: ['model.p.t'] },
        test_metadata: { name: 'accepted_values', kwargs: { column_name: 'a', values: [1] } },
      },
    },
  },
};

test.each(Object.entries(sources))(
  'a damaged %s source imports as a valid contract or is refused',
  async (format, source) => {
    expect(importContract(format, JSON.stringify(source), { file: 'source' }).contract.tables).toHaveLength(1);
    await fc.assert(
      fc.asyncProperty(damaged(source), (copy) => expectValidImport(format, JSON.stringify(copy))),
      runs(200),
    );
  },
);

test('a damaged Delta log is read whole or is refused', async () => {
  const folder = folderWith({ 'a.parquet': 'PAR1' });
  mkdirSync(join(folder, '_delta_log'));
  const fields = [
    { name: 'id', type: { type: 'array', elementType: 'long' }, nullable: true, metadata: {} },
    { name: 'day', type: 'date', nullable: true, metadata: {} },
  ];
  const log = {
    schema: { type: 'struct', fields },
    commitInfo: { timestamp: 1 },
    protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: [] },
    metaData: { id: 'x', partitionColumns: ['day'], configuration: {} },
    add: { path: 'a.parquet', size: 4, modificationTime: 0, partitionValues: { day: '2026-01-01' } },
  };
  const open = ({ schema, commitInfo, protocol, metaData, add }) => {
    const withSchema = metaData && { ...metaData, schemaString: JSON.stringify(schema) };
    const lines = [{ commitInfo }, { protocol }, { metaData: withSchema }, { add }].map((line) => JSON.stringify(line));
    writeFileSync(join(folder, '_delta_log', `${'0'.repeat(20)}.json`), lines.join('\n'));
    return openDeltaFiles(requestFor(folder));
  };
  const dataFiles = ({ files }) => files.filter((file) => !file.isSchemaOnly);
  expect(dataFiles(await open(log))).toHaveLength(1);
  await fc.assert(
    fc.asyncProperty(damaged(log), async (copy) => {
      const opened = await orRefusal(() => open(copy));
      if (opened && copy.add) expect(dataFiles(opened)).toHaveLength(1);
    }),
    runs(100),
  );
});
