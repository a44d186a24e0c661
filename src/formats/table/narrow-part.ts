// The same table, on only some of its files.

import type { StoredColumn } from '../../checks/shape.ts';
import type { Relation } from '../../sql/dialect.ts';
import type { Target } from '../../sql/probes.ts';
import { filtered } from '../../sql/probes.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { type Part, pathList } from './part.ts';
import { positionsOf } from './positions.ts';
import type { TableRows } from './read-table.ts';

/** A part with no chosen file gives no rows, but still has its say in the columns and their types. */
export function narrowPart(part: Part, chosen: ReadonlySet<DataFile>): Part {
  const own = part.files.filter((file) => chosen.has(file));
  const keys = Object.fromEntries(
    part.files.flatMap(({ partition }) => Object.keys(partition).map((key) => [key, null])),
  );
  const files = (own.length > 0 ? own : part.files.slice(0, 1)).map((file) => ({
    ...file,
    partition: { ...keys, ...file.partition },
  }));
  const scan = part.scan.replace(pathList(part.files), () => pathList(files));
  return { ...part, files, scan, keep: own.length > 0 ? part.keep : 'FALSE' };
}

/** The same table on other parts, assembled as `rows`, so that every probe applies to it unchanged. */
export function targetOn(parts: Part[], rows: string, whole: Target, filter: string | undefined): Target {
  const relation = { ...whole.relation, from: rows, positions: positionsOf(parts, rows, whole.driver) };
  return { ...whole, relation: filter === undefined ? relation : filtered(relation, filter) };
}

/** The same, where each statement may leave out the columns that it does not read. */
export function narrowingTargetOn({ parts, assembly }: TableRows, whole: Target, filter: string | undefined): Target {
  const { rows, columns, narrow } = assembly;
  const { locate } = positionsOf(parts, narrow([]), whole.driver);
  const on = (from: string): Pick<Relation, 'from' | 'positions'> => ({
    from,
    positions: { ...positionsOf(parts, from, whole.driver), locate },
  });
  const to = (wanted: StoredColumn[]): ReturnType<typeof on> => {
    const names = new Set(wanted.map(({ name }) => name));
    return on(narrow(columns.filter(({ stored }) => names.has(stored.name))));
  };
  const relation = { ...whole.relation, ...on(rows), narrowing: { of: rows, columnCount: columns.length, to } };
  return { ...whole, relation: filter === undefined ? relation : filtered(relation, filter) };
}
