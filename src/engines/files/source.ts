import { dirname } from 'node:path';
import type { Shape } from '../../checks/shape.ts';
import { isSensitive, storedName, type Table } from '../../contract/model.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { DataInput } from '../../formats/data-input.ts';
import { type Assembly, assemble } from '../../formats/table/assemble.ts';
import { NeedsAllFilesError, translateFailure } from '../../formats/table/failures.ts';
import type { Part } from '../../formats/table/part.ts';
import { positionsOf } from '../../formats/table/positions.ts';
import {
  optionsFor,
  outlineTable,
  readParts,
  type TableRequest,
  type TableRows,
} from '../../formats/table/read-table.ts';
import { manyFiles, type ShortcutSwitches } from '../../scan/scanned.ts';
import { duckDbShortcut } from '../../scan/shortcuts.ts';
import type { Relation } from '../../sql/dialect.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import type { Shortcut } from '../../sql/measure.ts';
import type { Dataset, Source, SourceContext } from '../../sql/source.ts';
import { sqlDataset, type TableOnEngine } from '../../sql/sql-dataset.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { quoteName } from '../../support/sql-text.ts';
import { borrowEngine, returnEngine } from './spare-engines.ts';

/** A table's data, and what its server declares about how it is written. */
export interface FoundData {
  data: Exclude<DataInput, string>;
  options: Record<string, unknown>;
}

export interface FileSourceOptions extends SourceContext {
  find(table: Table, database: DuckDb): Promise<FoundData>;
  /** Undeclared columns matter too. */
  needsEveryColumn?: boolean | undefined;
  /** No row will be read, so the files need not be verified. */
  readsNoRows?: boolean | undefined;
  shortcuts?: ShortcutSwitches | undefined;
  /** The caller sends the engine no statements of its own, so it may serve other runs before and after. */
  onlyMeasures?: boolean | undefined;
  /** Where a table's measures are kept from run to run, file by file. */
  cacheFolder?: ((table: Table, location: string) => string) | undefined;
}

export interface FileDataset extends Dataset {
  found: TableOnEngine;
  assembly: Assembly;
  parts: Part[];
}

/** What the process needs beside the engine's own memory. */
const processBytes = 160 * 2 ** 20;

const isSharing = ({ onlyMeasures, memoryLimit }: FileSourceOptions): boolean => !!onlyMeasures && !memoryLimit;
const isFileSet = (data: FoundData['data']): data is FileSet => 'files' in data;

/** Files and rows in memory, read by the embedded engine. */
export class FileSource implements Source {
  readonly driver: DuckDbDriver;
  readonly #options: FileSourceOptions;
  readonly #spareBytes: number | undefined;
  readonly #views = new Map<string, string>();
  readonly #files = new Set<DataFile>();
  #hidesValues = false;
  #hasBatches = false;
  #bytes = 0;

