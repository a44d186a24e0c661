/** One table of nested values. Engines keep it in structs and arrays, or in JSON, and all give these counts. */

export const parcelRows = [
  {
    id: 1,
    tags: ['a', 'A'],
    address: { city: 'Oslo', zip: 150 },
    lines: [
      { sku: 'A1', quantity: 1 },
      { sku: 'B2', quantity: 2 },
    ],
  },
  {
    id: 2,
    tags: ['a', 'a', 'long one'],
    address: { city: null, zip: 99999 },
    lines: [
      { sku: 'A1', quantity: 0 },
      { sku: 'c3', quantity: -1 },
    ],
  },
  { id: 3, tags: ['c'], address: null, lines: [{ sku: null, quantity: 5 }] },
];

const lowerCase = {
  id: 'tags_listed',
  metric: 'invalidValues',
  arguments: { validValues: ['a', 'c', 'long one'] },
  mustBe: 0,
};

export const parcelsSchema = [
  {
    name: 'parcels',
    properties: [
      { name: 'id', logicalType: 'integer' },
      {
        name: 'tags',
        logicalType: 'array',
        logicalTypeOptions: { minItems: 2, maxItems: 2, uniqueItems: true },
        items: { logicalType: 'string', logicalTypeOptions: { maxLength: 3 }, quality: [lowerCase] },
      },
      {
        name: 'address',
        logicalType: 'object',
        required: true,
        properties: [
          { name: 'city', logicalType: 'string', required: true },
          { name: 'zip', logicalType: 'integer', logicalTypeOptions: { maximum: 9999 } },
        ],
      },
      {
        name: 'lines',
        logicalType: 'array',
        items: {
          logicalType: 'object',
          properties: [
            {
              name: 'sku',
              logicalType: 'string',
              required: true,
              unique: true,
              logicalTypeOptions: { pattern: '^[A-Z]\\d$' },
            },
            { name: 'quantity', logicalType: 'integer', logicalTypeOptions: { minimum: 1 } },
          ],
        },
      },
    ],
  },
];

export const parcelCounts = {
  'tags field_min_items': 1,
  'tags field_max_items': 1,
  'tags field_unique_items': 1,
  'tags[] field_max_length': 1,
  tags_listed: 1,
  'address field_required': 1,
  'address.city field_required': 1,
  'address.zip field_maximum': 1,
  'lines[].sku field_required': 1,
  'lines[].sku field_unique': 1,
  'lines[].sku field_regex': 1,
  'lines[].quantity field_minimum': 1,
};

interface ValueFormat {
  array(items: string[]): string;
  struct(fields: [name: string, value: string][]): string;
}

function render(value: unknown, spelling: ValueFormat): string {
  if (Array.isArray(value)) return spelling.array(value.map((item) => render(item, spelling)));
  if (value === null) return 'NULL';
  if (typeof value === 'object')
    return spelling.struct(Object.entries(value).map(([name, inner]) => [name, render(inner, spelling)]));
  return typeof value === 'string' ? `'${value}'` : String(value);
}

export function parcelsAsStructs(columns: string, spelling: ValueFormat) {
  const tuples = parcelRows.map((row) => `(${Object.values(row).map((value) => render(value, spelling))})`);
  return [`CREATE TABLE parcels ${columns}`, `INSERT INTO parcels VALUES ${tuples}`];
}

export function parcelsAsJson(type: string, parse = '') {
  const selects = parcelRows.map(
    ({ id, ...nested }) =>
      `SELECT ${id}, ${Object.values(nested).map((value) => (value ? `${parse}('${JSON.stringify(value)}')` : 'NULL'))}`,
  );
  return [
    `CREATE TABLE parcels (id INTEGER, tags ${type}, address ${type}, ${type === 'JSON' ? '`lines`' : 'lines'} ${type})`,
    ...selects.map((select) => `INSERT INTO parcels ${select}`),
  ];
}
