import { describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument, readContractDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { runContract } from '../../src/run/run-contract.ts';

const documentOf = (properties, table = {}, top = {}) => ({
  ...{ apiVersion: 'v3.2.0', kind: 'DataContract', id: 't', version: '1.0.0', status: 'active' },
  schema: [{ name: 't', properties, ...table }],
  ...top,
});
const read = (document, fetched = false) => contractFromDocument(document, { location: 't.yaml', fetched });
const problemsOf = (document) =>
  readContractDocument(document, { location: 't.yaml' }).problems.map(({ severity, code }) => `${severity} ${code}`);
const unpassed = ({ checks }) =>
  checks.filter(({ result }) => result !== 'passed').map(({ type, result }) => `${type} ${result}`);
const check = async (data, ...parts) => unpassed(await runContract(read(documentOf(...parts)), { data }));

describe('variables', () => {
  const data = [{ code: 'a1', size: 7 }];
  const settings = new Settings({ CODES: 'planted|b2', BANNED: 'planted', MOST: '5', BROKEN: 'planted(' });
  const properties = [
    {
      name: 'code',
      logicalType: 'string',
      logicalTypeOptions: { pattern: '^(${CODES})$' },
      enum: ['${BANNED}', '${OTHER:-a1}'],
    },
    { name: 'size', logicalType: 'integer', logicalTypeOptions: { maximum: '${MOST}' } },
  ];
  const sql = (condition) => ({ type: 'sql', query: `SELECT count(*) FROM \${object} WHERE ${condition}`, mustBe: 0 });
  const quality = [sql("code <> '${BANNED}'"), sql('${BROKEN}'), sql('${UNSET}'), sql('size < 0')];

  test('are filled into rules, and their values are in no report', async () => {
    expect(problemsOf(documentOf(properties, { quality }))).toEqual([]);
    const run = await runContract(read(documentOf(properties, { quality })), { data, settings, samples: true });
    const sqlResults = ['failed', 'error', 'error'].map((result) => `model_quality_sql ${result}`);
    expect(unpassed(run)).toEqual(['field_regex failed', 'field_maximum failed', ...sqlResults]);
    expect(JSON.stringify(run)).not.toContain('planted');
    expect(JSON.stringify(run)).toContain('UNSET is not set');
  });

  test('name the stored column', async () => {
    expect(await check(data, [{ name: 'label', physicalName: '${UNSET:-code}', required: true }])).toEqual([]);
  });

  test('give a fetched contract only its defaults', async () => {
    const document = documentOf([], { quality: [sql("code = '${BANNED:-a1}'"), sql("code = '${BANNED}'")] });
    const run = await runContract(read(document, true), { data, settings });
    expect(unpassed(run)).toEqual(['model_quality_sql failed', 'model_quality_sql error']);
  });

  test('are plain text before ODCS 3.2', async () => {
    const table = { quality: [sql("code = '${UNSET}'")] };
    expect(await check([{ code: '${UNSET}' }], [], table, { apiVersion: 'v3.1.0' })).toEqual([
      'model_quality_sql failed',
    ]);
  });
});

test.each([
  [{}, [0.5, 1], []],
  [{}, [0.5, 1, 2], ['field_max_items failed']],
  [{}, [0.5, null], ['field_required failed']],
  [{ elementType: 'uint8' }, [1, 256], ['field_format failed']],
  [{ normalized: true }, [0.6, 0.8], ['field_vector warning']],
])('a vector of two with %j: %j', async (options, e, results) => {
  const vector = { name: 'e', logicalType: 'vector', logicalTypeOptions: { dimensions: 2, ...options } };
  expect(await check([{ e }], [vector])).toEqual(results);
});

test("ODCS 3.2's new keys and server types are read", () => {
  const document = documentOf(
    [{ name: 'id', deprecated: true, relationships: [{ id: 'self', to: 't.id' }] }],
    { deprecated: false },
    {
      servers: [
        { server: 'a', type: 'teradata', host: 'db.example.com', port: '1025' },
        { server: 'b', type: 'iceberg', catalog: 'c', catalogUrl: 'https://example.com', namespace: 'n' },
      ],
      slaProperties: [
        { property: 'availability', value: 99, customProperties: [{ property: 'p', value: 1, vendor: 'v' }] },
      ],
    },
  );
  expect(problemsOf(document)).toEqual([]);
});

test.each([
  [{ isUnique: true }, ['field_unique failed']],
  [{ isUnique: 'yes' }, ['field_unique failed']],
  [{ isUnique: false, nullable: true }, []],
  [{ isNullable: false }, ['field_required failed']],
  [{ isPrimary: true }, ['field_primary_key_required failed', 'field_primary_key_unique failed']],
  [{ maxLength: 1 }, ['field_max_length failed']],
  [{ quality: [{ metric: 'nullValues', arguments: { validValues: ['ab'] }, mustBe: 1 }] }, ['quality_library error']],
  [{ quality: [{ type: 'custom', engine: 'dqx', implementation: 'x' }] }, ['quality_custom_dqx warning']],
  [
    { quality: [{ type: 'custom', engine: 'troth', implementation: { predicate: '' } }] },
    ['quality_custom_troth error'],
  ],
])('%j is not passed over', async (keys, results) => {
  const data = [{ a: 'ab' }, { a: 'ab' }, { a: null }];
  expect(await check(data, [{ name: 'a', logicalType: 'string', ...keys }])).toEqual(results);
});

test('a primary key may have a part inside an object', async () => {
  const properties = [
    { name: 'day', logicalType: 'integer', primaryKey: true },
    { name: 'shop', logicalType: 'object', properties: [{ name: 'id', logicalType: 'integer', primaryKey: true }] },
  ];
  const rows = (...ids) => ids.map((id) => ({ day: 1, shop: { id } }));
  expect(await check(rows(1, 2), properties)).toEqual([]);
  expect(await check(rows(1, 1), properties)).toEqual(['model_duplicate_values failed']);
});

test("a misspelt notifications property is caught, and another tool's is not", () => {
  const withValue = (value) => documentOf([], {}, { customProperties: [{ property: 'notification', value }] });
  expect(problemsOf(withValue({ slack: { webhookUrl: 'https://example.com' } }))).toEqual(['error misspelt-key']);
  expect(problemsOf(withValue('by post'))).toEqual([]);
});

test('a misspelt severity is refused', () => {
  const withSeverity = (severity) => documentOf([], { quality: [{ metric: 'rowCount', mustBe: 1, severity }] });
  expect(problemsOf(withSeverity('warnign'))).toEqual(['error unknown-value']);
  expect(problemsOf(withSeverity('critical'))).toEqual([]);
});

test('diff lists what disarms or redirects a contract, with no secret and no call for a new version', () => {
  const server = (name, path) => ({ server: name, type: 'local', format: 'csv', path });
  const old = documentOf(
    [{ name: 'id', classification: 'pii' }],
    {},
    {
      servers: [server('prod', 'a.csv'), server('dev', 'b.csv')],
      customProperties: [
        { property: 'notifications', value: { slack: { webhookUrl: 'https://example.com/planted' } } },
      ],
    },
  );
  const next = documentOf(
    [{ name: 'id' }],
    {},
    {
      status: 'retired',
      servers: [server('dev', 'b.csv'), server('prod', 'planted.csv')],
      customProperties: [{ property: 'onBreach', value: 'warn' }],
    },
  );
  const { changes, version } = compareContracts(read(old), read(next));
  expect(changes.map(({ path, message }) => `${path}: ${message}`)).toEqual([
    'schema.columns.id.classification: classification removed (was pii)',
    'status: status changed from active to retired',
    'on_breach: on_breach changed from fail to warn',
    'servers.prod: server has another path',
    'servers.default: default changed from prod to dev',
    'notifications.slack: alert channel removed',
  ]);
  expect(version.requiredBump).toBe('none');
});

test("a DCS file's service levels survive an export to ODCS", () => {
  const dcs = read({
    ...{ dataContractSpecification: '1.1.0', id: 't', info: { title: 't', version: '1.0.0' } },
    models: { t: { fields: { at: { type: 'timestamp' } } } },
    servicelevels: {
      availability: { percentage: '99.9%' },
      retention: { unlimited: true, timestampField: 't.at' },
      latency: { threshold: '25h', sourceTimestampField: 't.at' },
      frequency: { cron: '0 6 * * *', type: 'batch' },
      support: { description: 'Office hours' },
    },
  });
  expect(compareContracts(dcs, read(odcsDocument(dcs))).changes).toEqual([]);
});
