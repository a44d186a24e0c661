// Takes a product's measures on its cluster.

import { isDeepStrictEqual } from 'node:util';
import type { Run } from '../../checks/run.ts';
import type { Contract } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Rule } from '../../contract/rules.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { RunOptions } from '../../run/options.ts';
import { runContract } from '../../run/run-contract.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { refuseQuery } from '../../sql/guard/tokens.ts';
import { fillPlaceholders } from '../../sql/rule-sql.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { parquetRelation } from '../logic/sandbox.ts';
import { engineType, typeOf } from '../manifest/column-type.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { columnNamed, type Product, placeOf } from '../manifest/product.ts';
import { boundsOf, calendarOf } from '../partitions.ts';
import { openTable, readSnapshot } from '../product-table.ts';
import type { GateRequest } from '../run/check-request.ts';
import type { Step } from '../run/step.ts';
import type { Cluster } from './cluster.ts';
import { requote } from './confine.ts';
import { Workspace } from './workspace.ts';

/**
 * Has the cluster take the gate's measures on the staged rows, which are the ones that would be committed.
 * Nothing when `auto` leaves the checks to DuckDB.
 */
export async function checkOnCluster(
  cluster: Cluster,
  request: GateRequest,
  contract: Contract,
  options: RunOptions,
): Promise<Run | undefined> {
  const { step, host } = request;
  const database = await DuckDb.open({ memoryLimit: options.memoryLimit, signal: host.signal });
  try {
    const run = await Workspace.use(cluster, step.product, host, async (workspace) => {
      const source = (context: SourceContext): Promise<Source> => gateSource(workspace, database, request, context);
      const tables = contract.tables.map(async (table) => ({
        ...table,
        rules: await Promise.all(table.rules.map((rule) => ruleOnCluster(rule, step, workspace, database))),
      }));
      return runContract({ ...contract, tables: await Promise.all(tables) }, { ...options, source });
    });
    return cluster.isAuto && run.checks.some(({ result }) => result === 'error') ? undefined : run;
  } catch (error) {
    if (cluster.isAuto && error instanceof TrothError && error.code === 'query-refused') return undefined;
    throw error;
  } finally {
    database.close();
  }
}

/** Stages each table as the checker asks for it. */
async function gateSource(
  workspace: Workspace,
  database: DuckDb,
  request: GateRequest,
  context: SourceContext,
): Promise<Source> {
  const source = await workspace.source(context);
  const staged = new Set<string>();
  return {
    close: () => source.close(),
    async open(table) {
      if (!staged.has(table.name)) await workspace.addTable(database, table.name, await rowsOf(table.name, request));
      staged.add(table.name);
      return source.open(table);
    },
  };
}

async function rowsOf(name: string, { context, step, scratch, path }: GateRequest): Promise<string> {
  const referenced = [...step.references.values()].find((other) => tableName(other.name) === name);
  if (!referenced) return parquetRelation(path).query;
  const table = await openTable(context, referenced);
  const snapshot = await table.latest();
  if (!snapshot) throw new TrothError('input-unavailable', `${referenced.name} has not published yet`);
  return (await readSnapshot(referenced, table, snapshot, scratch)).query;
}

/** The same rule in the cluster's SQL. It throws for one that is not confined to the staged rows. */
async function ruleOnCluster(rule: Rule, step: Step, workspace: Workspace, database: DuckDb): Promise<Rule> {
  const { engine } = workspace;
  const table = tableName(step.product.name);
  const from = engine.dialect.quoteName(table);
  // The checker fills in placeholders too, and must find none left: what it runs has to be what was inspected.
  const withValues = (written: string): string => {
    const sql = fillPlaceholders(requote(written, engine), { table: from });
    return fillPlaceholders(sql, {}) === sql ? sql : refuseQuery('it holds a placeholder within a placeholder');
  };
  if (rule.kind === 'sql') {
    const query = withValues(rule.query);
    workspace.assertConfined(query, [table]);
    return { ...rule, query };
  }
  if (rule.kind !== 'predicate') return rule;
  const sql = (await timeCondition(rule, step, engine.dialect, database)) ?? withValues(rule.sql);
  workspace.assertConfined(`SELECT (${sql}\n) FROM ${from}`, [table]);
  return { ...rule, sql };
}

/** The partition's rule and ranges of times compare a column with text, which only DuckDB reads as a time. */
async function timeCondition(rule: Rule, step: Step, dialect: Dialect, database: DuckDb): Promise<string | undefined> {
  const { product, period, isKeyed } = step;
  const column = columnNamed(product, rule.column?.[0] ?? '');
  if (!column || !['date', 'timestamp'].includes(typeOf(column).kind)) return undefined;
  const type = parsePhysicalType(engineType(typeOf(column)));
  const name = dialect.quoteName(column.name);
  const compare = async (operator: string, bound: unknown): Promise<string> => {
    if (bound === undefined) return 'true';
    const plain = type.family === 'date' ? '$1::DATE' : '$1::TIMESTAMPTZ::TIMESTAMP';
    const [row] = await database.rows<{ text: string }>(`SELECT ${plain}::VARCHAR AS text`, [String(bound)]);
    return `${name} ${operator} ${dialect.timeLiteral(present(row?.text), type)}`;
  };
  const range = rangeOf(product, rule);
  if (range) return `${name} IS NULL OR (${await compare('>=', range.min)} AND ${await compare('<=', range.max)})`;
  const [start, end] = isKeyed ? boundsOf(period, calendarOf(product)) : ['0001-01-01', '9999-12-31'];
  return `${await compare('>=', start)} AND ${await compare(isKeyed ? '<' : '<=', end)}`;
}

/** The partition's rule may share a check's name, but not its place. */
function rangeOf(product: Product, rule: Rule): { min?: unknown; max?: unknown } | undefined {
  const { checks } = product.manifests.quality;
  const check = checks.find((_, index) => isDeepStrictEqual(placeOf(product, 'quality', 'checks', index), rule.place));
  return check?.type === 'range' && check.name === rule.name ? check.config : undefined;
}
