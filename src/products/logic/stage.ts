// Writes the logic's result as a staged file.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { quoteName } from '../../support/sql-text.ts';
import { typeOf } from '../manifest/column-type.ts';
import {
  castColumns,
  type DeclaredColumn,
  findMismatches,
  type Mismatch,
  misfit,
  type SeenColumn,
  seenAs,
} from './cast.ts';
import { describeQuery, parquetRelation, writeParquet } from './sandbox.ts';

export interface StagedResult {
  /** A Parquet file: in the declared types, or as the query gave it when there are mismatches. */
  path: string;
  rowCount: number;
  mismatches: Mismatch[];
}

/** Writes a query's rows in the declared types. `showsValues` lets a mismatch quote a value that does not fit. */
export async function stageResult(
  database: DuckDb,
  query: string,
  declared: DeclaredColumn[],
  showsValues: boolean,
): Promise<StagedResult> {
  const seen = await describeQuery(database, query);
  const mismatches = findMismatches(declared, seen);
  if (mismatches.length > 0) return { ...(await writeAsGiven(database, query, seen)), mismatches };
  try {
    return {
      ...(await writeParquet(database, `SELECT ${castColumns(declared, seen, 'stored')} FROM (${query})`)),
      mismatches,
    };
  } catch (error) {
    if (!/^(Conversion|Invalid Input|Out of Range) Error/.test((error as Error).message)) throw error;
    // If the query itself is at fault, this throws too.
    const given = await writeAsGiven(database, query, seen);
    const misfits = await findMisfits(database, parquetRelation(given.path).query, declared, showsValues);
    if (misfits.length === 0) throw error;
    return { ...given, mismatches: misfits };
  }
}

function writeAsGiven(database: DuckDb, query: string, seen: SeenColumn[]): ReturnType<typeof writeParquet> {
  // Parquet would round a 128-bit integer to a double.
  const list = seen.map(
    ({ name, type }) => `${quoteName(name)}${/HUGEINT$/.test(type) ? '::VARCHAR' : ''} AS ${quoteName(name)}`,
  );
  return writeParquet(database, `SELECT ${list.join(', ')} FROM (${query})`);
}

async function findMisfits(
  database: DuckDb,
  query: string,
  declared: DeclaredColumn[],
  showsValues: boolean,
): Promise<Mismatch[]> {
  const seen = await describeQuery(database, query);
  const mismatches: Mismatch[] = [];
  for (const column of declared) {
    const found = seenAs(seen, column.name);
    if (!found) continue;
    const value = quoteName(found.name);
    const [bad] = await database.rows<{ total: string; example: string }>(
      `SELECT count(*) AS total, min(left(${value}::VARCHAR, 60)) AS example FROM (${query})
       WHERE ${misfit(value, found.type, typeOf(column))}`,
    );
    if (!bad || bad.total === '0') continue;
    const amount = bad.total === '1' ? '1 value that does' : `${bad.total} values that do`;
    const example = showsValues ? `, such as ${JSON.stringify(bad.example)}` : '';
    mismatches.push({
      column: column.name,
      message: `has ${amount} not fit ${column.type} in "${column.name}"${example}`,
    });
  }
  return mismatches;
}
