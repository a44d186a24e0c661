// Reads and writes Delta checkpoints.

import { writeFile } from 'node:fs/promises';
import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import type { ObjectStore, StoredObject } from '../../storage/object-store.ts';
import { describeError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';
import { type Action, formatActions } from './actions.ts';
import { damagedLog, lastCheckpointKey, logFolder, readActions, versionPrefix } from './log.ts';
import type { Snapshot } from './table-state.ts';

const textMap = 'MAP(VARCHAR, VARCHAR)';
const checkpointColumns = {
  txn: 'STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)',
  add: `STRUCT(path VARCHAR, partitionValues ${textMap}, size BIGINT, modificationTime BIGINT, dataChange BOOLEAN,
    stats VARCHAR, tags ${textMap})`,
  remove: 'STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN)',
  metaData: `STRUCT(id VARCHAR, name VARCHAR, description VARCHAR, format STRUCT(provider VARCHAR, options ${textMap}),
    schemaString VARCHAR, partitionColumns VARCHAR[], configuration ${textMap}, createdTime BIGINT)`,
  protocol:
    'STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER, readerFeatures VARCHAR[], writerFeatures VARCHAR[])',
};

/** Delta's default. Other tools' clean-up relies on finding removals this recent. */
const tombstoneLifeMs = 7 * 24 * 3600_000;

function readParquetActions(store: ObjectStore, parts: StoredObject[]): Promise<Action[]> {
  return withDuckDb(async (database) => {
    const paths = (await store.localPaths(parts, database.scratch)).map(quoteLiteralPath);
    const rows = await database
      .rows<{ action: string }>(
        `SELECT to_json(actions)::VARCHAR AS action FROM (
           SELECT COLUMNS('^(add|remove|metaData|protocol|txn|sidecar)$')
           FROM read_parquet([${paths}], union_by_name = true, hive_partitioning = false)) AS actions`,
      )
      .catch((error) => {
        throw damagedLog(store, `${parts[0]?.key} cannot be read (${describeError(error)})`);
      });
    return rows.map(({ action }) => JSON.parse(action));
  });
}

/** Reads a classic, multi-part or V2 checkpoint, with its sidecars. */
export async function readCheckpoint(store: ObjectStore, parts: StoredObject[]): Promise<Action[]> {
  const key = present(parts[0]?.key);
  const actions = key.endsWith('.json') ? await readActions(store, key) : await readParquetActions(store, parts);
  const sidecars = actions.flatMap(({ sidecar }) =>
    sidecar?.path
      ? [
          {
            key: `${logFolder}_sidecars/${decodeURIComponent(sidecar.path).split('/').at(-1)}`,
            size: sidecar.sizeInBytes,
          },
        ]
      : [],
  );
  return sidecars.length === 0 ? actions : actions.concat(await readParquetActions(store, sidecars));
}

export function writeCheckpoint(store: ObjectStore, snapshot: Snapshot): Promise<void> {
  const recentRemovals = snapshot.tombstones.filter(
    (file) => (file.deletionTimestamp ?? 0) > Date.now() - tombstoneLifeMs,
  );
  const actions: Action[] = [
    { protocol: snapshot.protocol },
    { metaData: snapshot.metadata },
    ...snapshot.transactions.map((txn) => ({ txn })),
    ...snapshot.files.map(({ add }) => ({ add: { ...add, dataChange: false } })),
    ...recentRemovals.map((remove) => ({ remove: { ...remove, dataChange: false } })),
  ];
  const columns = Object.entries(checkpointColumns).map(([name, type]) => `${quoteText(name)}: ${quoteText(type)}`);
  return withDuckDb(async (database) => {
    const [lines, parquet] = [database.scratch.newPath('.json'), database.scratch.newPath('.parquet')];
    await writeFile(lines, formatActions(actions));
    await database.run(
      `COPY (FROM read_ndjson(${quoteLiteralPath(lines)}, columns = {${columns}})) TO ${quoteText(parquet)}`,
    );
    await store.putFile(`${versionPrefix(snapshot.version)}.checkpoint.parquet`, parquet);
    await store.put(lastCheckpointKey, JSON.stringify({ version: snapshot.version, size: actions.length }));
  });
}
