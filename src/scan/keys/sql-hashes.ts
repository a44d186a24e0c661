// Hashes of keys that the prefilter cannot read, from SQL. They cannot be compared with the prefilter's own.
import duckdb from '@duckdb/node-bindings';
import type { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import { keysOf } from '../../sql/key-queries.ts';
import type { ProbeOf, Target } from '../../sql/probes.ts';
import { hashMark, KeyHashes, type KeySegment } from './key-hashes.ts';

/** Chunks have up to 2,048 rows, and this many are held at a time. */
const chunksAtOnce = 128;

/** `take` gets each segment with its `troth_file`. Which rows its hashes belong to is not known. */
export async function hashKeysInSql(
  probe: ProbeOf<'duplicates'>,
  target: Target,
  take: (segment: KeySegment, file: number) => void,
): Promise<void> {
  const { from, values, hasKey } = keysOf(probe, target.relation, target.dialect);
  const sql = `SELECT hash(${values.map((value) => value.sql).join(', ')}) | ${BigInt(hashMark) << 32n}::UBIGINT, troth_file::INTEGER FROM ${from} WHERE ${hasKey}`;
  const hashes = new KeyHashes();
  let [file, held] = [0, 0];
  const handOver = (): void => {
    for (const segment of hashes.take().segments) take(segment, file);
    held = 0;
  };
  await (target.driver as DuckDbDriver).stream(sql, ({ chunk, rowCount }) => {
    const column = (index: number, bytes: number): Int32Array =>
      new Int32Array(
        new Uint8Array(duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, index), rowCount * bytes)).buffer,
      );
    const [words, owners] = [column(0, 8), column(1, 4)];
    for (let start = 0, end = 1; start < rowCount; end++) {
      if (owners[end] === owners[start]) continue;
      if (owners[start] !== file || held++ === chunksAtOnce) handOver();
      file = owners[start] as number;
      hashes.addHashes(words.subarray(2 * start, 2 * end));
      start = end;
    }
  });
  handOver();
}
