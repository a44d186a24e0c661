// Sorts a table's rules into Akad's sections.

import { storedName, type Table } from '../../../contract/model.ts';
import type { Rule, Threshold } from '../../../contract/rules.ts';
import type { Scalar } from '../../../contract/scalars.ts';
import { isVariable, thresholdOf } from '../../../contract/threshold-variables.ts';
import { numberOrText } from '../../../support/decimal.ts';
import { compact, isNumeral, type Mapping } from '../../plain-data.ts';
import type { Coverage } from '../coverage.ts';
import { allowsNone } from '../fold-rules.ts';
import { Identifiers } from '../names.ts';

/** The inclusive range of row counts that a threshold allows, if it is a range. */
function rowRange(threshold: Threshold): Mapping | undefined {
  const value = Number(threshold.value);
  const ranges: Partial<Record<Threshold['operator'], Mapping>> = {
    '=': { min_rows: value, max_rows: value },
    '>=': { min_rows: Math.ceil(value) },
    '>': { min_rows: Math.floor(value) + 1 },
    '<=': { max_rows: Math.floor(value) },
    '<': { max_rows: Math.ceil(value) - 1 },
    between: { min_rows: Math.ceil(value), max_rows: Math.floor(Number('upper' in threshold && threshold.upper)) },
  };
  return ranges[threshold.operator];
}

/** Sorts a table's promises into Akad's `freshness`, `volume`, `quality` and `business_rules`. */
export class AkadRules {
  readonly #table: Table;
  readonly #freshness: Mapping = {};
  readonly #volume: Mapping = {};
  readonly #quality = new Map<string, Mapping>();
  readonly #businessRules: Mapping[] = [];
  readonly #ruleNames = new Identifiers();

  constructor(table: Table, coverage: Coverage) {
    this.#table = table;
    for (const column of table.columns) {
      const name = storedName(column);
      const isKey = table.primaryKey.length === 1 && table.primaryKey[0] === column.name;
      // Akad counts repeated nulls as duplicates.
      if (column.required && (column.unique || isKey)) {
        this.#limit(name, 'max_duplicate_percentage', 0);
        coverage.keep(column, 'unique');
        if (isKey) coverage.keep(table, 'primaryKey');
      }
      for (const [key, limit] of [
        ['minimum', 'min_value'],
        ['maximum', 'max_value'],
      ] as const) {
        coverage.write(
          column,
          key,
          (bound) => (isNumeral(bound) && this.#limit(name, limit, numberOrText(bound))) || undefined,
        );
      }
    }
    for (const rule of table.rules) if (rule.severity === 'error' && this.#add(rule)) coverage.keepRule(rule);
  }

  sections(): Mapping {
    const quality = [...this.#quality].map(([column, limits]) => ({ column, ...limits }));
    return { freshness: this.#freshness, volume: this.#volume, quality, business_rules: this.#businessRules };
  }

  #limit(column: string, key: string, value: Scalar): boolean {
    const limits = this.#quality.get(column) ?? {};
    this.#quality.set(column, limits);
    return addIfUnset(limits, { [key]: value });
  }

  #add(rule: Rule): boolean {
    const [name, nested] = rule.column ?? [];
    const threshold = thresholdOf(rule);
    if (nested !== undefined || (threshold && isVariable(threshold))) return false;
    const declared = this.#table.columns.find((own) => own.name === name);
    const column = declared ? storedName(declared) : name;
    switch (rule.kind) {
      case 'rowCount':
        return addIfUnset(this.#volume, rowRange(rule.threshold));
      case 'freshness':
        return (
          Object.keys(this.#freshness).length === 0 &&
          addIfUnset(this.#freshness, compact({ max_age_hours: rule.maxAgeSeconds / 3600, check_column: column }))
        );
      case 'expression':
        this.#businessRules.push(
          compact({
            name: this.#ruleNames.claim(rule.name ?? rule.id ?? 'rule'),
            expression: rule.expression,
            description: rule.description,
          }),
        );
        return true;
      case 'statistic': {
        const key = { 'min >=': 'min_value', 'max <=': 'max_value' }[
          `${rule.statistic} ${rule.threshold.operator}` as string
        ];
        return key !== undefined && column !== undefined && this.#limit(column, key, rule.threshold.value);
      }
      case 'nullValues':
      case 'duplicateValues': {
        if (
          column === undefined ||
          (rule.kind === 'duplicateValues' && (rule.columns || rule.counting !== 'surplusRows'))
        )
          return false;
        const isCap = allowsNone(rule.threshold) || (rule.unit === 'percent' && rule.threshold.operator === '<=');
        return (
          isCap &&
          this.#limit(
            column,
            rule.kind === 'nullValues' ? 'max_null_percentage' : 'max_duplicate_percentage',
            rule.threshold.value,
          )
        );
      }
      default:
        return false;
    }
  }
}

/** Akad has room for one limit of each kind. */
function addIfUnset(section: Mapping, limits: Mapping | undefined): boolean {
  const fits =
    limits !== undefined && Object.entries(limits).every(([key, value]) => (section[key] ?? value) === value);
  if (fits) Object.assign(section, limits);
  return fits;
}
