// A table's files beside what the cache knows of each.
import { assemble } from '../../formats/table/assemble.ts';
import { narrowPart, targetOn } from '../../formats/table/narrow-part.ts';
import { readJson } from '../../sql/duckdb/json-values.ts';
import type { Target } from '../../sql/probes.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { trothVersion } from '../../support/package.ts';
import type { ScanTable } from '../scan-table.ts';
import { contentOf, stampOf } from './file-identity.ts';
import { digestOf, type FileMeasures } from './measure-cache.ts';

export interface TrackedFile {
  file: DataFile;
  /** Of the file and of how it is read. Unset when its measures must not be kept. */
  digest: string | undefined;
  /** Of a file that is read in place, to tell whether it changed during the run. */
  stamp?: string | undefined;
  measures: FileMeasures;
  wasRead?: boolean;
}

export interface TableFiles extends ScanTable {
  cacheFolder: string;
  notes: string[];
  /** The server's keys that say how its files are written. */
  readingOptions: unknown;
}

/** Each file with whatever `known` has for it, read as it is read now. */
export async function trackFiles(
  { parts, assembly, driver, readingOptions, partitionTypes }: TableFiles,
  filter: string | undefined,
  known: Record<string, FileMeasures>,
): Promise<TrackedFile[]> {
  const columns = assembly.columns.map(({ stored, declared, value, sqlNames }) => [
    [stored.name, sqlNames, value],
    declared && readJson('cell', declared),
  ]);
  const ofTable = digestOf([trothVersion, readingOptions, partitionTypes, filter, columns]);
  const tracked: TrackedFile[] = [];
  const seen = new Set<string>();
  for (const { files, cells, keep, raggedText, layoutKey } of parts) {
    const ofPart = digestOf([ofTable, layoutKey, cells, keep, raggedText]);
    for (const file of files) {
      const isCopy = driver.database.scratch.holds(file.path);
      const stamp = isCopy ? undefined : stampOf(file);
      const identity = isCopy ? await contentOf(file) : stamp;
      const own = identity && digestOf([ofPart, file.name, file.partition, identity]);
      // An archive can hold one file twice, and each copy counts.
      const digest = own && !seen.has(own) ? own : undefined;
      if (digest) seen.add(digest);
      tracked.push({ file, digest, stamp, measures: (digest && known[digest]) || {} });
    }
  }
  return tracked;
}

/** The given measures of the files that are still as they were when the run began. */
export function worthKeeping(files: TrackedFile[], measureIds: string[]): Record<string, FileMeasures> {
  return Object.fromEntries(
    files.flatMap(({ file, digest, stamp, measures, wasRead }) => {
      if (!digest || (wasRead && stamp !== undefined && stamp !== stampOf(file))) return [];
      return [[digest, Object.fromEntries(measureIds.filter((id) => id in measures).map((id) => [id, measures[id]]))]];
    }),
  ) as Record<string, FileMeasures>;
}

export interface Narrowed {
  target: Target;
  /** By `troth_file`. */
  files: (TrackedFile | undefined)[];
}

export type Narrow = (some: TrackedFile[]) => Promise<Narrowed>;

/** The same table with the rows of only some files, so that every probe applies to it unchanged. */
export function narrower(table: TableFiles, all: TrackedFile[], whole: Target, filter?: string): Narrow {
  return async (some) => {
    for (const tracked of some) tracked.wasRead = true;
    const { parts } = await table.verify(new Set(some.map(({ file }) => file)));
    // Verifying may put a copy in each file's place.
    const chosen = new Set(some);
    const byFile = new Map(parts.flatMap((part) => part.files).map((file, index) => [file, all[index] as TrackedFile]));
    const copies = new Set([...byFile].flatMap(([file, tracked]) => (chosen.has(tracked) ? file : [])));
    const narrowed = parts.map((part) => narrowPart(part, copies));
    const { rows } = await assemble(narrowed, whole.table, table.driver.database, table.partitionTypes);
    const files = parts.flatMap((part) => {
      const own = part.files.filter((file) => copies.has(file)).map((file) => byFile.get(file));
      return own.length > 0 ? own : [undefined];
    });
    const from = parts[0]?.raggedText ? rows : `(SELECT *, NULL::VARCHAR AS troth_ragged FROM ${rows})`;
    return { target: targetOn(narrowed, from, whole, filter), files };
  };
}
