// Translates the contracts of Soda 4.

import { isRecord } from '../../support/records.ts';
import {
  aggregate,
  aggregateQuery,
  failedRows,
  foreignKey,
  missing,
  type Setting,
  scopeOf,
  validity,
} from './soda-measures.ts';
import { CheckWriter, type Mapping, type Translation, Untranslatable } from './translation.ts';

const operators: Record<string, string> = {
  must_be: 'mustBe',
  must_not_be: 'mustNotBe',
  must_be_greater_than: 'mustBeGreaterThan',
  must_be_greater_than_or_equal: 'mustBeGreaterOrEqualTo',
  must_be_less_than: 'mustBeLessThan',
  must_be_less_than_or_equal: 'mustBeLessOrEqualTo',
};

/** The table's name is the last part of `source/database/schema/table`. */
const tableOf = (dataset: unknown): string => String(dataset).replace(/.*\//, '');
const recordsIn = (list: unknown): Mapping[] => (Array.isArray(list) ? list.filter(isRecord) : []);

/** One operator for each rule. */
function limitsOf(threshold: Mapping): Mapping[] {
  return Object.entries(threshold).flatMap(([key, value]): Mapping[] => {
    if (Object.hasOwn(operators, key)) return [{ [String(operators[key])]: value }];
    if (!isRecord(value)) throw new Untranslatable(`"${key}" has no equivalent`);
    if (key === 'must_be_between')
      return limitsOf(Object.fromEntries(Object.entries(value).map(([end, bound]) => [`must_be_${end}`, bound])));
    const { less_than: low, greater_than: high } = value;
    if (key === 'must_be_not_between' && low !== undefined && high !== undefined)
      return [{ mustNotBeBetween: [low, high] }];
    throw new Untranslatable(`this form of "${key}" has no equivalent`);
  });
}

/** A check's own key wins over its column's. */
function settingsOf(check: CheckWriter, column: Mapping): Setting {
  return (spaced) => {
    // Soda 4 has no named formats: its `valid_format` holds a regex.
    if (spaced.endsWith('format')) return undefined;
    const key = spaced.replace('regex', 'format').replaceAll(' ', '_');
    const value = check.take(key) ?? column[key] ?? undefined;
    return isRecord(value) && spaced.endsWith('regex') ? value.regex : value;
  };
}

function invalid(check: CheckWriter, name: string | undefined, column: Mapping): Mapping {
  const setting = settingsOf(check, column);
  const reference = setting('valid reference data');
  if (!isRecord(reference)) return validity(check, name, setting);
  if (Object.keys(column).some((key) => /^(missing|invalid|valid(?!_reference))_/.test(key)))
    throw new Untranslatable('reference data beside other valid or missing values has no equivalent');
  return foreignKey(check, [String(name)], tableOf(reference.dataset), [String(reference.column)]);
}

function measureOf(check: CheckWriter, type: string, column: Mapping, scope: Mapping): Mapping {
  const name = column.name === undefined ? undefined : String(column.name);
  if (column.column_expression) throw new Untranslatable('"column_expression" has no equivalent');
  // Soda leaves a column's missing and invalid values out of these.
  if (
    ['duplicate', 'aggregate'].includes(type) &&
    Object.keys(column).some((key) => /^(missing|invalid|valid)_/.test(key))
  )
    throw new Untranslatable('its column has missing or valid values of its own');
  switch (type) {
    case 'row_count':
      return { metric: 'rowCount', ...scope };
    case 'missing':
      return { ...missing(check, name, settingsOf(check, column)), ...scope };
    case 'invalid':
      return { ...invalid(check, name, column), ...scope };
    case 'duplicate': {
      if (name !== undefined)
        return {
          metric: 'surplusRows',
          column: check.column(name),
          ...scopeOf([scope.where, '{property} IS NOT NULL']),
        };
      const properties = [check.take('columns')].flat().map((each) => check.column(each));
      return { metric: 'surplusRows', arguments: { properties }, ...scope };
    }
    case 'aggregate':
      return aggregate(check, String(check.take('function')), [String(name)], scope);
    case 'failed_rows':
      return failedRows(check.take('expression'), check.take('query'), scope);
    case 'metric':
      return { query: check.take('query') ?? aggregateQuery(check.take('expression'), scope) };
    default:
      throw new Untranslatable(`the check ${type} has no equivalent`);
  }
}

function writeSchemaCheck(check: CheckWriter, columns: Mapping[], info: Mapping): void {
  const [hasExtra, isUnordered] = [check.take('allow_extra_columns'), check.take('allow_other_column_order')];
  if (hasExtra && !isUnordered) throw new Untranslatable('the order of some columns among others has no equivalent');
  const match = hasExtra ? 'all' : isUnordered ? 'only' : 'ordered';
  check.addTrothRule({ columns: columns.map(({ name }) => name), match }, info);
  for (const { name, data_type: type, character_maximum_length, numeric_precision, numeric_scale } of columns) {
    const sizes = [character_maximum_length, numeric_precision, numeric_scale].filter((size) => size !== undefined);
    if (type) check.declareType(name, { physicalType: `${type}${sizes.length > 0 ? `(${sizes.join()})` : ''}` });
  }
}

function writeCheck(check: CheckWriter, type: string, column: Mapping, contract: Mapping): void {
  for (const describing of ['qualifier', 'attributes', 'store_failed_rows']) check.take(describing);
  const { metric, unit, level, ...threshold } = (check.take('threshold') ?? {}) as Mapping;
  const name = check.take('name');
  const info = { ...(name !== undefined && { name: String(name) }), ...(level === 'warn' && { severity: 'warning' }) };
  const scope = scopeOf([contract.filter, check.take('filter')]);
  const stated = limitsOf(threshold);
  if (type === 'schema') writeSchemaCheck(check, recordsIn(contract.columns), info);
  else if (type === 'freshness') {
    const age = stated.length === 1 ? (stated[0]?.mustBeLessThan ?? stated[0]?.mustBeLessOrEqualTo) : undefined;
    if (age === undefined) throw new Untranslatable('its threshold is not a greatest age');
    const time = check.column(check.take('column') ?? column.name);
    check.addTrothRule({ freshness: `${age} ${unit ?? 'hour'}`, column: time, ...scope }, info);
  } else {
    const measure = measureOf(check, type, column, scope);
    if (metric === 'percent' && 'query' in measure) throw new Untranslatable('a query has no percentage');
    const usual = ['aggregate', 'metric'].includes(type)
      ? {}
      : type === 'row_count'
        ? { mustBeGreaterThan: 0 }
        : { mustBe: 0 };
    for (const limit of stated.length > 0 ? stated : [usual])
      check.addTrothRule({ ...measure, ...limit, ...(metric === 'percent' && { unit: metric }) }, info);
  }
}

export const isSodaContract = (document: unknown): document is Mapping => isRecord(document) && 'dataset' in document;

export function translateSodaContract(contract: Mapping): Translation[] {
  const table = tableOf(contract.dataset);
  const owners = [...recordsIn(contract.columns), { checks: contract.checks } as Mapping];
  return owners.flatMap((column) =>
    (Array.isArray(column.checks) ? column.checks : []).map((written) => {
      const [[type = '', keys] = []] = isRecord(written) ? Object.entries(written) : [[String(written), {}] as const];
      const check = new CheckWriter(keys);
      const label = column.name === undefined ? type : `${type}(${column.name})`;
      return check.translate({ table, label }, () => writeCheck(check, type, column, contract));
    }),
  );
}
