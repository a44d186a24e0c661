// Seeded tables, contracts and files for comparing the scan with plain SQL. Odd values sit just beside what a rule allows.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { DuckDb } from '../../src/duckdb/duckdb.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { folderWith } from '../support/cli.ts';

export function randomOf(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    return ((mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (count: number) => Math.floor(next() * count);
  return {
    below,
    chance: (share: number) => next() < share,
    pick: <Item>(items: Item[]): Item => items[below(items.length)],
    some: <Item>(items: Item[], share = 0.5) => items.filter(() => next() < share),
  };
}
type Random = ReturnType<typeof randomOf>;

const words = (text: string) => text.split(' ').map((word) => word.replaceAll('_', ' '));
const listed = (validValues: unknown[]) => ({ metric: 'invalidValues', arguments: { validValues }, mustBe: 0 });
const missing = (missingValues: unknown[]) => ({ metric: 'missingValues', arguments: { missingValues }, mustBe: 0 });
const day = (r: Random) => `2026-0${1 + r.below(9)}-${10 + r.below(19)}`;
const clock = (r: Random) => `${10 + r.below(14)}:${10 + r.below(50)}:0${r.below(10)}`;
const oddNumbers = words(
  '0 -0 -1 007 +5 5. .5 1.0 1.50 2.5 100 101 100.000000000000001 99.99999999999999999 0.30000000000000004 0.1 0.005 1e2 1E-3 1e400 NaN inf 12x _7 - 9007199254740993 9007199254740992 9223372036854775807 9223372036854775808 1234567890123 999.99 1000.00 -999 2147483648',
);

/** `good` gives a cell as text. Each of `options` and `quality` may be used. */
const kinds = {
  integer: {
    logicalType: 'integer',
    stored: ['BIGINT', 'INTEGER', 'SMALLINT', 'UBIGINT', 'DOUBLE'],
    good: (r: Random, row: number) => String(r.chance(0.9) ? row + 1 : r.below(100)),
    odd: oddNumbers,
    options: [
      { minimum: 0 },
      { exclusiveMinimum: 0 },
      { maximum: 100 },
      { exclusiveMaximum: 100.5 },
      { multipleOf: 1 },
    ],
    quality: [missing([-999, 'n/a']), listed(Array.from({ length: 100 }, (_, index) => index))],
  },
  float: {
    logicalType: 'number',
    stored: ['DOUBLE', 'FLOAT', 'DECIMAL(18,3)'],
    good: (r: Random) => String(r.below(10_000) / 100),
    odd: oddNumbers,
    options: [{ minimum: 0.1 }, { exclusiveMinimum: 0 }, { maximum: 100 }, { multipleOf: 0.01 }],
    quality: [missing([-999, 0.1])],
  },
  decimal: {
    logicalType: 'number',
    physicalType: 'decimal(5,2)',
    stored: ['DECIMAL(5,2)', 'DECIMAL(12,3)', 'DECIMAL(30,15)'],
    good: (r: Random) => (r.below(2000) / 20).toFixed(2),
    odd: oddNumbers,
    options: [{ minimum: 0.1 }, { exclusiveMaximum: 100 }, { multipleOf: 0.05 }],
    quality: [],
  },
  code: {
    logicalType: 'string',
    stored: ['VARCHAR'],
    good: (r: Random, row: number) => `${r.pick(['ab', 'cd', 'é'])}${row}`,
    odd: [
      'a',
      'ab1',
      'é1',
      'AB1',
      'ab1 ',
      'ab123456',
      '😀😀',
      'éééé',
      'a"b',
      '"',
      'a,b;c',
      'ab1\nx',
      'a\r\nb',
      'a\\b',
      'a\tb',
      'NA',
      'null',
    ],
    options: [
      { minLength: 2 },
      { maxLength: 5 },
      { pattern: '^(ab|cd|[à-ü])\\d+$' },
      { pattern: '[^a-z]$|^"' },
      { pattern: '^.{2,4}$' },
      { pattern: '^(?!AB)' },
    ],
    quality: [missing(['NA', 'a"b'])],
  },
  state: {
    logicalType: 'string',
    stored: ['VARCHAR'],
    good: (r: Random) => r.pick(['on', 'off', 'geöffnet']),
    odd: ['ON', 'o', 'onn', 'on ', 'o"n', 'lost'],
    options: [{ maxLength: 8 }],
    quality: [listed(['on', 'off', 'geöffnet', 'o"n'])],
  },
  flag: {
    logicalType: 'boolean',
    stored: ['BOOLEAN'],
    good: (r: Random) => r.pick(['true', 'false']),
    odd: words('True FALSE tRue t truee 1'),
    options: [],
    quality: [listed([true])],
  },
  date: {
    logicalType: 'date',
    stored: ['DATE'],
    good: day,
    odd: words(
      '2024-02-29 2026-02-29 2100-02-29 2000-02-29 2026-04-31 2026-13-01 2026-00-10 2026-01-00 0001-01-01 0000-01-01 9999-12-31 2026-1-05 2026-01-10 2026-01-10_00:00:00 2026-01-10T00:00 2026-01-10_00:00:01 2026/01/10 infinity',
    ),
    options: [
      { minimum: '2026-01-10' },
      { exclusiveMinimum: '2026-01-10' },
      { maximum: '2026-09-20' },
      { maximum: '9999-12-31' },
    ],
    quality: [missing(['9999-12-31'])],
  },
  written: {
    logicalType: 'date',
    stored: [],
    good: (r: Random) => `${13 + r.below(15)}/0${1 + r.below(9)}/2026`,
    odd: words('31/04/2026 29/02/2024 29/02/2026 1/1/2026 13/13/2026 00/01/2026 2026-01-10'),
    options: [{ minimum: '2026-01-20' }, { format: 'dd/MM/yyyy' }],
    quality: [],
  },
  moment: {
    logicalType: 'timestamp',
    stored: ['TIMESTAMP', 'TIMESTAMPTZ', 'TIMESTAMP_MS', 'TIMESTAMP_NS'],
    good: (r: Random) => `${day(r)}${r.pick([' ', 'T'])}${clock(r)}${r.pick(['', '', 'Z', '.25', '.123456+02:00'])}`,
    odd: [
      '',
      ...words(
        '_24:00:00 _23:59:60 _12:60:00 _12:00 _12:00Z _12:00.5 T12:00:00 T12:00:00.000001 T12:00:00.000000001 T12:00:00.000000000 T12:00:00. T13:00:00+01 T13:30:00+0130 T11:00:00-01:00 T12:00:00+99:00 T12:00:00+01: T12:00:00+1 t12:00:00z _12:00:00_UTC',
      ),
    ].map((time) => `2026-09-20${time}`),
    options: [
      { maximum: '2026-09-20T12:00:00Z' },
      { exclusiveMinimum: '2026-01-12T00:00:00+01:00' },
      { defaultTimezone: 'Europe/Oslo' },
    ],
    quality: [],
  },
  time: {
    logicalType: 'time',
    stored: ['TIME'],
    good: clock,
    odd: words('24:00:00 9:30 09:30 10:00:00.5 10:00:00Z 10:61:00'),
    options: [{ minimum: '10:00:00' }],
    quality: [],
  },
  basket: {
    logicalType: 'object',
    properties: [
      { name: 'owner', logicalType: 'string', required: true, logicalTypeOptions: { maxLength: 3 } },
      { name: 'note', required: true },
      {
        name: 'lines',
        logicalType: 'array',
        logicalTypeOptions: { maxItems: 2 },
        items: {
          logicalType: 'object',
          properties: [{ name: 'n', logicalType: 'integer', required: true, logicalTypeOptions: { minimum: 1 } }],
        },
      },
    ],
    stored: [],
    good: (r: Random) =>
      JSON.stringify({ owner: 'ana', note: r.pick([1, 'x', [{}]]), lines: r.some([{ n: 1 }, { n: 2, more: '}' }]) }),
    odd: [
      '{}',
      '[]',
      '7',
      '"x"',
      '{"note":1, "owner" : "b"}',
      '{"owner":"long","note":null}',
      '{"owner":"a","owner":null,"note":1}',
      ...['{"n":0}', '{"n":"1"}', 'null', '{}', '3', '{"n":1},{"n":1},{"n":1}'].map(
        (items) => `{"owner":"\\u00e9","note":1,"lines":[${items}]}`,
      ),
    ],
    options: [],
    quality: [],
  },
};
type Kind = keyof typeof kinds;

const conditions: [Kind[], string][] = [
  [['integer', 'float'], 'abs(float - integer * 1.5) / 2 > 40'],
  [['integer', 'decimal'], 'decimal * 3 - 0.1 <= integer AND integer NOT IN (3, 4.0)'],
  [['float', 'decimal'], 'coalesce(float, 0) + decimal NOT BETWEEN 10 AND 1.9e2'],
  [['integer'], 'integer * integer * 100000 > 900000000 OR 10 / integer > 4'],
  [['date', 'moment'], "moment < date AND date >= '2026-08-01'"],
  [['state', 'moment'], "state = 'on' AND moment IS NULL"],
  [['state', 'flag', 'code'], `NOT flag AND state NOT IN ('off', 'o"n') AND length(code) <> 4`],
  [['code'], "upper(code) LIKE 'CD1%'"],
];

const isJsonText = (text: string) => {
  try {
    return JSON.parse(text) !== null && !/e400/.test(text);
  } catch {
    return false;
  }
};

function csvText(r: Random, names: string[], rows: (string | null)[][], { delimiter, nullValue, isSpoilt }) {
  const [quoting, end] = [r.pick([0, 0, 0.2, 1]), r.pick(['\n', '\n', '\r\n'])];
  const cell = (text: string) =>
    /["\r\n]/.test(text) || text.includes(delimiter) || r.chance(quoting) ? `"${text.replaceAll('"', '""')}"` : text;
  const lines = rows.map((row) => row.map((text) => cell(text ?? r.pick(['', nullValue]))).join(delimiter));
  for (const line of r.some(['', ...(isSpoilt ? [delimiter.repeat(names.length - 1), '1', 'a"b', '  '] : [])], 0.25))
    lines.splice(r.below(lines.length), 0, line);
  return [names.join(delimiter), ...lines].join(end) + r.pick(['', end, end]);
}

function jsonText(r: Random, columns: Kind[], rows: (string | null)[][]) {
  const [space, style] = [r.pick(['', '', ' ']), r.pick(['lines', 'lines', 'array', 'tall'])];
  const value = (kind: Kind, text: string | null) => {
    if (text === null) return 'null';
    const isBare = ['integer', 'number', 'boolean', 'object'].includes(kinds[kind].logicalType) !== r.chance(0.01);
    const quoted = JSON.stringify(text);
    return isBare && isJsonText(text)
      ? text.trim()
      : r.chance(0.3)
        ? quoted.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
        : quoted;
  };
  const records = rows.map((row) => {
    const members = columns.flatMap((kind, index) =>
      row[index] === null && r.chance(0.5) ? [] : `"${kind}":${space}${value(kind, row[index])}`,
    );
    if (r.chance(0.1)) members.reverse().push('"extra":[{"a":"}"},{"a":1.5e3}]');
    return style === 'tall' ? `{\n  ${members.join(',\n  ')}\n}` : `{${members.join(`,${space}`)}}`;
  });
  return style === 'lines'
    ? records.join(r.pick(['\n', '\r\n', '\n\n']))
    : style === 'array' || r.chance(0.5)
      ? `[${records.join(`,${r.pick(['', '\n'])}`)}]\n`
      : records.join('\n');
}

/** A folder of files, and what `checkPath` takes to check it. */
export async function randomTable(seed: number, database: DuckDb, isDamaged = false) {
  const r = randomOf(seed);
  const format = ['csv', 'json', 'parquet'][seed % 3];
  const fitting = (Object.keys(kinds) as Kind[]).filter((kind) =>
    format === 'parquet' ? kinds[kind].stored.length > 0 : format === 'json' || kind !== 'basket',
  );
  const columns: Kind[] = [...new Set([...r.some(fitting, 0.45), r.pick(fitting)])];
  const properties = columns.map((name) => {
    const { good, odd, stored, options, quality, ...declared } = kinds[name] as typeof kinds.integer;
    const nulls = { metric: 'nullValues', unit: 'percent', mustBeLessThan: r.pick([3, 50]) };
    // Drawn apart, so that they change nothing else about the table.
    const own = randomOf(seed + name.length);
    const measured = [{ varies: true }, { share: [good(own, 1), good(own, 2)], mustBeLessThan: 20 }];
    const [low, high] = [good(own, 3), good(own, 4)].sort((a, b) => Number(a) - Number(b));
    const range = /integer|number|date|timestamp/.test(declared.logicalType)
      ? [{ outside: [low, high], unit: 'percent', mustBeLessThan: 60 }]
      : [];
    const shares = own.some(name === 'basket' ? [] : [...measured, ...range], 0.5);
    const isUnique = name !== 'basket' && r.chance(0.3);
    return {
      name,
      ...declared,
      required: r.chance(0.5),
      unique: isUnique,
      logicalTypeOptions: Object.assign({}, ...r.some(options, 0.4)),
      quality: [
        ...r.some([...quality, nulls], 0.4),
        ...shares.map((implementation) => ({ type: 'custom', engine: 'troth', implementation })),
      ],
    };
  });
  const quality = [
    { metric: 'rowCount', mustBeGreaterThan: 0 },
    ...(columns.length > 1 && r.chance(0.5)
      ? [{ metric: 'duplicateValues', arguments: { properties: columns.slice(0, 2) }, mustBe: 0 }]
      : []),
    ...conditions
      .filter(([needed]) => needed.every((kind) => columns.includes(kind)))
      .map(([, sql]) => ({
        type: 'sql',
        query: `SELECT count(*) FROM {object} WHERE ${sql.replace(/\b(integer|float|decimal|date)\b/g, '"$1"')}`,
        mustBe: 0,
      })),
  ];

  const folder = folderWith();
  const dialect = {
    delimiter: r.pick([',', ',', ';', '\t']),
    nullValue: r.pick(['', 'NA', '-999']),
    isSpoilt: r.chance(0.1),
  };
  const hasCommas = format === 'csv' && r.chance(0.2);
  const types = columns.map((kind) => r.pick(kinds[kind].stored));
  const [fileCount, oddShare, nullShare] = [r.pick([1, 1, 3]), r.pick([0, 0.05, 0.15, 0.3]), r.pick([0, 0.05, 0.3])];
  const isPartitioned = fileCount > 1 && r.chance(0.5);
  let rowNumber = 0;
  for (let file = 0; file < fileCount; file++) {
    const own = columns.filter((_, index) => index === 0 || file === 0 || r.chance(0.9));
    const favourites = own.map((kind) => r.pick(kinds[kind].odd));
    const rows = Array.from({ length: 1 + r.below(120) }, () => {
      rowNumber++;
      return own.map((kind, index) => {
        const text = r.chance(oddShare)
          ? r.pick([favourites[index], r.pick(kinds[kind].odd)])
          : kinds[kind].good(r, rowNumber);
        return r.chance(nullShare)
          ? null
          : hasCommas && /integer|float|decimal/.test(kind)
            ? text.replace('.', ',')
            : text;
      });
    });
    const path = join(folder, isPartitioned ? `region=${r.pick(['n', 'far'])}` : '', `${file}.${format}`);
    mkdirSync(dirname(path), { recursive: true });
    if (format === 'parquet') {
      const values = rows.map((row) => `(${row.map((text) => (text === null ? 'NULL::VARCHAR' : quoteText(text)))})`);
      const casts = own.map((kind, index) => `TRY_CAST(col${index} AS ${types[columns.indexOf(kind)]}) AS "${kind}"`);
      const options = `COMPRESSION ${r.pick(['snappy', 'zstd', 'gzip', 'uncompressed'])}, ${r.pick(['DICTIONARY_SIZE_LIMIT 0', 'DICTIONARY_SIZE_LIMIT 1000', 'DICTIONARY_SIZE_LIMIT 1000', 'PARQUET_VERSION v2'])}`;
      await database.run(
        `COPY (SELECT ${casts} FROM (VALUES ${values})) TO ${quoteText(path)} (FORMAT parquet, ${options})`,
      );
    } else writeFileSync(path, format === 'csv' ? csvText(r, own, rows, dialect) : jsonText(r, own, rows));
    const bytes = readFileSync(path);
    if (isDamaged && format !== 'parquet') {
      for (let left = 1 + r.below(3); left > 0; left--)
        bytes[r.below(bytes.length)] = r.pick([...Buffer.from('",\n\r\\{}[]:0-.e \0'), 0xc3, r.below(256)]);
    }
    writeFileSync(path, format !== 'parquet' && seed % 7 === 0 ? gzipSync(bytes) : bytes);
  }
  if (isPartitioned)
    properties.push({ name: 'region', logicalType: 'string', logicalTypeOptions: { maxLength: 1 } } as never);
  const keys = {
    format,
    ...(format === 'csv' && {
      delimiter: dialect.delimiter,
      nullValues: [dialect.nullValue],
      decimalSeparator: hasCommas ? ',' : '.',
    }),
  };
  const fresh = columns.find((kind) => kind === 'moment' || kind === 'date');
  const extras = {
    keys,
    table: { quality },
    now: new Date('2026-09-22'),
    top: fresh && { slaProperties: [{ property: 'latency', value: 1, unit: 'h', element: `t.${fresh}` }] },
    filter: r.chance(0.1) ? `"${columns[0]}" IS NOT NULL` : undefined,
  };
  const tuning = {
    threads: r.pick([1, 1, 1, 2, 3]),
    splitBytes: r.pick([7, 60, 500, 1e6]),
    keyBytes: r.pick([0, 1e6, 1e6]),
    fewCandidates: r.pick([20, 1e6, 1e6, 1e6]),
  };
  return { folder, properties, extras, tuning };
}
