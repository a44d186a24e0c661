/** A column that only older files have reads as null in the newest, which is how a rename upstream looks. */

import type { DataFile } from '../../storage/data-file.ts';
import { foldName } from '../../support/names.ts';
import type { Part, PartCell } from './part.ts';

/** Files that were copied or checked out together differ a little in time, and their names then tell their order. */
const sameTimeMilliseconds = 2000;

const timeOf = ({ modifiedAt }: DataFile): number => modifiedAt?.getTime() ?? 0;
const sortable = (name: string): string => name.replace(/\d+/g, (digits) => digits.padStart(20, '0'));

/** Gives the newest file's name if it lacks the column with this name and these cells, which go by part. */
export function newestLacks(parts: Part[]): (name: string, cells: (PartCell | undefined)[]) => string | undefined {
  // JSON with no records has no keys to miss.
  const placed = parts.flatMap((part, partIndex) =>
    part.files.flatMap((file, index) => {
      const names = part.namesByFile?.[index];
      return file.isSchemaOnly || names?.length === 0 ? [] : { file, names, partIndex };
    }),
  );
  if (placed.length < 2) return () => undefined;
  const latest = placed.reduce((time, { file }) => Math.max(time, timeOf(file)), 0);
  const { file, names, partIndex } = placed
    .filter((entry) => timeOf(entry.file) >= latest - sameTimeMilliseconds)
    .map((entry) => ({ ...entry, rank: sortable(entry.file.name) }))
    .reduce((last, next) => (next.rank > last.rank ? next : last));
  const own = names && new Set([...names, ...Object.keys(file.partition)].map(foldName));
  return (name, cells) => (cells[partIndex] && (own?.has(foldName(name)) ?? true) ? undefined : file.name);
}
