import { describe, expect, test } from 'vitest';
import { allColumns } from '../../src/contract/columns.ts';
import { formatPath } from '../../src/contract/model.ts';
import { readContractDocument } from '../../src/contract/read-contract.ts';
import { constraintsOf, describeRule } from '../../src/convert/export/describe.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { dialectNames } from '../../src/convert/export/sql/dialects.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { describeError } from '../../src/support/errors.ts';
import { awkward, awkwardName, exported } from './sample.ts';

/** The imported contract as it reads back from ODCS, a line per column and rule. */
function imported(format: string, source: unknown, options = {}) {
  const text = typeof source === 'string' ? source : JSON.stringify(source);
  const { contract: draft, notes } = importContract(format, text, { file: 'source', ...options });
  const { contract, problems } = readContractDocument(odcsDocument(draft), { location: 'imported' });
  expect(problems).toEqual([]);
  const lines = contract.tables.flatMap((table) => [
    `${table.name} (${table.primaryKey})`,
    ...allColumns(table.columns).map(({ column, path }) =>
      [`  ${formatPath(path)}`, ...constraintsOf(column).map(([, words]) => words), column.description]
        .filter(Boolean)
        .join('; '),
    ),
    ...table.rules.map((rule) => `  * ${describeRule(rule)}`),
  ]);
  return { contract, lines, notes: notes.map(({ path, message }) => `${path}: ${message}`) };
}

function refusal(format: string, source: unknown) {
  try {
    return imported(format, source);
  } catch (error) {
    return describeError(error);
  }
}