  private constructor(database: DuckDb, options: FileSourceOptions, spareBytes: number | undefined) {
    this.#options = options;
    this.#spareBytes = spareBytes;
    this.driver = new DuckDbDriver(database, {
      tableNames: () => this.#views.keys(),
      // Half a minute, and more for each 5 MB that a rule may have to read.
      ruleTimeoutSeconds: () => options.ruleTimeoutSeconds ?? 30 + Math.floor(this.#bytes / 5e6),
      confine: () => this.#confine(),
      defineTables: async () => {
        if (this.#hasBatches) throw new NeedsAllFilesError('a rule reads a table by its name');
        await database.run([...this.#views.values()].join(';\n'));
      },
      onProgress: options.onProgress && ((fraction) => this.#hasBatches || options.onProgress?.(fraction)),
      translate: (error) => translateFailure(error, [...this.#files], this.#hidesValues),
    });
  }

  static async open(options: FileSourceOptions): Promise<FileSource> {
    const spareBytes = options.memoryLimit && Math.max(options.memoryLimit - processBytes, processBytes);
    return new FileSource(
      await (isSharing(options)
        ? borrowEngine(options.signal)
        : new DuckDb({ memoryLimit: spareBytes && spareBytes * 0.6, signal: options.signal })),
      options,
      spareBytes,
    );
  }

  async open(table: Table): Promise<FileDataset> {
    const { database } = this.driver;
    this.#hidesValues ||= table.columns.some(isSensitive);
    const { data, options } = await this.#options.find(table, database);
    const files = isFileSet(data) ? data : undefined;
    this.#hasBatches ||= files?.later !== undefined;
    const notes = [...(files?.notes ?? [])];
    if (files?.later)
      notes.push(`${files.later.fileCount} files, fetched in ${files.later.batches.length + 1} batches`);
    try {
      const { parts, assembly } = isFileSet(data)
        ? await this.#readFiles(data, { ...this.#requestFor(table, options, notes), isBatch: !!data.later })
        : await this.#readMemory(data, table);
      return this.#datasetOf(table, parts, assembly, files, notes, options);
    } catch (error) {
      throw translateFailure(error, files?.files ?? [], this.#hidesValues);
    }
  }

  async close(): Promise<void> {
    const { database, hasMatcher } = this.driver;
    if (isSharing(this.#options) && !hasMatcher) await returnEngine(database);
    else database.close();
  }

  #track(parts: Pick<Part, 'files'>[]): void {
    for (const file of parts.flatMap((part) => part.files)) this.#files.add(file);
  }

  async #readFiles(files: FileSet, request: TableRequest): Promise<TableRows> {
    const outline = await outlineTable(files, request);
    const rows = this.#options.readsNoRows ? outline : await outline.verify();
    this.#track(rows.parts);
    return rows;
  }

  async #readMemory(data: Exclude<FoundData['data'], FileSet>, table: Table): Promise<TableRows> {
    const { database } = this.driver;
    const { memoryPart } = await import('../../formats/table/memory-parts.ts');
    const parts = [await memoryPart(data, table, database, database.newName('rows'))];
    return { parts, assembly: await assemble(parts, table, database) };
  }

  async #partsOf(files: FileSet, request: TableRequest): Promise<Part[]> {
    const parts = await readParts(files, request);
    this.#track(parts);
    return parts;
  }

  #requestFor(table: Table, keys: Record<string, unknown>, notes: string[]): TableRequest {
    const { needsEveryColumn = false, signal } = this.#options;
    return {
      database: this.driver.database,
      table,
      keys,
      needsEveryColumn: needsEveryColumn || table.forbidsExtraColumns || table.columns.length === 0,
      notes,
      signal,
    };
  }

  #datasetOf(
    table: Table,
    parts: Part[],
    assembly: Assembly,
    files: FileSet | undefined,
    notes: string[],
    options: Record<string, unknown>,
  ): FileDataset {
    const { driver } = this;
    const { rows, columns } = assembly;
    const values = new Map(columns.map(({ stored, value }) => [stored, value]));
    const later = files?.later;
    const hasRaggedRows = later ? files.format === 'csv' : parts.some((part) => part.raggedText);
    const relation: Relation = {
      from: rows,
      name: quoteName(storedName(table)),
      value: (stored) => values.get(stored) ?? { sql: 'NULL', type: stored.type },
      ragged: hasRaggedRows ? 'troth_ragged IS NOT NULL' : undefined,
      positions: positionsOf(parts, rows, driver),
    };
    const times = (later ? [later] : (files?.files ?? [])).flatMap(({ modifiedAt }) => modifiedAt ?? []);
    const shape: Shape = {
      columns: columns.map(({ stored }) => stored),
      hasRaggedRows,
      hasInfiniteTimes: true,
      modifiedAt: times.length > 0 ? new Date(times.reduce((newest, time) => Math.max(newest, +time), 0)) : undefined,
    };
    const visible = columns.map(({ sqlNames: [own] }) => own).join(', ') || 'NULL';
    for (const name of [storedName(table), table.name]) {
      if (!this.#views.has(name.toLowerCase()))
        this.#views.set(name.toLowerCase(), `CREATE VIEW ${quoteName(name)} AS SELECT ${visible} FROM ${rows}`);
    }

    const bytes = (files?.files ?? []).reduce((sum, { size, compression }) => sum + size * (compression ? 5 : 1), 0);
    this.#bytes += bytes;
    const [main, memory] = ['main', 'memory'].map(quoteName);
    const placeholders = {
      table: relation.name,
      schema: main,
      dataset: main,
      project: memory,
      catalog: memory,
      database: memory,
    };
    const found = {
      dialect: duckDbDialect,
      driver,
      table,
      relation,
      placeholders,
      shape,
      notes,
      location: files?.location ?? 'rows in memory',
    };
    const switches = { hashBudget: this.#spareBytes && this.#spareBytes * 0.2, ...this.#options.shortcuts };
    const fileCount = files?.files.length ?? 0;
    const isScattered = fileCount > manyFiles && bytes / fileCount < 2 ** 17;
    const isParsed = files?.format !== 'parquet' || isScattered;
    const scanned = { parts, assembly, partitionTypes: files?.partitionTypes, driver, isParsed, bytes, switches };
    const folder = files && this.#options.cacheFolder?.(table, files.location);
    const shortcut: Shortcut = async (...given) => {
      if (later) {
        const knownKeys = columns.flatMap(({ declared, cells }) =>
          declared ? [] : cells.flatMap((cell) => (cell?.holds === 'json' ? cell.name : [])),
        );
        const partsOf = (some: FileSet): Promise<Part[]> =>
          this.#partsOf(some, { ...this.#requestFor(table, options, []), isBatch: true, knownKeys }).catch((error) => {
            throw translateFailure(error, some.files, this.#hidesValues);
          });
        const { batchedShortcut } = await import('../../scan/batched-shortcut.ts');
        return batchedShortcut({ first: scanned, later, partsOf, onProgress: this.#options.onProgress })(...given);
      }
      if (!files || folder === undefined) return duckDbShortcut(scanned)(...given);
      const { incrementalShortcut } = await import('../../scan/incremental/incremental-shortcut.ts');
      return incrementalShortcut({ ...scanned, readingOptions: optionsFor(files, options) }, folder, notes)(...given);
    };
    return { ...sqlDataset(found, shortcut), found, assembly, parts };
  }

  /** Takes every file but the tables' own out of reach. */
  async #confine(): Promise<void> {
    const { database } = this.driver;

    const paths = [...this.#files].map(({ path }) => path);
    // A name with a glob character is found by listing its folder.
    const listed = paths.filter((path) => /[*?[]/.test(path)).map((path) => dirname(path.replace(/([*?[]).*/s, '$1')));
    await database.confine({ files: paths, folders: [database.scratch.folder, ...listed] });
  }
}
