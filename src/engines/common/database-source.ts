// Makes a source of any database's pool, dialect and catalog.

import type { TypeEquivalence } from '../../checks/shape.ts';
import { declaredType } from '../../contract/declared-type.ts';
import { isSensitive, storedName, type Table } from '../../contract/model.ts';
import type { Catalog, CatalogColumn, CatalogTable } from '../../sql/catalog.ts';
import type { Dialect, Driver, Relation, Value } from '../../sql/dialect.ts';
import { guardQuery, type QueryRules } from '../../sql/guard/query-guard.ts';
import { refuseQuery } from '../../sql/guard/tokens.ts';
import { type Job, pending } from '../../sql/job.ts';
import { explainBySql, type Shortcut } from '../../sql/measure.ts';
import type { Target } from '../../sql/probes.ts';
import type { Dataset, Source, SourceContext } from '../../sql/source.ts';
import { sqlDataset, type TableOnEngine, targetOf } from '../../sql/sql-dataset.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { foldName } from '../../support/names.ts';
import { didYouMean } from '../../support/suggest.ts';
import { type Ask, declaredColumn, nameOf } from './catalog.ts';
import { matchPatternsHere } from './client-patterns.ts';
import { withoutValues } from './failures.ts';
import { withKeySamples } from './key-statements.ts';
import type { Pool } from './pool.ts';
import type { ServerSettings } from './server-settings.ts';
import { shareSamples } from './shared-samples.ts';
import { timedQuery } from './timed-query.ts';

/** An engine's own quicker ways to some of one table's readings. */
export interface TableShortcuts {
  /** Takes those that the catalog proves. */
  prove(jobs: Job[]): Promise<void>;
  /** Takes counts of the rows of the whole table. It gives the row count if it took them. */
  count(jobs: Job[], target: Target): Promise<number | undefined>;
}

/** All that differs from one kind of database to the next. */
export interface Database {
  /** Where the tables are, free of secrets: `postgres://host:5432/shop`. */
  location: string;
  /** What holds the schemas, for `{database}`, `{catalog}` and `{project}`. */
  container?: string | undefined;
  /** Whether the container is part of a table's name in Troth's own SQL. */
  namesContainer?: boolean;
  /** Set where the server would look for a bare name in another schema. */
  needsSchema?: boolean;
  pool: Pool;
  dialect: Dialect;
  rules: QueryRules;
  /** A further check on a contract's SQL, by the engine's own parser. */
  assertReadOnly?(sql: string): Promise<void>;
  /** Of the server's own schema or, for a name such as `mart.daily`, of another. */
  catalog(ask: Ask, schema?: string): Catalog;
  shortcuts?: ((ask: Ask, table: CatalogTable) => TableShortcuts) | undefined;
  /** Set where a contract's physical types are compared with the catalog's. Elsewhere the values must fit them. */
  physicalTypes?: TypeEquivalence;
  /** For a database whose stored types leave open how a column is meant. */
  adapt?(column: CatalogColumn, table: Table): CatalogColumn;
  /** `sql` names the column. */
  value?(sql: string, column: CatalogColumn, table: Table, alias: string): Value;
}

export async function findTable(name: string, catalog: Catalog, location: string): Promise<CatalogTable> {
  const candidates = await catalog.lookUp(name);
  const found =
    candidates.find((candidate) => nameOf(candidate) === name) ?? (candidates.length === 1 ? candidates[0] : undefined);
  if (found) return found;
  if (candidates.length > 1) {
    throw new TrothError(
      'table-ambiguous',
      `${name} could be any of ${candidates.map(nameOf).join(', ')} in ${location}`,
      {
        hint: 'Give its exact name as physicalName.',
      },
    );
  }
  throw new TrothError('table-missing', `There is no table ${name} in ${location}`, {
    hint:
      didYouMean(name, await catalog.tableNames()) ?? 'Check its name and schema, and that this account may read it.',
  });
}

/** Takes as few statements as it can, since each is a scan that a server charges for. */
export function databaseDataset(found: TableOnEngine, own?: TableShortcuts): Dataset {
  const shortcut: Shortcut = async (jobs, whole, { filter }) => {
    await matchPatternsHere(jobs, whole);
    await own?.prove(jobs);
    shareSamples(jobs, whole);
    const target = withKeySamples(pending(jobs), whole);
    return own && filter === undefined ? { ...target, countFirst: () => own.count(jobs, target) } : target;
  };
  return {
    ...sqlDataset(found, shortcut),
    explain: (requests, options) => explainBySql(requests, targetOf(found), options, shortcut),
  };
}

