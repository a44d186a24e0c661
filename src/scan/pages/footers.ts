import { type ColumnChunk, rowsIn } from '../../formats/parquet/column-chunk.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import { groupBy, pathList } from '../../formats/table/part.ts';
import { rowsPerFile } from '../../formats/table/positions.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Scanned } from '../scanned.ts';

/** What a footer says of a column in one row group. Its rows are numbered by `troth_position`. */
export interface FooterChunk extends ColumnChunk {
  name: string;
  type: string;
  encodings: string;
  /** Its size before compression. */
  unpacked: number;
  /** Null where the writer did not count them. */
  nullCount: number | null;
  /** True when it states its least and greatest values, and both are ordinary dates or times. */
  spansDates: boolean | null;
}

type FooterRow = Omit<FooterChunk, 'firstRow' | 'isOptional'>;

const keyOf = ({ path, name }: Pick<FooterRow, 'path' | 'name'>): string => `${path}\0${name}`;

function readFooters({ parts, driver }: Scanned, columns: AssembledColumn[]): Promise<FooterRow[]> {
  const names = new Set(columns.flatMap(({ cells }) => cells.flatMap((cell) => cell?.name ?? [])));
  // Some writers give 0 for a page that is not there.
  const start = 'least(nullif(dictionary_page_offset, 0), nullif(data_page_offset, 0))';
  const isDate = (sql: string): string => `${sql} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-*'`;
  const sql = `SELECT file_name AS path, path_in_schema AS name, type, compression AS codec, encodings, ${start}::DOUBLE AS start,
      total_compressed_size::DOUBLE AS size, total_uncompressed_size::DOUBLE AS unpacked,
      row_group_num_rows::DOUBLE AS "rowCount", stats_null_count::DOUBLE AS "nullCount",
      ${isDate('stats_min_value')} AND ${isDate('stats_max_value')} AS "spansDates"
    FROM parquet_metadata(${pathList(parts.flatMap(({ files }) => files))})
    WHERE path_in_schema IN (${[...names].map(quoteText).join(', ')}) AND row_group_num_rows > 0 ORDER BY row_group_id`;
  return driver.execute(
    sql,
    {},
    async (connection) => (await connection.runAndReadAll(sql)).getRowObjectsJson() as FooterRow[],
  );
}

/** The chunks of those top-level columns that every file stores, and that hold exactly the table's rows. */
export async function findChunks(
  columns: AssembledColumn[],
  scanned: Scanned,
): Promise<Map<AssembledColumn, FooterChunk[]>> {
  const { parts, assembly, driver } = scanned;
  const [footers, { rows }] = await Promise.all([
    readFooters(scanned, columns),
    driver.query(`SELECT count(*) FROM ${assembly.rows}`),
  ]);
  const byColumn = new Map(groupBy(footers, keyOf).map((group) => [keyOf(group[0]), group]));
  const files = parts.flatMap((part, partIndex) => part.files.map(({ path }) => ({ path, part, partIndex })));

  const chunksOf = ({ cells }: AssembledColumn): FooterChunk[] | undefined => {
    const chunks: FooterChunk[] = [];
    for (const [fileIndex, { path, part, partIndex }] of files.entries()) {
      if (part.keep === 'FALSE') continue;
      const cell = cells[partIndex];
      if (cell?.holds !== 'typed' || !cell.parquet) return undefined;
      let firstRow = fileIndex * rowsPerFile + 1;
      for (const footer of byColumn.get(keyOf({ path, name: cell.name })) ?? []) {
        chunks.push({ ...footer, ...cell.parquet, firstRow });
        firstRow += footer.rowCount;
      }
    }
    return rowsIn(chunks) === Number(rows[0]?.[0]) ? chunks : undefined;
  };
  return new Map(
    columns.flatMap((column) => {
      const chunks = chunksOf(column);
      return chunks ? [[column, chunks] as const] : [];
    }),
  );
}
