import { assemble, fileIndexOf } from '../../formats/table/assemble.ts';
import { among, positionsOf, rowsPerFile } from '../../formats/table/positions.ts';
import type { Target } from '../../sql/probes.ts';
import type { Scanned } from '../scanned.ts';

/** A list in the statement lets DuckDB skip files and row groups, but a long one is slow to plan and to test. */
const oneOf = (numbers: number[]): string => (numbers.length <= 200 ? `IN (${numbers.join()})` : among(numbers));

/** A relation of the Parquet rows at these positions, which must be some. The others are not decoded. */
export async function rowsAt(
  positions: number[],
  { parts, driver, partitionTypes }: Scanned,
  target: Target,
): Promise<string> {
  let files = 0;
  const narrowed = parts.map((part) => {
    const firstFile = files;
    files += part.files.length;
    const own = positions.filter((position) => position >= firstFile * rowsPerFile && position < files * rowsPerFile);
    if (own.length === 0) return { ...part, keep: 'FALSE' };
    const indexes = [...new Set(own.map((position) => Math.floor(position / rowsPerFile) - firstFile))];
    const numbers = own.map((position) => (position % rowsPerFile) - 1);
    return { ...part, keep: `${fileIndexOf(part)} ${oneOf(indexes)} AND file_row_number ${oneOf(numbers)}` };
  });
  const { rows } = await assemble(narrowed, target.table, driver.database, partitionTypes);
  const { from } = positionsOf(narrowed, rows, driver);
  // One file's numbers also match rows of another.
  return parts.every((part) => part.files.length === 1)
    ? from
    : `(FROM ${from} WHERE troth_position ${among(positions)})`;
}