/** JSON can hold any kind of value, so its type alone does not show that each row has an object, or an array. */
function withJsonKind(column: CatalogColumn, table: Table, { dialect, physicalTypes }: Database): CatalogColumn {
  if (column.type.family !== 'json' || !dialect.fromJson) return column;
  const { logical = '', physical } = declaredType(declaredColumn(table, column.name));
  const isJudgedByCatalog = physical !== undefined && physicalTypes !== undefined;
  return !isJudgedByCatalog && ['object', 'map', 'array'].includes(logical) ? { ...column, readByValue: true } : column;
}

/** `o.items` may be an alias's array or another schema's table, and only the server knows which it would take. */
async function assertNoTable(path: string[], { quoteName }: Dialect, query: Driver['query']): Promise<void> {
  const failure = await query(`SELECT 1 FROM ${path.map(quoteName).join('.')} WHERE 1 = 0`).then(
    () => '',
    describeError,
  );
  if (!/not found|does not exist|invalid project/i.test(failure))
    refuseQuery(`it reads ${path.join('.')}, which the contract does not declare`);
}

export function databaseSource(database: Database, settings: ServerSettings, context: SourceContext): Source {
  const { dialect, container, location } = database;
  const query = timedQuery(database.pool, settings, context);
  const ask: Ask = async (sql) => (await query(sql)).rows;
  const catalog = database.catalog(ask);
  const readable = {
    paths: [] as string[][],
    qualifiedPaths: [] as string[][],
    variable: settings.variable('EXTRA_TABLES'),
    extra: settings.get('EXTRA_TABLES'),
  };
  let hidesValues = false;
  const driver: Driver = {
    query: (sql, options) =>
      query(sql, options).catch((error) => Promise.reject(hidesValues ? withoutValues(error, sql) : error)),
    async assertReadOnly(sql) {
      for (const path of guardQuery(sql, database.rules, readable)) await assertNoTable(path, dialect, query);
      await database.assertReadOnly?.(sql);
    },
  };

  /** `mart.daily` is the table of that whole name if there is one, and otherwise `daily` in the schema `mart`. */
  async function locate(name: string): Promise<{ found: CatalogTable; owner: Catalog }> {
    const [, schema, own = ''] = /^([^.]+)\.([^.]+)$/.exec(name) ?? [];
    if (schema === undefined || (await catalog.lookUp(name).catch(() => [])).length > 0)
      return { found: await findTable(name, catalog, location), owner: catalog };
    const owner = database.catalog(ask, schema);
    // An engine that has no schemas answers for its only one.
    const lookUp: Catalog['lookUp'] = async (each) =>
      (await owner.lookUp(each)).filter(({ path }) => foldName(path[0] ?? '') === foldName(schema));
    return { found: await findTable(own, { ...owner, lookUp }, `the schema ${schema}, beside ${location}`), owner };
  }

  async function open(table: Table): Promise<Dataset> {
    const { found, owner } = await locate(storedName(table));
    const isElsewhere = owner !== catalog;
    const fullPath = container === undefined ? found.path : [container, ...found.path];
    const needsSchema = isElsewhere || database.needsSchema;
    (needsSchema ? readable.qualifiedPaths : readable.paths).push(fullPath);
    hidesValues ||= table.columns.some(isSensitive);
    const [schema = '', name = ''] = found.path.map(dialect.quoteName);
    const quotedContainer = container === undefined ? schema : dialect.quoteName(container);
    const columns = found.columns.map((column) =>
      withJsonKind(database.adapt?.(column, table) ?? column, table, database),
    );
    const relation: Relation = {
      from: (database.namesContainer ? fullPath : found.path).map(dialect.quoteName).join('.'),
      name,
      value(stored) {
        const column = stored as CatalogColumn;
        const sql = dialect.quoteName(column.name);
        const value =
          database.value?.(sql, column, table, name) ?? typedValue(column.read?.(sql) ?? sql, column.type, dialect);
        if (!column.readByValue || value.written || value.type.family !== 'json') return value;
        return dialect.fromJson?.(value.sql, declaredColumn(table, column.name)) ?? value;
      },
    };
    const dataset = databaseDataset(
      {
        dialect,
        driver,
        table,
        relation,
        location: `${location}/${isElsewhere ? found.path.join('.') : nameOf(found)}`,
        notes: found.hasHiddenRows ? ['Row-level security limits the rows that this account sees'] : [],
        shape: { columns, catalog: database.physicalTypes },
        placeholders: {
          table: name,
          schema,
          dataset: schema,
          database: quotedContainer,
          catalog: quotedContainer,
          project: quotedContainer,
          ...(needsSchema && { qualified: `${schema}.${name}` }),
        },
      },
      database.shortcuts?.(ask, found),
    );
    return { ...dataset, keys: async () => (await owner.keys?.(found)) ?? [] };
  }
  return { open, catalog, close: () => database.pool.close() };
}