describe('SQL', () => {
  test('inheritance, LIKE and partitions', () => {
    const { lines, notes } = imported(
      'sql',
      `CREATE TABLE pay (id integer PRIMARY KEY, low integer CHECK (low > 0), high integer, CHECK (low < high));
       CREATE TABLE pay_jan (high integer NOT NULL, day date, CHECK (low < high)) INHERITS (pay);
       CREATE TABLE bare (LIKE pay, extra text);
       CREATE TABLE whole (LIKE pay INCLUDING ALL EXCLUDING CONSTRAINTS);
       CREATE TABLE slice PARTITION OF pay FOR VALUES IN (1);
       CREATE TABLE orphan (a date) INHERITS (elsewhere);
       ALTER TABLE pay ADD COLUMN note text, ADD UNIQUE (high);
       ALTER TABLE ONLY pay ALTER low SET NOT NULL;`,
    );
    expect({ lines, notes }).toMatchInlineSnapshot(`
      {
        "lines": [
          "pay (id)",
          "  id; type integer; required",
          "  low; type integer; required; > 0",
          "  high; type integer; unique",
          "  note; type string",
          "  * (SELECT count(*) FROM {object} WHERE NOT (low < high)) = 0",
          "pay_jan ()",
          "  id; type integer; required",
          "  low; type integer; > 0",
          "  high; type integer; required",
          "  day; type date",
          "  note; type string",
          "  * (SELECT count(*) FROM {object} WHERE NOT (low < high)) = 0",
          "bare ()",
          "  id; type integer; required",
          "  low; type integer",
          "  high; type integer",
          "  extra; type string",
          "whole (id)",
          "  id; type integer; required",
          "  low; type integer",
          "  high; type integer",
          "orphan ()",
          "  a; type date",
        ],
        "notes": [
          "slice: a partition of pay, whose contract covers its rows",
          "orphan: the columns that it takes from elsewhere, which is not in the file",
        ],
      }
    `);
  });

  test('domains, to any depth and in arrays', () => {
    const { lines, notes } = imported(
      'sql',
      `CREATE DOMAIN yr AS integer CONSTRAINT c CHECK (VALUE >= 1901);
       CREATE DOMAIN public.leap yr NOT NULL CHECK (VALUE % 4 = 0);
       ALTER DOMAIN yr ADD CHECK (VALUE <= 2155);
       CREATE DOMAIN loop AS loop;
       CREATE TABLE film ("made in" public.leap, shown yr[], odd loop);
       ALTER DOMAIN yr SET NOT NULL;`,
    );
    expect({ lines, notes }).toMatchInlineSnapshot(`
      {
        "lines": [
          "film ()",
          "  made in; type integer; required; >= 1901; <= 2155",
          "  shown; type array",
          "  shown[]; type integer; >= 1901; <= 2155",
          "  odd",
          "  * (SELECT count(*) FROM {object} WHERE NOT ("made in" % 4 = 0)) = 0",
        ],
        "notes": [
          "film: odd has no logical type: ODCS has none for loop",
          "yr: ALTER DOMAIN … SET NOT NULL",
        ],
      }
    `);
  });

  test("SQL Server's own script, with its types and its form of IN", () => {
    const script = [
      'CREATE TYPE [dbo].[Code] FROM [nvarchar](5) NOT NULL',
      'CREATE TABLE [dbo].[bins]([k] [dbo].[Code], [full] [bit] NULL, [level] [tinyint], [v] [timestamp])',
      "ALTER TABLE [dbo].[bins] WITH CHECK ADD CONSTRAINT [c] CHECK (([k]=N'a' OR [k]=N'b'))",
      "ALTER TABLE [dbo].[bins] WITH NOCHECK ADD CHECK (([k]=N'a' OR [level]>(9)))",
    ];
    expect(imported('sql', script.join('\nGO\n')).lines).toMatchInlineSnapshot(`
      [
        "bins ()",
        "  k; type string; required",
        "  full; type boolean",
        "  level; type integer; >= 0; <= 255",
        "  v",
        "  * values outside "a", "b": = 0",
        "  * (SELECT count(*) FROM {object} WHERE NOT (("k"='a' OR "level">(9)))) = 0",
      ]
    `);
  });

  test.each([
    ['oracle', 'DATE', 'timestamp'],
    ['oracle', 'NUMBER(10)', 'integer'],
    ['oracle', 'NUMBER(10,2)', 'number'],
    ['mysql', 'year', 'integer'],
    ['postgres', 'inet', 'string'],
    ['clickhouse', "Nullable(DateTime64(3, 'UTC'))", 'timestamp'],
  ])('in %s, %s is a %s', (dialect, type, logicalType) => {
    const { contract } = imported('sql', `CREATE TABLE t (a ${type})`, { dialect });
    expect(contract.tables[0].columns[0].logicalType).toBe(logicalType);
  });

  test('a PostgreSQL script', () => {
    const { lines, notes } = imported(
      'sql',
      `
      CREATE TYPE public.mood AS ENUM ('sad', 'it''s ok');
      create table if not exists People ( -- a comment, with a ' and a (
        id serial primary key, mood public.mood not null default 'sad',
        "key" text, index integer, tags text[], born date check (born >= '1900-01-01'),
        age int, constraint adult check (age between 18 and 130 and length("key") > 2),
        check (age < 100 or born is null)
      );
      CREATE FUNCTION f() RETURNS void AS $$ CREATE TABLE hidden (a int); $$ LANGUAGE sql;
      CREATE TABLE pets (owner int REFERENCES people ON DELETE SET NULL, name varchar(20), kg numeric(5, 2) CHECK (kg > -1), vet int REFERENCES vets (id));
      ALTER TABLE ONLY pets ADD CONSTRAINT pk PRIMARY KEY (owner, name), ALTER COLUMN kg SET NOT NULL;
      CREATE UNIQUE INDEX i ON pets USING btree (name, kg DESC);
      CREATE UNIQUE INDEX j ON pets (lower(name));
      COMMENT ON COLUMN public.pets.kg IS 'C:\\';`,
    );
    expect(lines).toEqual([
      'People (id)',
      '  id; type integer; required',
      '  mood; type string; required',
      '  key; type string; length >= 3',
      '  index; type integer',
      '  tags; type array',
      '  tags[]; type string',
      '  born; type date; >= 1900-01-01',
      '  age; type integer; >= 18; <= 130',
      '  * values outside "sad", "it\'s ok": = 0',
      '  * (SELECT count(*) FROM {object} WHERE NOT (age < 100 or born is null)) = 0',
      'pets (owner,name)',
      '  owner; type integer; required',
      '  name; type string; required',
      '  kg; type number; required; > -1; precision 5; scale 2; C:\\',
      '  vet; type integer',
      '  * duplicates of (name, kg) = 0',
      '  * foreign key (owner) to People (id)',
    ]);
    expect(notes).toEqual([
      'pets: a unique index on (lower(name))',
      'pets: foreign key (vet) to vets, whose key is not in the file',
    ]);
  });

  test('MySQL, SQL Server and BigQuery scripts', () => {
    expect(
      imported(
        'sql',
        "/*!40101 SET NAMES utf8 */;\nCREATE TABLE `t` (`id` int(10) unsigned NOT NULL AUTO_INCREMENT COMMENT 'it\\'s', `s` enum('a','b') CHARACTER SET utf8 DEFAULT NULL, PRIMARY KEY (`id`), UNIQUE KEY `u` (`s`(3)), KEY `k` (`s`)) ENGINE=InnoDB;",
      ).lines,
    ).toEqual([
      't (id)',
      "  id; type integer; required; it's",
      '  s; type string; unique',
      '  * values outside "a", "b": = 0',
    ]);
    expect(
      imported(
        'sql',
        'SET ANSI_NULLS ON\nGO\nCREATE TABLE [dbo].[Order Lines]([Id] [int] IDENTITY(1,1) NOT NULL, [Text] [nvarchar](max) NULL,\nCONSTRAINT [PK] PRIMARY KEY CLUSTERED ([Id] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY]\nGO\nALTER TABLE [dbo].[Order Lines] WITH CHECK ADD CHECK (([Id]>(0)))\nGO\n',
      ).lines,
    ).toEqual(['Order Lines (Id)', '  Id; type integer; required; > 0', '  Text; type string']);
    expect(
      imported(
        'sql',
        'CREATE OR REPLACE TABLE `my-p.d.t` (l ARRAY<STRUCT<a INT64, b NUMERIC(5, 1)>> OPTIONS (description = "Lines")) PARTITION BY x',
      ).lines,
    ).toEqual([
      't ()',
      '  l; type array; Lines',
      '  l[]; type object',
      '  l[].a; type integer',
      '  l[].b; type number; precision 5; scale 1',
    ]);
  });

  test.each(dialectNames)('reads what export writes for %s', (dialect) => {
    const { contract } = imported('sql', exported('sql', { dialect }).text, { dialect });
    const columns = contract.tables[1].columns;
    expect(columns.map(({ name }) => name.toLowerCase())).toEqual([
      'id',
      'customer id',
      'status',
      'class',
      'total',
      'date',
      'placed_at',
      'gift',
      awkwardName,
      'lines',
    ]);
    expect(columns.map(({ required }) => Boolean(required)).slice(0, 4)).toEqual([true, true, true, false]);
    if (!/sqlite|sqlserver/.test(dialect)) expect(columns[8].description).toBe(awkward);
  });

  test('a mistake is named with its place', () => {
    expect(refusal('sql', 'CREATE TABLE t (\n  a int,\n  b varchar(3\n);')).toBe('source:1:16: This ( is never closed');
    expect(refusal('sql', 'CREATE TABLE t (a int,\n PRIMARY KEY (b))')).toBe('source:2:2: t has no column "b"');
    expect(refusal('sql', 'SELECT 1')).toMatch(/nothing to import/);
    expect(refusal('sql', '('.repeat(10_000))).toMatch(/nested more than/);
  });
});

