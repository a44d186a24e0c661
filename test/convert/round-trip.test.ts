import fc from 'fast-check';
import { load, YAML11_SCHEMA } from 'js-yaml';
import { expect, test } from 'vitest';
import { diffContracts } from '../../src/contract/diff/diff-contracts.ts';
import type { Contract } from '../../src/contract/model.ts';
import { draftColumn, draftContract, draftRule, draftTable, foreignKey } from '../../src/convert/draft.ts';
import { exportContract } from '../../src/convert/export/export-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { yamlText } from '../../src/convert/yaml-text.ts';
import { parseYaml } from '../../src/support/yaml/parse.ts';
import { awkward, read, shop, trips } from './sample.ts';

const throughOdcs = (contract: Contract) => read(yamlText(odcsDocument(contract)));
const some = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });
const all = (shape) => fc.record(shape, { noNullPrototype: true });
const oneOf = fc.constantFrom;

const text = fc.oneof(
  oneOf(
    'no',
    '007',
    '1.10',
    '1e3',
    '1_000',
    '~',
    '',
    ' a ',
    'a: b',
    'a #b',
    '- a',
    '2026-01-01',
    'a\n',
    'a\n\n b\n\n',
    'a\n  \nb',
    '\u0085',
    awkward,
  ),
  fc.string({ unit: 'binary', maxLength: 6 }),
  fc.string({ unit: oneOf(...'a \n\t:#"\'[],'), maxLength: 8 }),
);
const count = fc.nat(1000);
const bound = oneOf('0', '-1.5', '0.1', '1e3', '9223372036854775807', '0.12345678901234567890123');
const values = fc.uniqueArray(text, { minLength: 1, maxLength: 3 });
const bounds = { minimum: bound, maximum: bound, exclusiveMinimum: bound, exclusiveMaximum: bound };
const named = (item, maxLength = 3) =>
  fc
    .uniqueArray(oneOf('id', 'order date', 'no', 'größe', "it's", '007', 'x,y', 'Total'), { minLength: 1, maxLength })
    .chain((names) => fc.tuple(...names.map((name) => item.map((parts) => draftColumn(name, parts)))));

const { column } = fc.letrec((tie) => {
  const typed = (logicalType, shape) =>
    some({
      required: fc.boolean(),
      unique: fc.boolean(),
      description: text,
      classification: oneOf('pii'),
      ...shape,
    }).map((parts) => ({ logicalType, ...parts }));
  return {
    column: fc.oneof(
      { maxDepth: 2 },
      typed('string', {
        allowedValues: values,
        minLength: count,
        maxLength: count,
        pattern: oneOf('^a\\d$'),
        format: oneOf('email'),
        physicalType: oneOf('varchar(9)'),
      }),
      typed('integer', {
        ...bounds,
        multipleOf: oneOf('5'),
        format: oneOf('i32'),
        allowedValues: oneOf([1, 2], ['9223372036854775807']),
      }),
      typed('number', { ...bounds, precision: oneOf(12), scale: oneOf(0, 3), physicalType: oneOf('double') }),
      typed('timestamp', {
        minimum: oneOf('2020-01-01T00:00:00Z'),
        timezone: fc.boolean(),
        defaultTimezone: oneOf('Europe/Berlin'),
        format: oneOf('dd/MM/yyyy HH:mm'),
      }),
      typed(undefined, { physicalName: oneOf('stored'), physicalType: oneOf('jsonb') }),
      typed('array', {
        minItems: count,
        maxItems: count,
        uniqueItems: fc.boolean(),
        items: tie('column').map((parts) => draftColumn('items', parts)),
      }),
      typed('object', { minProperties: count, properties: named(tie('column'), 2) }),
    ),
  };
});

const limit = oneOf(0, 0, 2.5, 100, '12345678901234567890');
const threshold = fc.oneof(
  all({ operator: oneOf('=', '!=', '<', '<=', '>', '>='), value: limit }),
  all({ operator: oneOf('between', 'notBetween'), value: oneOf(0, 1), upper: oneOf(2.5, 100) }),
);
const counted = { threshold, unit: oneOf('rows', 'percent') };
const counting = oneOf('repeatedValues', 'surplusRows');
const seconds = oneOf(30, 90.5, 5400, 86_400);
const kind = (name: string, shape) => all({ kind: oneOf(name), ...shape });

