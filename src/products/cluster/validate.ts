// Checks the SQL of a product that runs on a cluster.

import { tokenize } from '../../sql/guard/tokens.ts';
import type { TrothError } from '../../support/errors.ts';
import { renderSql, type Upstreams } from '../logic/template.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { connectorInputs, logicPlace, type Product, placeOf } from '../manifest/product.ts';
import { calendarOf, lastCompletePeriod } from '../partitions.ts';
import type { Findings } from '../validate/findings.ts';
import { ownCheckSql } from './check-sql.ts';
import type { ClusterKind } from './cluster.ts';
import { assertConfined, requote } from './confine.ts';
import { clusterEngines } from './engines.ts';

/** DuckDB cannot bind a cluster's dialect, so this checks only that the SQL keeps to its own tables. */
export function checkClusterSql(product: Product, kind: ClusterKind, upstreams: Upstreams, findings: Findings): void {
  const engine = clusterEngines[kind];
  if (product.runtime !== 'sql') {
    const message = `engine "${kind}" runs SQL, not ${product.runtime}`;
    findings.rule('Run plan', 'compute').error(placeOf(product, 'compute', 'engine'), message, 'Use engine: auto.');
    return;
  }
  const [intents, logic] = [findings.rule('Cross-references', 'XVAL-021'), findings.rule('Run plan', 'logic')];
  try {
    const sql = requote(renderSql(product, lastCompletePeriod(new Date(), calendarOf(product)), upstreams), engine);
    // A connector's nested tables are known only once it has been read.
    const nested = tokenize(sql, engine.rules)
      .map(({ value }) => value.toLowerCase())
      .filter((name) => connectorInputs(product).some(({ id }) => name.startsWith(`${tableName(id)}__`)));
    assertConfined(sql, engine, [...product.manifests.inputs.inputs.map(({ id }) => tableName(id)), ...nested]);
  } catch (error) {
    const { code, place = logicPlace(product), message, hint } = error as TrothError;
    (code === 'XVAL-021' ? intents : logic).error(place, message, hint);
  }
  const quality = findings.rule('Cross-references', 'quality-sql');
  for (const { name, index, sql } of ownCheckSql(product)) {
    try {
      assertConfined(requote(sql, engine), engine, [tableName(product.name)]);
    } catch (error) {
      const { message, hint } = error as TrothError;
      quality.error(placeOf(product, 'quality', 'checks', index), `check "${name}": ${message}`, hint);
    }
  }
}