describe('JSON Schema', () => {
  test('references, allOf, nullable types and old drafts', () => {
    const { lines, notes } = imported('jsonschema', {
      title: 'order',
      allOf: [{ $ref: '#/$defs/base' }, { properties: { id: { maxLength: 9 } }, required: ['note', 'price'] }],
      properties: {
        note: { type: ['string', 'null'] },
        price: { type: 'number', minimum: 0, exclusiveMinimum: true },
        at: { anyOf: [{ type: 'string', format: 'date-time' }, { type: 'null' }] },
        either: { type: ['string', 'boolean'] },
        tree: { $ref: '#/$defs/tree' },
        again: { $ref: '#/$defs/base/properties/id' },
      },
      $defs: {
        base: { properties: { id: { type: 'string', minLength: 1 } }, required: ['id'] },
        tree: {
          type: 'object',
          properties: { kind: { enum: ['a', 'b'] }, children: { type: 'array', items: { $ref: '#/$defs/tree' } } },
        },
      },
    });
    expect(lines).toEqual([
      'order ()',
      '  id; type string; required; length >= 1; length <= 9',
      '  note; type string',
      '  price; type number; required; > 0',
      '  at; type timestamp; with a time zone',
      '  either',
      '  tree; type object',
      '  tree.kind; type string',
      '  tree.children; type array',
      '  tree.children[]; type object; required',
      '  again; type string; length >= 1',
      '  * values outside "a", "b": = 0',
    ]);
    expect(notes).toEqual([
      'order.either: a choice of types: string, boolean',
      'order.tree.children[]: the parts of a schema that holds itself',
    ]);
  });

  test('reads what export writes', () => {
    const { lines, notes, contract } = imported('jsonschema', exported('jsonschema').text);
    expect(lines).toEqual(
      expect.arrayContaining([
        'customers ()',
        '  class; type integer; >= 1; < 10',
        '  lines[].sku; type string; required',
      ]),
    );
    expect([notes, contract.tables[0].forbidsExtraColumns]).toEqual([[], true]);
  });

  test('refuses a dangling reference, a limit that is no number, and references that multiply', () => {
    expect(refusal('jsonschema', { properties: { a: { $ref: '#/x' } } })).toMatch(/source.a refers to #\/x/);
    expect(refusal('jsonschema', { properties: { a: { type: 'string', maxLength: 'n/a' } } })).toMatch(
      /maxLength of source.a/,
    );
    const level = (n: number) => ({ properties: { a: { $ref: `#/d/${n + 1}` }, b: { $ref: `#/d/${n + 1}` } } });
    expect(refusal('jsonschema', { ...level(0), d: [...Array.from({ length: 28 }, (_, n) => level(n)), {}] })).toMatch(
      /more than 100000 fields/,
    );
  });
});

describe('Avro', () => {
  test('unions, named types, logical types and recursion', () => {
    const { lines, notes } = imported('avro', {
      type: 'record',
      name: 'shop.Order',
      fields: [
        { name: 'id', type: { type: 'string', logicalType: 'uuid' }, doc: 'The key' },
        { name: 'total', type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }] },
        { name: 'from', type: { type: 'record', name: 'Place', fields: [{ name: 'zip', type: 'int' }] } },
        { name: 'to', type: ['null', 'shop.Place'] },
        { name: 'at', type: { type: 'long', logicalType: 'local-timestamp-millis' } },
        { name: 'either', type: ['int', 'string'] },
        { name: 'next', type: ['null', 'Order'] },
      ],
    });
    expect(lines).toEqual([
      'Order ()',
      '  id; type string; required; format uuid; The key',
      '  total; type number; precision 9; scale 2',
      '  from; type object; required',
      '  from.zip; type integer; required; format i32',
      '  to; type object',
      '  to.zip; type integer; required; format i32',
      '  at; type timestamp; required; without a time zone',
      '  either; required',
      '  next; type object',
    ]);
    expect(notes).toEqual([
      'Order.either: a union of integer, string',
      'Order.next: the fields of a record that holds itself',
    ]);
  });

  test('an unknown type, a missing name or a missing precision is named with its place', () => {
    expect(refusal('avro', { type: 'record', fields: [] })).toMatch(/^source:1:1: This record has no name/);
    expect(refusal('avro', { type: 'bytes', logicalType: 'decimal' })).toMatch(/precision/);
    expect(refusal('avro', '{"type": "record", "name": "a", "fields": [\n{"name": "b", "type": "strng"}]}')).toMatch(
      /^source:2:\d+: "strng" is not an Avro type. Did you mean "string"/,
    );
  });
});

test('a file that is no dbt manifest is refused', () => {
  expect(refusal('dbt', '{"version": 2}')).toMatch(/not a dbt manifest.*target\/manifest.json/);
});
