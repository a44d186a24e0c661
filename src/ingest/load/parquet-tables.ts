// Parquet files as a destination. They are read into DuckDB, loaded as a warehouse is, and written out as new files.

import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { quarantineOf } from '../gate/quarantine.ts';
import { firstFreeName, flatName } from '../naming.ts';
import type { SqlSession } from '../sql-session.ts';
import { alwaysFits, commonTypes, convert, fieldAs, misfit } from '../stage/convert.ts';
import { type Field, liveRows, type Staged, type StagedTable } from '../stage/staged.ts';
import { childTablesOf, rowId, type TableRef } from './destination.ts';
import { DuckDbDestination } from './duckdb-destination.ts';
import { historyColumns } from './history.ts';
import type { Layout, Load, LoadTarget, PlannedTable } from './load.ts';

/** A Parquet file for each table. */
export type TableFiles = Map<string, string>;

/** It is kept with the tables, but is not data. */
export const ledgerTable = '_loaded_rows';

export const quarantineTableOf = (root: string): string => `${root}__quarantine`;

const schema = 'main';
const reserved = [rowId, '_dlt_parent_id', '_dlt_list_idx', ...historyColumns];

/** Columns have the source's names, and one type that holds all of their values. */
export class ParquetTables {
  readonly #sql: SqlSession;
  readonly #destination: DuckDbDestination;
  readonly #root: string;
  #firstFreeId = 0n;
  #showsIds = false;

  private constructor(sql: SqlSession, root: string) {
    this.#sql = sql;
    this.#destination = new DuckDbDestination(sql);
    this.#root = root;
  }

  static async open(sql: SqlSession, root: string, files: TableFiles): Promise<ParquetTables> {
    const tables = new ParquetTables(sql, root);
    await sql.run(
      `ATTACH ':memory:' AS warehouse; CREATE SCHEMA warehouse.${quarantineOf({ schema, table: root }).schema}`,
    );
    for (const [name, path] of files) await tables.#read(name, path);
    const top = await tables.#columnsOf(root);
    if (top.size > 0) {
      // The loader finds a row by its id, which the files have only where there are lists.
      tables.#showsIds = top.has(rowId);
      await tables.#destination.ensureColumns({ schema, table: root }, [{ name: rowId, type: 'BIGINT' }]);
      await tables.#findFreeId();
      await sql.run(`CREATE TEMP SEQUENCE row_ids START ${tables.#firstFreeId + 1n};
        UPDATE ${tables.#nameOf(root)} SET ${rowId} = nextval('row_ids') WHERE ${rowId} IS NULL`);
      await tables.#findFreeId();
    }
    return tables;
  }

