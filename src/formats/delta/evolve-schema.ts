// Schema evolution for the files that a commit keeps.

import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteName } from '../../support/sql-text.ts';
import { rewriteFile } from '../lake/rewrite-file.ts';
import { readStoredSchema } from '../parquet/stored-schema.ts';
import { keyOf } from './log.ts';
import { type DeltaField, duckDbType, lakeFields } from './schema.ts';
import type { Snapshot, StagedFile, TableFile } from './table-state.ts';

interface TypeChange {
  name: string;
  from: string;
  to: string;
}

function refuse({ location }: Snapshot, change: string): never {
  throw new TrothError('delta-schema-conflict', `${change}, so the rows that stay in ${location} would lose data`, {
    hint: 'Replace the whole table, or write to a new one.',
  });
}

function typeChanges(base: Snapshot, fields: DeltaField[]): TypeChange[] {
  return base.fields.flatMap(({ name, type }) => {
    const next = fields.find((field) => field.name === name) ?? refuse(base, `The column ${name} is gone`);
    const [from, to] = [duckDbType(type), duckDbType(next.type)];
    return from === to ? [] : [{ name, from, to }];
  });
}

const survives = (value: string, { from, to }: TypeChange): string =>
  `TRY_CAST(TRY_CAST(${value} AS ${to}) AS ${from}) IS NOT DISTINCT FROM CAST(${value} AS ${from})`;

/**
 * Fits the files that a commit keeps to its columns. An added column needs nothing, and gives no files. A changed
 * type has every file written again, since few readers know Delta's type widening; each value must survive that.
 */
export async function evolveKeptFiles(
  store: ObjectStore,
  base: Snapshot,
  kept: TableFile[],
  fields: DeltaField[],
  scratch: Scratch,
): Promise<StagedFile[]> {
  const changes = typeChanges(base, fields);
  if (changes.length === 0) return [];
  const storedFields = fields.filter(({ name }) => !base.partitionColumns.includes(name));
  const objects = kept.map(({ add }) => ({ key: keyOf(store, add.path), size: add.size }));
  const paths = await store.localPaths(objects, scratch);
  return withDuckDb(async (database) => {
    const files: StagedFile[] = [];
    for (const [index, { partition, add }] of kept.entries()) {
      const [from, to] = [paths[index] as string, scratch.newPath('.parquet')];
      const scan = `read_parquet(${quoteLiteralPath(from)}, hive_partitioning = false)`;
      const stored = new Set(readStoredSchema(from).columns.map(({ name }) => name.toLowerCase()));
      for (const change of changes) {
        const isPartition = base.partitionColumns.includes(change.name);
        if (!isPartition && !stored.has(change.name.toLowerCase())) continue;
        const lost = isPartition
          ? await database.rows(`SELECT 1 WHERE NOT (${survives('$1::VARCHAR', change)})`, [
              partition[change.name] ?? null,
            ])
          : await database.rows(
              `SELECT 1 FROM ${scan} WHERE NOT (${survives(quoteName(change.name), change)}) LIMIT 1`,
            );
        if (lost.length > 0) refuse(base, `The column ${change.name} changes from ${change.from} to ${change.to}`);
      }
      await rewriteFile(database, { from, to, fields: lakeFields(storedFields) });
      const [counted] = await database.rows(`SELECT count(*) AS total FROM ${scan}`);
      files.push({ path: to, partition, rowCount: Number(counted?.total), tags: add.tags });
    }
    return files;
  });
}
