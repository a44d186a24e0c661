import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffContracts } from '../../src/contract/diff/diff-contracts.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';

const seed = Number(process.env.PROPERTY_SEED ?? 11);
const small = fc.integer({ min: 0, max: 4 });
const words = ['a', 'b', 'ab', 'abc'];
const someWords = fc.subarray(words, { minLength: 1 });
const operator = fc.oneof(
  fc.tuple(
    fc.constantFrom(
      'mustBe',
      'mustNotBe',
      'mustBeLessThan',
      'mustBeLessOrEqualTo',
      'mustBeGreaterThan',
      'mustBeGreaterOrEqualTo',
    ),
    small,
  ),
  fc.tuple(
    fc.constantFrom('mustBeBetween', 'mustNotBeBetween'),
    fc.tuple(small, small).map(([low, span]) => [low, low + span]),
  ),
  fc.constant(['mustBe', 0]),
);
const limit = operator.map(([key, value]) => ({ [key]: value }));
const countLimit = fc.oneof(
  limit,
  small.map((n) => ({ unit: 'percent', mustBeLessOrEqualTo: n * 25 })),
);
const severity = fc.constantFrom('error', 'error', 'error', 'warning');
const ruleWith = (terms, operators = countLimit) =>
  fc
    .tuple(terms, operators, severity)
    .map(([own, compared, level]) => ({ quality: [{ ...own, ...compared, severity: level }] }));
const trothRule = (terms, operators) =>
  fc.tuple(terms, operators).map(([own, compared]) => ({
    quality: [{ type: 'custom', engine: 'troth', implementation: { ...own, ...compared } }],
  }));
const options = (shape) => fc.record(shape, { requiredKeys: [] }).map((logicalTypeOptions) => ({ logicalTypeOptions }));
const flags = fc.constantFrom(
  { required: true },
  { unique: true },

  { required: true, unique: true },
);
const counts = ruleWith(fc.record({ metric: fc.constantFrom('nullValues', 'duplicateValues', 'rowCount') }));
const surplus = trothRule(fc.constant({ metric: 'surplusRows' }), countLimit);

// Each family is a column's type, the promises that it can make, and the values that it can hold.
const families = {
  counts: { logicalType: 'integer', terms: fc.oneof(flags, counts, counts, surplus), value: small },
  numbers: {
    logicalType: 'integer',
    terms: fc.oneof(
      options({ minimum: small, exclusiveMaximum: small }),
      options({ exclusiveMinimum: small, maximum: small }),
      options({ multipleOf: fc.constantFrom(1, 2, 4) }),
      // With no null, a statistic always has a value, as a bound needs none.
      trothRule(fc.record({ statistic: fc.constantFrom('min', 'max', 'mean') }), limit),
      ruleWith(
        fc.record({
          id: fc.constant('q'),
          type: fc.constant('sql'),
          query: fc.constantFrom('SELECT max({property}) FROM {object}', 'SELECT min({property}) FROM {object}'),
        }),
        limit,
      ),
    ),
    value: small,
    hasNoNulls: true,
  },
  words: {
    logicalType: 'string',
    terms: fc.oneof(
      options({ minLength: small, maxLength: small, pattern: fc.constantFrom('^a', 'b$') }),
      someWords.map((values) => ({ enum: values })),
      ruleWith(someWords.map((validValues) => ({ metric: 'invalidValues', arguments: { validValues } }))),
      ruleWith(someWords.map((missingValues) => ({ metric: 'missingValues', arguments: { missingValues } }))),
    ),
    value: fc.constantFrom(...words),
  },
};

const contractOf = (properties: object[]) =>
  contractFromDocument(
    {
      apiVersion: 'v3.1.0',
      kind: 'DataContract',
      id: 'c',
      version: '1.0.0',
      status: 'active',
      schema: [{ name: 't', properties }],
    },
    { location: 'generated' },
  );

test.each(Object.keys(families))(
  'when no change to %s is breaking, data that passes the new contract passes the old',
  async (family) => {
    const { logicalType, terms, value, hasNoNulls } = families[family];
    const versions = fc.sample(fc.array(terms, { minLength: 1, maxLength: 2 }), { seed, numRuns: 70 }).map((parts) => ({
      logicalType,
      ...Object.assign({}, ...parts),
      quality: parts.flatMap((part) => part.quality ?? []),
    }));
    const columns = fc.sample(
      fc.array(hasNoNulls ? value : fc.option(value, { freq: 4 }), { minLength: 1, maxLength: 4 }),
      { seed, numRuns: 10 },
    );

    // One run judges every version, each as a column of its own with the same values.
    const together = contractOf(versions.map((version, index) => ({ name: `x${index}`, ...version })));
    for (const rule of together.tables[0].rules) rule.id = rule.column[0];
    const failing: Set<string>[] = [];
    for (const column of columns) {
      const data = column.map((cell) => Object.fromEntries(versions.map((_, index) => [`x${index}`, cell])));
      const { checks } = await runContract(together, { data });
      expect(checks.filter(({ result }) => result === 'error')).toEqual([]);
      failing.push(
        new Set(checks.filter(({ result }) => result === 'failed').map((check) => check.qualityId ?? check.field)),
      );
    }

    const contracts = versions.map((version) => contractOf([{ name: 'x', ...version }]));
    let witnessed = 0;
    for (const [from, old] of contracts.entries()) {
      for (const [to, next] of contracts.entries()) {
        if (from === to || diffContracts(old, next).some((change) => change.severity === 'BREAKING')) continue;
        const counter = columns.find((_, at) => !failing[at].has(`x${to}`) && failing[at].has(`x${from}`));
        expect(counter && { old: versions[from], next: versions[to], counter }).toBeUndefined();
        if (failing.some((names) => names.has(`x${from}`)) && failing.some((names) => !names.has(`x${to}`)))
          witnessed++;
      }
    }
    expect(witnessed).toBeGreaterThan(30);
  },
  60_000,
);