  get target(): Pick<LoadTarget, 'schema' | 'table' | 'destination' | 'ledger' | 'quarantineName' | 'layOut'> {
    return {
      schema,
      table: this.#root,
      destination: this.#destination,
      ledger: { schema, table: ledgerTable },
      quarantineName: quarantineTableOf(this.#root),
      layOut: (load, keyTypes) => this.#layOut(load, keyTypes),
    };
  }

  /** Whether there are kept rows, and each has a value in this column. */
  async isAlwaysFilled(column: string): Promise<boolean> {
    if (!(await this.#columnsOf(this.#root)).has(column.toLowerCase())) return false;
    const [all, filled] = await this.#sql.count(this.#nameOf(this.#root), ['true', `${quoteName(column)} IS NOT NULL`]);
    return all !== 0 && all === filled;
  }

  /** A column that cannot hold the staged values takes their type if its own values allow that, or else becomes text. */
  async widenFor(staged: Staged): Promise<void> {
    for (const [table, name] of this.#tableNames(staged)) {
      const stored = await this.#columnsOf(name);
      for (const [field, column] of columnNames(table)) {
        const type = stored.get(column.toLowerCase());
        const doubtful = field.parts.filter((part) => type !== undefined && !alwaysFits(part.type, type));
        if (type === undefined || doubtful.length === 0) continue;
        const misfits = doubtful.map((part) => `${misfit(part, type)} AND CAST(${part.column} AS VARCHAR) <> ''`);
        if ((await this.#sql.count(table.relation, [misfits.join(' OR ')]))[0] === 0) continue;
        const [wanted = 'VARCHAR'] = await this.#typesOf(staged, table, [field]);
        const [lost] = await this.#sql.count(this.#nameOf(name), [misfit({ column: quoteName(column), type }, wanted)]);
        const wider = lost || wanted === type ? 'VARCHAR' : wanted;
        await this.#sql.run(
          `ALTER TABLE ${this.#nameOf(name)} ALTER ${quoteName(column)} TYPE ${wider} USING ${convert(quoteName(column), type, wider)}`,
        );
      }
    }
  }

  async save(scratch: Scratch): Promise<TableFiles> {
    const catalog = await this.#destination.readCatalog(schema);
    const quarantine = quarantineOf({ schema, table: this.#root });
    const hasQuarantine = (await this.#destination.readCatalog(quarantine.schema)).size > 0;
    const showsIds = this.#showsIds || childTablesOf(catalog, this.#root).length > 0;
    const files: TableFiles = new Map();
    for (const name of [...catalog.keys(), ...(hasQuarantine ? [quarantineTableOf(this.#root)] : [])]) {
      const hasFields = (catalog.get(name)?.size ?? 2) > 1;
      if (!hasFields && (await this.#sql.count(this.#nameOf(name)))[0] === 0) continue;
      const path = scratch.newPath('.parquet');
      const columns = name === this.#root && hasFields && !showsIds ? `* EXCLUDE (${rowId})` : '*';
      await this.#sql.run(`COPY (SELECT ${columns} FROM ${this.#nameOf(name)}) TO ${quoteText(path)} (FORMAT parquet)`);
      files.set(name, path);
    }
    return files;
  }

  async #read(name: string, path: string): Promise<void> {
    await this.#sql.run(
      `CREATE TABLE ${this.#nameOf(name)} AS FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false)`,
    );
  }

  async #findFreeId(): Promise<void> {
    const catalog = await this.#destination.readCatalog(schema);
    const ids = [this.#root, ...childTablesOf(catalog, this.#root)].map(
      (name) => `SELECT ${rowId} FROM ${this.#nameOf(name)}`,
    );
    const [row] = await this.#sql.rows<{ id: string }>(
      `SELECT coalesce(max(${rowId})::BIGINT + 1, 0) AS id FROM (${ids.join(' UNION ALL ')})`,
    );
    this.#firstFreeId = BigInt(row?.id ?? 0);
  }

  #refOf(name: string): TableRef {
    return name === quarantineTableOf(this.#root)
      ? quarantineOf({ schema, table: this.#root })
      : { schema, table: name };
  }

  #nameOf(name: string): string {
    return this.#destination.nameOf(this.#refOf(name));
  }

  async #columnsOf(name: string): Promise<Map<string, string>> {
    return (await this.#destination.readCatalog(schema)).get(name) ?? new Map();
  }

  #tableNames({ root, children }: Staged): Map<StagedTable, string> {
    const names = new Map([[root, this.#root]]);
    const isTaken = (name: string): boolean =>
      name === quarantineTableOf(this.#root) || [...names.values()].includes(name);
    for (const child of children) names.set(child, firstFreeName(`${this.#root}__${flatName(child.path)}`, isTaken));
    return names;
  }

  /** Nothing is guessed about text from a CSV file. */
  async #typesOf(staged: Staged, table: StagedTable, fields: Field[]): Promise<string[]> {
    if (staged.origin !== 'text') return commonTypes(this.#sql, liveRows(staged, table), fields);
    return fields.map(({ parts }) => (parts.length === 1 ? parts[0]?.type : undefined) ?? 'VARCHAR');
  }

  async #layOut({ staged }: Load, keyTypes: Map<Field, string>): Promise<Layout> {
    const id = (name: string, row: string) => ({ name, type: 'BIGINT', value: `${row} + ${this.#firstFreeId}` });
    const tables: PlannedTable[] = [];
    for (const [table, name] of this.#tableNames(staged)) {
      const [names, stored, types] = [
        columnNames(table),
        await this.#columnsOf(name),
        await this.#typesOf(staged, table, table.fields),
      ];
      const columns = [...names].map(([field, column], index) => {
        const isText = staged.origin === 'text';
        const type =
          stored.get(column.toLowerCase()) ?? (isText ? undefined : keyTypes.get(field)) ?? types[index] ?? 'VARCHAR';
        return {
          name: column,
          type,
          value: isText && type === 'VARCHAR' ? `nullif(${fieldAs(field, type)}, '')` : fieldAs(field, type),
        };
      });
      const position =
        table === staged.root
          ? []
          : [id('_dlt_parent_id', '_parent'), { name: '_dlt_list_idx', type: 'BIGINT', value: '_index' }];
      tables.push({
        name,
        relation: liveRows(staged, table),
        names,
        columns: [...columns, id(rowId, '_row'), ...position],
      });
    }
    const [root, ...children] = tables as [PlannedTable, ...PlannedTable[]];
    return { root, children };
  }
}

function columnNames({ fields }: StagedTable): Map<Field, string> {
  const taken = new Set(reserved);
  return new Map(
    fields.map((field) => {
      const name = firstFreeName(field.path.join('__') || '_empty', (candidate) => taken.has(candidate.toLowerCase()));
      taken.add(name.toLowerCase());
      return [field, name];
    }),
  );
}
