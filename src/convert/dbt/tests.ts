// A table's promises as dbt tests, and its freshness as a source's.

import { createHash } from 'node:crypto';
import { type Column, storedName, type Table } from '../../contract/model.ts';
import { type Rule, withoutModifiers } from '../../contract/rules.ts';
import { allowsNone } from '../export/fold-rules.ts';
import { isPlainName, plainName } from '../export/names.ts';
import type { SqlScope } from '../export/sql/types.ts';
import { allowedJsonValues } from '../export/value-type.ts';
import { compact, isNumeral, type Mapping } from '../plain-data.ts';

export interface DbtTest {
  /** Unset for a test of the table. */
  column?: Column | undefined;
  name: string;
  arguments?: Mapping;
  config?: Mapping;
}

export interface TestScope extends SqlScope {
  tables: Table[];
  /** The Jinja call that names a table, if dbt knows it. */
  reference(table: Table): string | undefined;
  /** Whether the project gets `ownTests`. */
  hasOwnTests: boolean;
}

/** What dbt's four tests cannot say. With these a project needs no package. */
export const ownTests = `{# Written by troth dbt sync. Do not edit. #}

{% test troth_condition(model, condition) %}
select * from {{ model }} where not ({{ condition }})
{% endtest %}

{% test troth_unique(model, columns) %}
select {{ columns | join(', ') }} from {{ model }}
where {{ columns | join(' is not null and ') }} is not null
group by {{ columns | join(', ') }} having count(*) > 1
{% endtest %}
`;

