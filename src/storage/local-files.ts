// Finds the files at a local path, folder or glob.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { TrothError } from '../support/errors.ts';
import { chooseDataFiles, isHousekeepingFile, isHousekeepingFolder, noteHidden } from './choose-files.ts';
import type { DataFile, FileRequest, FoundFiles, TableFormat } from './data-file.ts';
import { compressionOf, type FileFormat, isIcebergMetadata } from './file-formats.ts';
import { parseGlob } from './glob.ts';
import { type PartitionValues, partitionOf } from './hive-partitions.ts';
import { walkFolder } from './walk-folder.ts';

/** A local location as a path with `/` between its steps. */
export function localPathOf(location: string): string {
  const path = /^file:\/\//i.test(location)
    ? decodeURIComponent(location.replace(/^file:\/\/(localhost(?=\/))?(\/(?=[a-z]:))?/i, ''))
    : location.replace(/^~(?=[/\\])/, homedir);
  return path.replaceAll(sep, '/');
}

/** Where a path may be, in the order to look. */
export function candidatePaths(path: string, baseFolders: string[]): string[] {
  const bases = isAbsolute(path) || baseFolders.length === 0 ? ['.'] : baseFolders;
  return [...new Set(bases.map((base) => resolve(base, path)))];
}

function describeFile(path: string, name: string, partition: PartitionValues): DataFile {
  const { size, mtime } = statSync(path);
  const compression = compressionOf(path);
  return { name, path, size, modifiedAt: mtime, partition, ...(compression && { compression }) };
}

/** `written` is the folder as the user wrote it: `key=value` steps above that are no part of the data. */
function describeFiles(root: string, written: string, paths: string[]): DataFile[] {
  const partitions = new Map<string, PartitionValues>();
  const prefix = join(root, sep);
  return paths.map((path) => {
    const folder = path.slice(0, path.lastIndexOf('/') + 1);
    const partition = partitions.get(folder) ?? partitionOf(`${written}/${folder}`);
    partitions.set(folder, partition);
    return describeFile(prefix + path, prefix + path, partition);
  });
}

const housekeeping = { skipsFolder: isHousekeepingFolder, skipsFile: isHousekeepingFile };

/** The skipped files, and those near the top of the skipped folders, which may be vast or closed. */
function filesAmong(root: string, skipped: string[]): string[] {
  return skipped.flatMap((path) => {
    try {
      return path.endsWith('/')
        ? walkFolder(join(root, path), { depth: path.match(/(^|\/)_[^/]*\/$/) ? 6 : 2 }).map((name) => path + name)
        : path;
    } catch {
      return [];
    }
  });
}

function tableFormatAt(folder: string): TableFormat | undefined {
  if (existsSync(join(folder, '_delta_log'))) return 'delta';
  const metadata = join(folder, 'metadata');
  const names = statSync(metadata, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(metadata) : [];
  return names.some(isIcebergMetadata) ? 'iceberg' : undefined;
}

function findBelow(base: string, path: string, format: FileFormat | undefined): FoundFiles | undefined {
  const notes: string[] = [];
  const skipped: string[] = [];
  // macOS stores accents decomposed, and a copy from it keeps them so.
  const location = [path, path.normalize('NFC'), path.normalize('NFD')]
    .map((form) => resolve(base, form))
    .find(existsSync);
  if (location !== undefined) {
    const stats = statSync(location);
    if (stats.isFile())
      return { location, notes, files: [describeFile(location, location, partitionOf(dirname(path)))] };
    if (!stats.isDirectory()) {
      throw new TrothError('data-unreadable', `${location} is a pipe or device`, { hint: 'Save the data to a file.' });
    }
    const tableFormat = tableFormatAt(location);
    if (tableFormat) return { location, notes, files: [], tableFormat };
    const files = describeFiles(location, path, walkFolder(location, { ...housekeeping, skipped }));
    noteHidden(filesAmong(location, skipped), format, notes);
    return { location, notes, files: chooseDataFiles(files, format, notes) };
  }
  const glob = parseGlob(path, (folder) => existsSync(resolve(base, folder)));
  const root = resolve(base, glob?.folder ?? '');
  if (!glob || !existsSync(root)) return undefined;
  const paths = walkFolder(root, {
    ...housekeeping,
    skipped,
    depth: glob.depth,
    skipsFolder: (name) => isHousekeepingFolder(name) && !path.includes(`/${name}/`),
  });
  const files = describeFiles(root, glob.folder, paths.filter(glob.matches));
  if (files.length === 0) return undefined;
  noteHidden(filesAmong(root, skipped).filter(glob.matches), format, notes);
  return {
    location: resolve(base, path),
    notes,
    files: glob.fixesEnding ? files : chooseDataFiles(files, format, notes),
  };
}

/** The files at a path, folder or glob, from the first base folder that has any. */
export function findLocalFiles({ location, baseFolders }: FileRequest, format: FileFormat | undefined): FoundFiles {
  const path = localPathOf(location);
  let empty: FoundFiles | undefined;
  try {
    for (const base of baseFolders.length > 0 ? baseFolders : ['.']) {
      const found = findBelow(base, path, format);
      if (found?.tableFormat || found?.files.length) return found;
      empty ??= found;
    }
  } catch (cause) {
    if (cause instanceof TrothError) throw cause;
    throw new TrothError('data-unreadable', `${location} cannot be read: ${(cause as Error).message}`, { cause });
  }
  if (empty) return empty;
  const tried = candidatePaths(path, baseFolders).join(' or ');
  throw new TrothError(
    'data-missing',
    /[*?]/.test(path) ? `No file matches ${tried}` : `There is no file or folder at ${tried}`,
  );
}
