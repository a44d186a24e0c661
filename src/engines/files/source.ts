// Files and rows in memory, read by the scan and the embedded engine.
import { dirname } from 'node:path';
import { isSensitive, storedName, type Table } from '../../contract/model.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { DataInput } from '../../formats/data-input.ts';
import { assemble } from '../../formats/table/assemble.ts';
import { NeedsAllFilesError, translateFailure } from '../../formats/table/failures.ts';
import { narrowingTargetOn } from '../../formats/table/narrow-part.ts';
import type { Part } from '../../formats/table/part.ts';
import {
  optionsFor,
  outlineTable,
  readParts,
  type TableRequest,
  type TableRows,
} from '../../formats/table/read-table.ts';
import { startThreads } from '../../scan/prefilter/threads.ts';
import { measureFiles } from '../../scan/scan.ts';
import { type ScanTable, type ScanTuning, threadsFor, workOf } from '../../scan/scan-table.ts';
import { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { sqlDataset, targetOf } from '../../sql/sql-dataset.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { describeError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type FileDataset, type MeasureFiles, scannedDataset, tableOnEngine } from './file-dataset.ts';
import { borrowEngine, returnEngine } from './spare-engines.ts';

export type { FileDataset };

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
  /** Nothing but its own measures reads the table, so the scan may verify its files as it goes. */
  isOnlyMeasured?: ((table: Table) => boolean) | undefined;
  scan?: ScanTuning | undefined;
  /** The caller sends the engine no statements of its own, so it may serve other runs before and after. */
  onlyMeasures?: boolean | undefined;
  /** Where a table's measures are kept from run to run, file by file. */
  cacheFolder?: ((table: Table, location: string) => string) | undefined;
}

/** What the process needs beside the engine's own memory. */
const processBytes = 160 * 2 ** 20;

const isSharing = ({ onlyMeasures, memoryLimit }: FileSourceOptions): boolean => !!onlyMeasures && !memoryLimit;
const isFileSet = (data: FoundData['data']): data is FileSet => 'files' in data;

