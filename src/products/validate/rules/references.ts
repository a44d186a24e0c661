// The rules on the columns that other manifests name.

import type { Place } from '../../../support/errors.ts';
import { didYouMean } from '../../../support/suggest.ts';
import { isNumeric, suitsType, typeOf } from '../../manifest/column-type.ts';
import type { OutputColumn } from '../../manifest/output-schema.ts';
import { columnNamed, columnsOf, type Product, placeOf } from '../../manifest/product.ts';
import type { QualityCheck } from '../../manifest/quality-schema.ts';
import { templateColumns } from '../../manifest/serving-schema.ts';
import { type Findings, type RuleReport, repeatsIn } from '../findings.ts';

/** The columns that `quality.yaml`, `serving.yaml` and `partitioning` name exist and suit their use. */
export function checkReferences(product: Product, findings: Findings): void {
  checkQuality(product, findings.rule('Cross-references', 'quality-columns'));
  checkServing(product, findings.rule('Cross-references', 'serving-columns'));
  const rule = findings.rule('Cross-references', 'partition-column');
  for (const { field, granularity } of product.manifests.output.partitioning) {
    const place = placeOf(product, 'output', 'partitioning', 0, 'field');
    const column = requireTime(product, rule, place, 'partitioning', field);
    if (columnNamed(product, '_partition'))
      rule.error(place, 'a partitioned product keeps the name "_partition" for its own use');
    if (column && granularity === 'hour' && typeOf(column).kind === 'date') {
      rule.error(place, `partitioning by hour needs a timestamp, and "${field}" is a date`);
    }
  }
}

export function requireColumn(
  product: Product,
  rule: RuleReport,
  place: Place,
  user: string,
  name: string,
  schema = 'output.yaml schema',
): OutputColumn | undefined {
  const column = columnNamed(product, name);
  if (column) return column;
  const hint = didYouMean(
    name,
    columnsOf(product).map((known) => known.name),
  );
  rule.error(place, `${user} references "${name}" not in ${schema}`, hint);
  return undefined;
}

function requireTime(
  product: Product,
  rule: RuleReport,
  place: Place,
  user: string,
  name: string,
): OutputColumn | undefined {
  const column = requireColumn(product, rule, place, user, name);
  if (!column || ['date', 'timestamp'].includes(typeOf(column).kind)) return column;
  rule.error(place, `${user} needs a date or timestamp, and "${name}" is ${column.type}`);
  return undefined;
}

function checkQuality(product: Product, rule: RuleReport): void {
  const { checks } = product.manifests.quality;
  for (const index of repeatsIn(checks.map((check) => check.name))) {
    rule.error(
      placeOf(product, 'quality', 'checks', index, 'name'),
      `check "${checks[index]?.name}" is declared twice`,
    );
  }
  for (const [index, check] of checks.entries()) {
    const at = (...path: PropertyKey[]): Place => placeOf(product, 'quality', 'checks', index, ...path);
    const user = `check "${check.name}"`;
    let column: OutputColumn | undefined;
    if (check.type === 'uniqueness') {
      for (const name of check.config.columns) requireColumn(product, rule, at('config', 'columns'), user, name);
    } else if (check.type === 'freshness') {
      requireTime(product, rule, at('config', 'column'), user, check.config.column);
    } else if ('config' in check && 'column' in check.config) {
      column = requireColumn(product, rule, at('config', 'column'), user, check.config.column);
    }
    const fault = faultOf(product, check, column);
    if (fault) rule.error(at('config'), `${user} ${fault}`);
  }
}

function faultOf(product: Product, check: QualityCheck, column: OutputColumn | undefined): string | undefined {
  if (check.type === 'custom_python') {
    return product.files.read(check.entrypoint) === undefined
      ? `names ${check.entrypoint}, which is missing`
      : undefined;
  }
  if (check.type === 'regex') {
    try {
      new RegExp(check.config.pattern);
    } catch (error) {
      return `has a pattern that does not parse: ${(error as Error).message}`;
    }
  }
  if (check.type !== 'range' && check.type !== 'volume') return undefined;
  const [low, high] =
    check.type === 'range' ? [check.config.min, check.config.max] : [check.config.min_rows, check.config.max_rows];
  if (low === undefined && high === undefined) return 'has no bound';
  if (typeof low === 'number' && typeof high === 'number' && low > high) return 'has a minimum above its maximum';
  if (!column) return undefined;
  const type = isNumeric(typeOf(column)) ? ({ kind: 'float' } as const) : typeOf(column);
  const unsuited = [low, high].find((bound) => bound !== undefined && !suitsType(bound, type));
  return unsuited === undefined
    ? undefined
    : `compares ${column.type} "${column.name}" with ${JSON.stringify(unsuited)}`;
}

function checkServing(product: Product, rule: RuleReport): void {
  for (const [index, endpoint] of product.manifests.serving.endpoints.entries()) {
    const at = (key: string): Place => placeOf(product, 'serving', 'endpoints', index, 'config', key);
    const requireAll = (key: string, names: string[] = []): void => {
      for (const name of names) requireColumn(product, rule, at(key), key, name);
    };
    if (endpoint.type === 'lookup') {
      const { index_columns, tracked_columns, history_mode } = endpoint.config;
      requireAll('index_columns', index_columns);
      requireAll('tracked_columns', tracked_columns);
      if (history_mode !== 'current' && !tracked_columns) {
        rule.error(at('history_mode'), `history_mode ${history_mode} needs tracked_columns`);
      }
    } else if (endpoint.type === 'realtime') {
      requireAll('key_template', templateColumns(endpoint.config.key_template ?? ''));
      requireAll('include_columns', endpoint.config.include_columns);
    } else if (endpoint.type === 'timeseries' && endpoint.config.time_column) {
      requireTime(product, rule, at('time_column'), 'time_column', endpoint.config.time_column);
    }
  }
}