/** dbt renders every text as Jinja; this one renders as itself. */
export function inert(text: string | undefined): string | undefined {
  return text?.replace(/\{(?=[{%#])/g, "{{ '{' }}");
}

// dbt puts a quoted name into its tests without escaping it.
const isTestable = (column: Column): boolean => !/["`\]{]/.test(storedName(column));

function sqlName(column: Column, { dialect }: SqlScope): string {
  return isPlainName(storedName(column)) ? storedName(column) : (inert(dialect.name(storedName(column))) as string);
}

function acceptedValues(column: Column, { dialect }: SqlScope): Mapping | undefined {
  const values = allowedJsonValues(column);
  // The test quotes each value without escaping it, so anything but plain text is given as a ready literal.
  if (values?.every((value) => typeof value === 'string' && !/['\\{]/.test(value))) return { values };
  return (
    values && {
      values: values.map((value) => (typeof value === 'string' ? inert(dialect.text(value)) : value)),
      quote: false,
    }
  );
}

const comparisons = { minimum: '>=', exclusiveMinimum: '>', maximum: '<=', exclusiveMaximum: '<' } as const;
const lengths = { minLength: '>=', maxLength: '<=' } as const;

function columnTests(table: Table, column: Column, scope: TestScope): DbtTest[] {
  const { coverage } = scope;
  const isSoleKey = table.primaryKey.length === 1 && coverage.keep(table, 'primaryKey')[0] === column.name;
  const accepted = coverage.write(column, 'allowedValues', () => acceptedValues(column, scope));
  const tests: DbtTest[] = [];
  if (coverage.keep(column, 'required')) tests.push({ column, name: 'not_null' });
  if (coverage.keep(column, 'unique') || isSoleKey) tests.push({ column, name: 'unique' });
  if (accepted) tests.push({ column, name: 'accepted_values', arguments: accepted });
  if (!scope.hasOwnTests) return tests;
  const name = sqlName(column, scope);
  const conditions = [
    ...Object.entries(comparisons).map(([key, sign]) =>
      coverage.write(column, key as keyof typeof comparisons, (limit) =>
        isNumeral(limit) ? `${name} ${sign} ${limit}` : undefined,
      ),
    ),
    ...Object.entries(lengths).map(([key, sign]) =>
      coverage.write(column, key as keyof typeof lengths, (limit) => `length(${name}) ${sign} ${limit}`),
    ),
  ];
  return [...tests, ...conditions.flatMap((condition) => (condition ? conditionTest(condition) : []))];
}

const conditionTest = (condition: string): DbtTest => ({
  name: 'troth_condition',
  arguments: { condition: inert(condition) },
});

function uniqueTest(table: Table, names: string[], scope: TestScope): DbtTest | undefined {
  const columns = names.flatMap((name) => table.columns.find((own) => own.name === name) ?? []);
  if (columns.length < names.length || !columns.every(isTestable)) return undefined;
  if (columns.length === 1) return { column: columns[0], name: 'unique' };
  const args = { columns: columns.map((column) => sqlName(column, scope)) };
  return scope.hasOwnTests ? { name: 'troth_unique', arguments: args } : undefined;
}

const topColumn = (table: Table | undefined, path: readonly string[] | undefined): Column | undefined =>
  table?.columns.find((own) => path?.length === 1 && own.name === path[0] && isTestable(own));

/** Only a rule that allows no offending row has a test. */
function plainTest(table: Table, whole: Rule, scope: TestScope): DbtTest | undefined {
  const rule = withoutModifiers(whole);
  if (whole.kind === 'modified' && (whole.groupBy || whole.tolerance)) return undefined;
  if ('threshold' in rule && rule.threshold && !allowsNone(rule.threshold)) return undefined;
  const column = topColumn(table, rule.column);
  switch (rule.kind) {
    case 'nullValues':
      return column && { column, name: 'not_null' };
    case 'duplicateValues':
      return rule.counting === 'repeatedValues' && (rule.columns || column)
        ? uniqueTest(table, rule.columns ?? [String(column?.name)], scope)
        : undefined;
    case 'invalidValues': {
      const args =
        column &&
        rule.validValues &&
        !rule.pattern &&
        acceptedValues({ ...column, allowedValues: rule.validValues }, scope);
      return args ? { column, name: 'accepted_values', arguments: args } : undefined;
    }
    case 'foreignKey': {
      const { contract, server, table: name, columns } = rule.target;
      const target = scope.tables.find((own) => own.name === name && !contract && !server);
      const [from, field, to] = [
        topColumn(table, rule.columns[0]),
        topColumn(target, columns[0]),
        target && scope.reference(target),
      ];
      if (rule.columns.length > 1 || !from || !field || !to) return undefined;
      return { column: from, name: 'relationships', arguments: { to, field: sqlName(field, scope) } };
    }
    case 'predicate':
      return scope.hasOwnTests ? conditionTest(`case when ${rule.sql} then 1 else 0 end = 1`) : undefined;
    case 'sql': {
      const [, condition] = /^SELECT count\(\*\) FROM \{object\} WHERE NOT \(([^{]*)\)$/.exec(rule.query) ?? [];
      return condition && scope.hasOwnTests ? conditionTest(condition) : undefined;
    }
    default:
      return undefined;
  }
}

/** The table's rules must have been folded into its columns. */
export function testsOf(table: Table, scope: TestScope): DbtTest[] {
  const tests = table.columns.filter(isTestable).flatMap((column) => columnTests(table, column, scope));
  const ofKey = table.primaryKey.length > 1 && uniqueTest(table, table.primaryKey, scope);
  if (ofKey) {
    scope.coverage.keep(table, 'primaryKey');
    tests.push(ofKey);
  }
  for (const rule of table.rules) {
    const test = plainTest(table, rule, scope);
    if (!test) continue;
    scope.coverage.keepRule(rule);
    const where = rule.kind === 'modified' ? inert(rule.where) : undefined;
    tests.push({ ...test, config: compact({ severity: rule.severity === 'warning' ? 'warn' : undefined, where }) });
  }
  return [...new Map(tests.map((test) => [testKey(test), test])).values()];
}

/** The same for two tests that check the same. */
export function testKey({ column, name, arguments: args = {}, config = {} }: DbtTest): string {
  const values = Array.isArray(args.values) && {
    values: args.values.map((value) => String(value).replace(/^'(.*)'$/s, '$1')).sort(),
  };
  return JSON.stringify([
    column && storedName(column).toLowerCase(),
    name,
    values || args,
    config.severity,
    config.where,
  ]);
}

export interface TestStyle {
  /** For dbt before 1.10, which has no `arguments`. */
  isFlat?: boolean;
  config?: Mapping;
  /** dbt makes a test's name from its arguments alone, and refuses two of one name. */
  needsName?: boolean;
}

/** A test as an entry of `data_tests`. */
export function testEntry(table: Table, test: DbtTest, { isFlat, config, needsName }: TestStyle = {}): unknown {
  const hash = createHash('sha1').update(testKey(test)).digest('hex').slice(0, 6);
  const isNamed = needsName || !test.column || test.config?.where !== undefined;
  const parts = [test.name, table.name, test.column?.name, hash].filter(Boolean);
  const body = compact({
    name: isNamed ? plainName(parts.join('_')) : undefined,
    ...(isFlat ? test.arguments : { arguments: test.arguments }),
    config: { ...test.config, ...config },
  });
  return Object.keys(body).length > 0 ? { [test.name]: body } : test.name;
}

export const periodSeconds: Record<string, number> = { day: 86_400, hour: 3600, minute: 60 };

/** A source's `loaded_at_field` and `freshness`, from the rules on the first column that has any. */
export function freshnessOf(table: Table, { coverage }: SqlScope): Mapping | undefined {
  const freshness: Mapping = {};
  let first: { field: string; filter: string | undefined } | undefined;
  for (const whole of table.rules) {
    const rule = withoutModifiers(whole);
    const [field = '', nested] = rule.column ?? [];
    if (rule.kind !== 'freshness' || !isPlainName(field) || nested || (whole.kind === 'modified' && whole.groupBy))
      continue;
    const filter = whole.kind === 'modified' ? whole.where : undefined;
    const [period, seconds] = Object.entries(periodSeconds).find(([, each]) => rule.maxAgeSeconds % each === 0) ?? [];
    const key = rule.severity === 'warning' ? 'warn_after' : 'error_after';
    first ??= { field, filter };
    if (!seconds || first.field !== field || first.filter !== filter || key in freshness) continue;
    freshness[key] = { count: rule.maxAgeSeconds / seconds, period };
    coverage.keepRule(whole);
  }
  if (!first || Object.keys(freshness).length === 0) return undefined;
  const { field, filter } = first;
  const stored = storedName(table.columns.find(({ name }) => name === field) ?? { name: field });
  return { loaded_at_field: stored, freshness: compact({ ...freshness, filter: inert(filter) }) };
}