export class FileSource implements Source {
  readonly driver: DuckDbDriver;
  readonly #options: FileSourceOptions;
  readonly #spareBytes: number | undefined;
  readonly #views = new Map<string, () => Promise<string>>();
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
        await database.run((await Promise.all([...this.#views.values()].map((define) => define()))).join(';\n'));
      },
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
    this.#hidesValues ||= table.columns.some(isSensitive);
    const { data, options } = await this.#options.find(table, this.driver.database);
    const files = isFileSet(data) ? data.files : [];
    try {
      return await (isFileSet(data) ? this.#openFiles(data, table, options) : this.#openMemory(data, table));
    } catch (error) {
      throw translateFailure(error, files, this.#hidesValues);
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

  async #openMemory(data: Exclude<FoundData['data'], FileSet>, table: Table): Promise<FileDataset> {
    const { database } = this.driver;
    const { memoryPart } = await import('../../formats/table/memory-parts.ts');
    const parts = [await memoryPart(data, table, database, database.newName('rows'))];
    const rows = { parts, assembly: await assemble(parts, table, database) };
    const whole = tableOnEngine({ ...rows, table, files: undefined, mayBeRagged: false, notes: [] }, this.driver);
    const found = { ...whole, relation: narrowingTargetOn(rows, targetOf(whole), undefined).relation };
    this.#addViews(table, async () => rows);
    return { ...sqlDataset(found), ...rows, found };
  }

  async #openFiles(files: FileSet, table: Table, keys: Record<string, unknown>): Promise<FileDataset> {
    const { readsNoRows, isOnlyMeasured, cacheFolder, scan: tuning = {}, onProgress } = this.#options;
    const { later, format, partitionTypes } = files;
    const notes = [
      ...files.notes,
      ...(later ? [`${later.fileCount} files, fetched in ${later.batches.length + 1} batches`] : []),
    ];
    const limits = { tuning, memoryBytes: this.#spareBytes && this.#spareBytes * 0.4 };
    const work = files.files.reduce((sum, file) => sum + workOf(file, format === 'parquet'), 0);
    if (!readsNoRows && !cacheFolder) startThreads(threadsFor(work, limits));
    this.#hasBatches ||= later !== undefined;
    this.#bytes += work;

    const outline = await outlineTable(files, { ...this.#requestFor(table, keys, notes), isBatch: !!later });
    const isDeferred = !readsNoRows && !later && !!isOnlyMeasured?.(table);
    const { parts, assembly } = readsNoRows || isDeferred ? outline : await outline.verify();
    this.#track(parts);
    let isVerified = !isDeferred;
    const scanned: ScanTable = {
      ...limits,
      parts,
      assembly,
      partitionTypes,
      driver: this.driver,
      onProgress: later ? undefined : onProgress,
      markVerified: () => {
        isVerified = true;
      },
      verify: async (only) => {
        if (isVerified) return { parts, assembly };
        return outline
          .verify(only)
          .catch((error) => Promise.reject(translateFailure(error, files.files, this.#hidesValues)));
      },
    };
    this.#addViews(table, scanned.verify);
    const mayBeRagged = format === 'csv' && (isDeferred || !!later);
    const found = tableOnEngine({ table, parts, assembly, files, mayBeRagged, notes }, this.driver);
    return scannedDataset(found, scanned, this.#measurer(scanned, files, table, keys, notes));
  }

  #measurer(
    scanned: ScanTable,
    files: FileSet,
    table: Table,
    keys: Record<string, unknown>,
    notes: string[],
  ): MeasureFiles {
    const { later } = files;
    const cacheFolder = this.#options.cacheFolder?.(table, files.location);
    return async (jobs, target, filter) => {
      if (later) {
        const knownKeys = scanned.assembly.columns.flatMap(({ declared, cells }) =>
          declared ? [] : cells.flatMap((cell) => (cell?.holds === 'json' ? cell.name : [])),
        );
        const partsOf = async (some: FileSet): Promise<Part[]> => {
          const parts = await readParts(some, { ...this.#requestFor(table, keys, []), isBatch: true, knownKeys }).catch(
            (error) => Promise.reject(translateFailure(error, some.files, this.#hidesValues)),
          );
          this.#track(parts);
          return parts;
        };
        const { measureInBatches } = await import('../../scan/batches.ts');
        return measureInBatches(
          jobs,
          { first: scanned, later, partsOf, onProgress: this.#options.onProgress },
          target,
          filter,
        );
      }
      if (cacheFolder === undefined) return measureFiles(jobs, scanned, target, filter);
      const { measureIncrementally } = await import('../../scan/incremental/incremental.ts');
      return measureIncrementally(
        jobs,
        { ...scanned, readingOptions: optionsFor(files, keys), cacheFolder, notes },
        target,
        filter,
      );
    };
  }

  /** Only a rule that names a table that cannot be read gets its error. */
  #addViews(table: Table, verify: () => Promise<TableRows>): void {
    const select = (): Promise<string> =>
      verify().then(
        ({ assembly: { columns, rows } }) =>
          `SELECT ${columns.map(({ sqlNames: [own] }) => own).join(', ') || 'NULL'} FROM ${rows}`,
        (error) => `SELECT 1 WHERE error(${quoteText(describeError(error))})`,
      );
    for (const name of [storedName(table), table.name]) {
      if (!this.#views.has(name.toLowerCase()))
        this.#views.set(name.toLowerCase(), async () => `CREATE VIEW ${quoteName(name)} AS ${await select()}`);
    }
  }

  #requestFor(table: Table, keys: Record<string, unknown>, notes: string[]): TableRequest {
    const { needsEveryColumn = false, signal } = this.#options;
    return {
      database: this.driver.database,
      table,
      keys,
      needsEveryColumn:
        needsEveryColumn ||
        table.forbidsExtraColumns ||
        !!table.warnsOfExtraColumns ||
        table.columns.length === 0 ||
        table.rules.some(({ kind }) => kind === 'columns'),
      notes,
      signal,
    };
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
