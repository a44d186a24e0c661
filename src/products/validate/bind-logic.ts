// Binds a product's SQL against empty inputs.

import type { DuckDBConnection } from '@duckdb/node-api';
import { DuckDb } from '../../duckdb/duckdb.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import { type Place, TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { emptyTable, findMismatches, type SeenColumn } from '../logic/cast.ts';
import { engineComplaint, sqlError, tablesNamedIn } from '../logic/sandbox.ts';
import { lineAt, renderSql, type Upstreams } from '../logic/template.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { columnNamed, columnsOf, connectorInputs, logicPlace, type Product, placeOf } from '../manifest/product.ts';
import { assertionQuery } from '../manifest/to-contract.ts';
import { calendarOf, parsePeriod } from '../partitions.ts';
import type { Findings, RuleReport } from './findings.ts';
import { columnsOfInput } from './rules/tests.ts';

const anyPeriod = { hour: '2026-01-01T00', day: '2026-01-01', month: '2026-01', year: '2026' };

/** Binds SQL against tables that have columns and no rows. One serves any number of products. */
export class Binder {
  readonly #database: DuckDb;

  private constructor(database: DuckDb) {
    this.#database = database;
  }

  static async open(): Promise<Binder> {
    const database = await DuckDb.open();
    await database.confine({});
    return new Binder(database);
  }

  close(): void {
    this.#database.close();
  }

  /** Tells whether the logic could be bound, rather than only parsed. */
  async checkLogic(product: Product, upstreams: Upstreams, findings: Findings): Promise<boolean> {
    const intents = findings.rule('Cross-references', 'XVAL-021');
    const rule = findings.rule('Run plan', 'logic');
    const calendar = calendarOf(product);
    try {
      const sql = renderSql(product, parsePeriod(anyPeriod[calendar.granularity], calendar), upstreams);
      const views = await this.#viewsFor(product, upstreams, sql);
      if (!views) return false;
      const seen = await this.#describe(views, sql);
      for (const { column, message, hint } of findMismatches(columnsOf(product), seen, false)) {
        const place = logicPlace(product, lineOfName(sql, column));
        rule.error(place, `the logic ${message}${columnNamed(product, column) ? '' : ' in output.yaml'}`, hint);
      }
      return true;
    } catch (thrown) {
      const { code, place = logicPlace(product), message, hint } = sqlError('logic', thrown, logicPlace(product));
      (code === 'XVAL-021' ? intents : rule).error(place, message, hint);
      return false;
    }
  }

  async checkQuality(product: Product, findings: Findings): Promise<void> {
    const rule: RuleReport = findings.rule('Cross-references', 'quality-sql');
    const table = quoteName(tableName(product.name));
    const views = [`${table} AS ${emptyTable(columnsOf(product), 'stored')}`];
    for (const [index, check] of product.manifests.quality.checks.entries()) {
      if (check.type !== 'custom_sql' && check.type !== 'custom_expression') continue;
      const place: Place = placeOf(product, 'quality', 'checks', index, check.type === 'custom_sql' ? 'sql' : 'config');
      const sql =
        check.type === 'custom_sql'
          ? assertionQuery(check, table)
          : `SELECT (${check.config.expression}\n) FROM ${table}`;
      try {
        await assertReadOnlyQuery(this.#database, sql, [tableName(product.name)]);
        const [result] = await this.#describe(views, sql);
        if (check.type === 'custom_sql' || result?.type === 'BOOLEAN') continue;
        rule.error(place, `check "${check.name}" has an expression that gives ${result?.type}, not true or false`);
      } catch (error) {
        rule.error(place, `check "${check.name}": ${engineComplaint(error).message}`);
      }
    }
  }

  /** A view for each table that the SQL reads, or nothing when the columns of one are not declared. */
  async #viewsFor(product: Product, upstreams: Upstreams, sql: string): Promise<string[] | undefined> {
    const inputs = new Map(product.manifests.inputs.inputs.map((input) => [tableName(input.id), input]));
    const views: (string | undefined)[] = [];
    const read: string[] = [];
    for (const { name, isOwn } of await tablesNamedIn(this.#database, sql)) {
      const input = inputs.get(name);
      if (!input && !connectorInputs(product).some(({ id }) => name.startsWith(`${tableName(id)}__`))) {
        if (isOwn) continue;
        const hint = didYouMean(name, inputs.keys()) ?? `It can read ${[...inputs.keys()].join(', ') || 'no table'}.`;
        throw new TrothError('logic', `the logic reads "${name}", which is not an input`, {
          place: logicPlace(product, lineOfName(sql, name)),
          hint,
        });
      }
      const columns = input && columnsOfInput(input, upstreams);
      views.push(columns && `${quoteName(name)} AS ${emptyTable(columns)}`);
      read.push(name);
    }
    await assertReadOnlyQuery(this.#database, sql, read);
    return views.every((view) => view !== undefined) ? views : undefined;
  }

  #describe(views: string[], sql: string): Promise<SeenColumn[]> {
    return this.#database.withConnection(async (connection: DuckDBConnection) => {
      for (const view of views) await connection.run(`CREATE TEMP VIEW ${view}`);
      await connection.run(`CREATE TEMP VIEW "the result" AS ${sql}`);
      const described = await connection.runAndReadAll('DESCRIBE "the result"');
      return described.getRowsJson().map(([name, type]) => ({ name: String(name), type: String(type) }));
    });
  }
}

/** Where a name is given with `AS`, or else first written. */
function lineOfName(sql: string, name: string): number {
  const word = name.replace(/\W/g, '.');
  const found =
    [...sql.matchAll(new RegExp(`\\bas\\s+"?${word}\\b`, 'gi'))].at(-1) ?? new RegExp(`\\b${word}\\b`, 'i').exec(sql);
  return lineAt(sql, found?.index ?? 0);
}
