/** One column's pages in one row group. */
export interface ColumnChunk {
  path: string;
  start: number;
  size: number;
  codec: string;
  rowCount: number;
  /** The number that the caller gives its first row. */
  firstRow: number;
  isOptional: boolean;
}

export const rowsIn = (chunks: ColumnChunk[]): number => chunks.reduce((sum, { rowCount }) => sum + rowCount, 0);

/** Apart from the readers, so that asking loads none of them. */
export const readableCodecs = ['UNCOMPRESSED', 'SNAPPY', 'ZSTD'] as const;
export const dictionaryEncodings: string[] = ['PLAIN_DICTIONARY', 'RLE_DICTIONARY'];
/** The last two are for levels. */
export const readableEncodings: string[] = ['PLAIN', ...dictionaryEncodings, 'RLE', 'BIT_PACKED'];

/** The caller's numbers for these rows, which are in order and counted from 0 across all `chunks`. */
export function numbersIn(chunks: ColumnChunk[], rows: number[]): number[] {
  let [index, rowsBefore] = [0, 0];
  return rows.map((row) => {
    let chunk = chunks[index] as ColumnChunk;
    for (; row >= rowsBefore + chunk.rowCount; chunk = chunks[++index] as ColumnChunk) rowsBefore += chunk.rowCount;
    return chunk.firstRow + row - rowsBefore;
  });
}
