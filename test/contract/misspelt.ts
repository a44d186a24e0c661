const times = (count: number, make: (index: number) => unknown) => Array.from({ length: count }, (_, at) => make(at));
const contract = (schema, rest = {}) => ({
  ...{ apiVersion: 'v3.1.0', kind: 'DataContract', id: 'wide', version: '1.0.0', status: 'active' },
  schema,
  ...rest,
});
const wide = (count: number, fields = (_: number) => ({})) => [
  { name: 'rows', properties: times(count, (at) => ({ name: `column_${at}`, ...fields(at) })) },
];
const tall = (count: number, fields = (_: number) => ({})) =>
  times(count, (at) => ({ name: `table_${at}`, properties: [{ name: 'id', ...fields(at) }] }));
const levels = (count: number) => ({
  slaProperties: times(count, (at) => ({ property: 'latency', value: 1, unit: 'd', element: `colunm_${at}` })),
});

/** Contracts with so many references, none of which names anything. */
export const misspeltContracts = {
  columns: (count: number) => contract(wide(count, (at) => ({ relationships: [{ to: `rows.colunm_${at}` }] }))),
  tables: (count: number) => contract(tall(count, (at) => ({ relationships: [{ to: `tabel_${at}.id` }] }))),
  ids: (count: number) =>
    contract(wide(count, (at) => ({ relationships: [{ to: `schema/rows/properties/colunm_${at}` }] }))),
  'service levels': (count: number) => contract(tall(count), levels(count)),
  'keys of rules': (count: number) => {
    const rule = (at: number) => ({
      metric: 'duplicateValues',
      mustBe: 0,
      arguments: { properties: [`colunm_${at}`] },
    });
    return contract([{ ...wide(count)[0], quality: times(count, rule) }]);
  },
};