function rules(names: string[]) {
  const on = oneOf(...names, 'undeclared').map((name) => [name]);
  const body = fc.oneof(
    kind('rowCount', { threshold }),
    kind('nullValues', { ...counted, column: on }),
    kind('missingValues', { ...counted, column: on, values: oneOf([], ['n/a', '']) }),
    kind('invalidValues', { ...counted, column: on, validValues: oneOf(['a', 'no']), pattern: oneOf(undefined, '^a') }),
    kind('duplicateValues', { ...counted, counting, column: on }),
    kind('duplicateValues', { ...counted, counting, columns: oneOf(names) }),
    kind('statistic', { threshold, column: on, statistic: oneOf('min', 'max', 'mean') }),
    kind('sql', { threshold, query: oneOf('SELECT count(*)\nFROM {object}\n', "SELECT ': #'") }),
    kind('predicate', { ...counted, sql: oneOf('1 < 2') }),
    kind('expression', { expression: oneOf("id != 'a: b'") }),
    kind('freshness', {
      maxAgeSeconds: seconds,
      category: oneOf('servicelevel'),
      column: fc.option(on, { nil: undefined }),
    }),
    kind('retention', { maxAgeSeconds: seconds, category: oneOf('servicelevel'), column: on }),
    kind('anomaly', { measure: oneOf('nullRate', 'mean'), column: on, sensitivity: oneOf(undefined, 4) }),
    kind('unchecked', {
      type: oneOf('quality_custom_dqx'),
      reason: oneOf(''),
      terms: oneOf({ engine: 'dqx', implementation: 'a:\n  - b\n' }),
    }),
  );
  const info = some({
    severity: oneOf('warning'),
    name: oneOf('a rule'),
    tags: oneOf(['core']),
    dimension: oneOf('accuracy'),
  });
  return fc.array(
    fc.tuple(body, info).map(([own, about]) => draftRule(own, about)),
    { maxLength: 4 },
  );
}

const table = (name: string) =>
  named(column).chain((columns) => {
    const names = columns.map((own) => own.name);
    return all({
      primaryKey: fc.shuffledSubarray(names),
      forbidsExtraColumns: fc.boolean(),
      matching: oneOf('standard', 'dataframe'),
      rules: rules(names),
    }).map((parts) => draftTable(name, { ...parts, columns }));
  });

const contracts = fc.tuple(table('orders'), table('order lines'), fc.boolean()).map(([orders, lines, isLinked]) => {
  const link = foreignKey([lines.columns[0].name], orders.name, [orders.columns[0].name]);
  return draftContract('shop', {
    tables: [orders, { ...lines, rules: [...lines.rules, ...(isLinked ? [link] : [])] }],
  });
});

test('export to ODCS and back gives an empty diff', () => {
  fc.assert(
    fc.property(contracts, (contract) => {
      const back = throughOdcs(contract);
      expect([...diffContracts(contract, back), ...diffContracts(back, contract)]).toEqual([]);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test('what the differ does not compare comes back too', () => {
  for (const contract of [read(trips), shop]) {
    const { owner, consumers, onBreach, description, notifications, servers } = contract;
    const back = throughOdcs(contract);
    expect(diffContracts(contract, back)).toEqual([]);
    expect([back.owner, back.consumers, back.onBreach, back.description, back.notifications]).toEqual([
      owner,
      consumers,
      onBreach,
      description,
      notifications,
    ]);
    expect(back.servers).toMatchObject(servers.map(({ place: _, ...server }) => server));
  }
});

test('Akad to ODCS to Akad gives an empty diff', () => {
  const { text: written, notes } = exportContract(read(exportContract(read(trips), 'odcs').text), 'akad');
  expect([diffContracts(read(trips), read(written)), notes]).toEqual([[], []]);
});

test('any text reads back as itself, under YAML 1.1 too', () => {
  fc.assert(
    fc.property(text, fc.array(text), (one, list) => {
      const document = { one, list, nested: [{ [`key ${one}`]: one }] };
      const written = yamlText(document, [one], new Map([[document, { one, list: one }]]));
      expect(parseYaml(written, 'file').value).toEqual(document);
      expect(load(written, { schema: YAML11_SCHEMA })).toEqual(document);
    }),
    { seed: 4, numRuns: 1000 },
  );
});
