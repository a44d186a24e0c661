// The byte ranges of a Parquet file that a run can skip.

import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import { quoteLiteralPath } from '../../support/sql-text.ts';

/** `end` is the first byte after it. */
export interface ByteRange {
  start: number;
  end: number;
}

// Skipping less than this costs more in requests than it saves in bytes.
const smallestSkip = 256 * 1024;

const looseName = (name: string): string => name.normalize().toLowerCase().replace(/\s+/g, '');

/** What is left of `whole` without the worthwhile `holes`, which are sorted. */
export function rangesAround(whole: ByteRange, holes: ByteRange[]): ByteRange[] {
  const merged: ByteRange[] = [];
  for (const hole of holes) {
    const last = merged.at(-1);
    if (last?.end === hole.start) last.end = hole.end;
    else merged.push({ ...hole });
  }
  const ranges: ByteRange[] = [];
  let { start } = whole;
  for (const hole of merged.filter((each) => each.end - each.start >= smallestSkip)) {
    ranges.push({ start, end: Math.min(hole.start, whole.end) });
    start = hole.end;
  }
  return [...ranges, { start, end: whole.end }].filter((range) => range.start < range.end);
}

/**
 * By path, where the pages of every other column lie, read from files that hold just their footers. Indexes and
 * filters lie outside these ranges. A reader that strays into one finds no page header, and fails.
 */
export function otherColumnsRanges(paths: string[], columns: string[]): Promise<Map<string, ByteRange[]>> {
  const wanted = columns.map((name) => `${looseName(name)},`);
  return withDuckDb(async (database) => {
    const chunks = await database.rows<{ file: string; steps: string; start: string; size: string }>(
      `SELECT file_name AS file, path_in_schema AS steps, total_compressed_size AS size,
              least(nullif(dictionary_page_offset, 0), data_page_offset) AS start
       FROM parquet_metadata([${paths.map(quoteLiteralPath)}]) ORDER BY start`,
    );
    const others = new Set(
      [...new Set(chunks.map(({ steps }) => steps))].filter(
        (steps) => !wanted.some((name) => `${looseName(steps)},`.startsWith(name)),
      ),
    );
    const ranges = new Map(paths.map((path): [string, ByteRange[]] => [path, []]));
    for (const { file, steps, start, size } of chunks) {
      if (others.has(steps)) ranges.get(file)?.push({ start: Number(start), end: Number(start) + Number(size) });
    }
    return ranges;
  });
}
