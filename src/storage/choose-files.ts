// Chooses the data files in a folder.

import { TrothError } from '../support/errors.ts';
import { extensionOf, type FileFormat, formatChoices, formatOf, isArchive } from './file-formats.ts';

/** Folders of work in progress and bookkeeping: `.git`, `_temporary`, `__MACOSX`. `_day=1` is a partition. */
export function isHousekeepingFolder(name: string): boolean {
  return name.startsWith('.') || (name.startsWith('_') && !name.includes('='));
}

/** Markers, checksums and editors' lock files. `_orders.csv` is data. */
export function isHousekeepingFile(name: string): boolean {
  if (name.startsWith('_')) return formatOf(name) === undefined;
  return /^\.|^~\$|\.(crc|lock)$|_\$folder\$$|^(thumbs\.db|desktop\.ini)$/i.test(name);
}

/** The same for a whole path with `/` between its steps. A path that ends in `/` marks a folder. */
export function isHousekeepingPath(path: string): boolean {
  const steps = path.split('/');
  const name = steps.pop();
  return !name || isHousekeepingFile(name) || steps.some(isHousekeepingFolder);
}

export function listSome(names: string[]): string {
  const shown = 3;
  return names.slice(0, shown).join(', ') + (names.length > shown ? ` and ${names.length - shown} more` : '');
}

/** Names the data files among `paths`, which the rules for hidden names have left out. */
export function noteHidden(paths: string[], format: FileFormat | undefined, notes: string[]): void {
  const isData = (path: string): boolean =>
    (format ? formatOf(path) === format : formatOf(path) !== undefined) &&
    !/(^|\/)(\._|~\$|__MACOSX\/|_delta_log\/|\.git\/)/.test(path);
  const hidden = paths.filter(isData);
  if (hidden.length > 0) notes.push(`Left out for a name that starts with "_" or ".": ${listSome(hidden)}`);
}

/**
 * Picks the data among everything in a folder. Files with no extension count as data, since Hive and Trino write
 * them so. Whatever is left out is named in `notes`.
 */
export function chooseDataFiles<File extends { name: string }>(
  files: File[],
  format: FileFormat | undefined,
  notes: string[],
): File[] {
  const isLabelled = ({ name }: File): boolean =>
    isArchive(name) || (format ? formatOf(name) === format : formatOf(name) !== undefined);
  if (!files.some(isLabelled)) return files;
  const isData = (file: File): boolean =>
    isLabelled(file) || (/^\d*$/.test(extensionOf(file.name)) && !/(^|[/\\])(readme|licen[cs]e)$/i.test(file.name));
  const others = files.filter((file) => !isData(file)).map(({ name }) => name);
  if (others.length === 0) return files;
  notes.push(`Left out as not ${format ?? 'data'} files: ${listSome(others)}`);
  return files.filter(isData);
}

/** The one format that these files' extensions show. */
export function commonFormat(files: { name: string }[], location: string): FileFormat {
  const formats = new Set(files.map(({ name }) => formatOf(name)).filter((format) => format !== undefined));
  const [format] = formats;
  if (format && formats.size === 1) return format;
  if (format) {
    throw new TrothError('format-mixed', `${location} holds files of several formats: ${[...formats].join(', ')}`, {
      hint: 'Set format to the one to check, or narrow the path.',
    });
  }
  const isOldWorkbook = files.some(({ name }) => /\.(xls|ods)$/i.test(name));
  throw new TrothError('format-unknown', `The format of ${location} cannot be told from its name`, {
    hint: isOldWorkbook ? 'Save the workbook as .xlsx.' : `Set format to ${formatChoices}.`,
  });
}
