// A large CSV file is profiled on an excerpt. One scan of all its rows then proves what the excerpt suggested.

import { closeSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import type { Measure } from '../checks/measure.ts';
import type { Server, Table } from '../contract/model.ts';
import type { Dataset } from '../sql/source.ts';
import type { Scratch } from '../support/scratch.ts';
import { countsOf, fieldsOf } from './measures.ts';
import type { Profile } from './profile.ts';
import { sampling } from './sample.ts';

const leastBytes = 4 * 2 ** 20;
const lineFeed = 0x0a;

/** The excerpt misled, so every row must be profiled. */
export class Disproved extends Error {}

/**
 * Copies the start of the file and runs of lines from all over it. Unset for any other source. A line break inside
 * quotes may spoil the copy, which then cannot be read or is disproved.
 */
export function writeExcerpt(server: Server | undefined, scratch: Scratch): string | undefined {
  const path = String(server?.options.path);
  if (server?.type !== 'local' || !/\.[ct]sv$/i.test(path) || (server.options.format ?? 'csv') !== 'csv')
    return undefined;
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file?.isFile() || file.size < leastBytes) return undefined;
  const descriptor = openSync(path, 'r');
  try {
    const read = (start: number, length: number): Buffer => {
      const bytes = Buffer.alloc(length);
      return bytes.subarray(0, readSync(descriptor, bytes, 0, length, start));
    };
    const head = read(0, 2 ** 16);
    const lines = head.toString('latin1').split('\n').length;
    const length = Math.ceil((head.length / lines) * (sampling.rowsInRun + 1));
    // Zeros are UTF-16 or compression.
    if (head.includes(0) || 2 * length * sampling.runs > file.size) return undefined;
    const runs = Array.from({ length: sampling.runs }, (_, run) => {
      const bytes = read(Math.floor(((file.size - length) * run) / (sampling.runs - 1)), length);
      return bytes.subarray(run === 0 ? 0 : bytes.indexOf(lineFeed) + 1, bytes.lastIndexOf(lineFeed) + 1);
    });
    const excerpt = scratch.newPath(extname(path));
    writeFileSync(excerpt, Buffer.concat(runs));
    return excerpt;
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Proves the types of `table`, with which `whole` was opened, and puts the counts of all rows in the profiles. `others`
 * are taken in the same scan.
 */
export async function proveOnAllRows(
  whole: Dataset,
  table: Table,
  profiles: Profile[],
  others: Measure[],
): Promise<number[]> {
  const fields = fieldsOf(
    whole,
    profiles.map(({ name }) => name),
    table,
  );
  if (fields.length !== profiles.length || whole.shape.columns.length !== profiles.length) throw new Disproved();
  const own = fields.flatMap((field) =>
    (['missing', 'mistyped'] as const).map((is): Measure => ({ kind: 'violations', field, condition: { is } })),
  );
  const counts = await countsOf(whole, [{ kind: 'rowCount' }, { kind: 'ragged' }, ...own, ...others]);
  const [rows = 0, ragged] = counts.splice(0, 2);
  for (const profile of profiles) {
    const [missing = 0, mistyped] = counts.splice(0, 2);
    // The rows that were left out may give a column its type, or settle a doubt about it.
    const isOpen = profile.reading.doubt !== undefined || (profile.figures?.filled === 0 && missing < rows);
    if (ragged || mistyped || isOpen) throw new Disproved();
    profile.figures = { ...profile.figures, rows, filled: rows - missing };
  }
  return counts;
}
