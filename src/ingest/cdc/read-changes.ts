// Change data capture from PostgreSQL: a snapshot of the table first, and from then on what its log says.

import { connectPostgres } from '../../engines/postgres/connect.ts';
import type { Connection, ExportedColumn, ExportingConnection } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { asParquet } from '../extract/exported-rows.ts';
import { type Extraction, type ExtractRequest, logColumns, type Replication } from '../extract/extraction.ts';
import { addressOfSource, findTable, type SourceTable, type TableResource } from '../extract/source-table.ts';
import { type DatabaseSource, primaryKeyOf } from '../source-config.ts';
import { ChangeFile } from './change-file.ts';
import { formatLsn, parseLsn, parseMessage, visibilityIn } from './pgoutput.ts';
import { assertCanCapture, createSlot, describeSlot, firstRow, slotNameOf, withSlot } from './slot.ts';

interface Capture {
  /** It holds the slot. */
  admin: Connection;
  table: SourceTable;
  relation: number;
  key: string[];
  publication: string;
  /** The CSV file that the rows go to. */
  path: string;
  request: ExtractRequest;
}

interface Read {
  replication: Replication;
  rowCount: number;
  isComplete: boolean;
}

const messagesInOneFetch = 2000;

const refusal = (message: string, hint: string): TrothError => new TrothError('cdc-unavailable', message, { hint });

/** A table that is published with no replica identity refuses its own updates and deletes, so this comes first. */
async function identityOf(
  admin: Connection,
  table: SourceTable,
): Promise<{ relation: number; isFull: boolean; columns: string[]; primaryKey: string[] }> {
  const indexed = (condition: string): string => `(SELECT json_agg(attname ORDER BY attnum) FROM pg_index
    JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) WHERE indrelid = own.oid AND ${condition})`;
  const [relation, kind, identity, columns, primaryKey, generated, weak] = await firstRow(
    admin,
    `SELECT oid, relkind, relreplident, ${indexed("indimmediate AND (indisreplident OR indisprimary AND relreplident = 'd')")}, ${indexed('indisprimary')},
       (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = own.oid AND attgenerated <> ''),
       (SELECT min(relname) FROM pg_partition_tree(own.oid) JOIN pg_class AS part ON part.oid = relid WHERE isleaf AND part.relreplident <> own.relreplident)
     FROM pg_class AS own WHERE oid = ${quoteText(table.from)}::regclass AND relpersistence = 'p'`,
  );
  if (kind !== 'r' && kind !== 'p')
    throw refusal(`${table.name} is a view or an unlogged table, so it has no change log`, 'Use a cursor.');
  if (identity !== 'f' && columns === undefined) {
    throw refusal(
      `${table.name} has no replica identity`,
      `Give it a primary key, or run ALTER TABLE ${table.from} REPLICA IDENTITY FULL.`,
    );
  }
  if (weak)
    throw refusal(`The partition ${weak} has another replica identity than ${table.name}`, 'Give them the same one.');
  const computed = table.columns.find(({ name }) => JSON.parse(generated ?? '[]').includes(name));
  if (computed)
    throw refusal(
      `"${computed.name}" is a generated column, which the log leaves out`,
      'List the columns to read, without it.',
    );
  return {
    relation: Number(relation),
    isFull: identity === 'f',
    columns: JSON.parse(columns ?? '[]'),
    primaryKey: JSON.parse(primaryKey ?? '[]'),
  };
}

/** A publication that leaves out an operation, a row or a column would lose changes unnoticed. */
async function isPublished({ admin, publication, relation, table }: Capture): Promise<boolean> {
  const [details] = await firstRow(
    admin,
    `SELECT to_json(listed) FROM pg_publication_tables AS listed JOIN pg_publication USING (pubname)
     WHERE pubname = ${quoteText(publication)} AND pubinsert AND pubupdate AND pubdelete AND pubtruncate
       AND (schemaname, tablename) IN (SELECT nspname, relname FROM pg_class JOIN pg_namespace AS space ON space.oid = relnamespace WHERE pg_class.oid = ${relation})`,
  );
  if (details === undefined) return false;
  const { rowfilter, attnames } = JSON.parse(details);
  return !rowfilter && table.columns.every(({ name }) => attnames?.includes(name) ?? true);
}

async function shapeOf({ admin, relation, table, key, publication }: Capture): Promise<string> {
  const names = table.columns.map(({ name }) => quoteText(name)).join(', ');
  // A new type, or a partition that is attached or detached, changes rows without the log showing it.
  const [columns, parts] = await firstRow(
    admin,
    `SELECT md5(string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod), ',' ORDER BY attnum)),
       (SELECT md5(string_agg(relid::oid::text, ',' ORDER BY relid::oid)) FROM pg_partition_tree(${relation}))
     FROM pg_attribute WHERE attrelid = ${relation} AND attname IN (${names})`,
  );
  return JSON.stringify([relation, columns, parts, key, publication]);
}

const takeSnapshot = async (reader: Connection): Promise<{ text: string; flushed: string; written: string }> => {
  const [text, flushed, written] = await firstRow(
    reader,
    'SELECT txid_current_snapshot(), pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn()',
  );
  return { text: String(text), flushed: String(flushed), written: String(written) };
};

/** The slot starts before the snapshot, and the transactions that both have are later taken from the snapshot only. */
async function readSnapshot(
  { table, path, request }: Capture,
  reader: ExportingConnection,
  start: Replication,
): Promise<Read> {
  const { text, written } = await takeSnapshot(reader);
  const columns = table.columns.map(({ name }) => quoteName(name)).join(', ');
  const { rowCount } = await reader.exportCsv(`SELECT ${columns}, false, now() FROM ${table.from}`, path, request);
  return { replication: { ...start, snapshot: { text, until: written } }, rowCount, isComplete: true };
}

/** Reads the log without consuming it, as far as the reader's snapshot sees. */
async function readLog(capture: Capture, reader: Connection, from: Replication): Promise<Read> {
  const { admin, table, relation, key, publication, path, request } = capture;
  const now = await takeSnapshot(reader);
  const [isVisible, wasInSnapshot] = [visibilityIn(now.text), from.snapshot && visibilityIn(from.snapshot.text)];
  const file = new ChangeFile(path, table, key);
  const loaded = parseLsn(from.lsn);
  let [reached, isCutShort] = [loaded, false];
  let committedAt: string | undefined;

  await admin.query('BEGIN');
  await admin.query(`DECLARE changes NO SCROLL CURSOR FOR SELECT data FROM pg_logical_slot_peek_binary_changes(${quoteText(from.slot)},
    ${quoteText(now.flushed)}, NULL, 'proto_version', '1', 'publication_names', ${quoteText(quoteName(publication))})`);
  for (let isDone = false; !isDone; ) {
    const { rows } = await admin.query(`FETCH ${messagesInOneFetch} FROM changes`);
    for (const [data] of rows) {
      const message = parseMessage(Buffer.from(String(data).slice(2), 'hex'));
      if (message.kind === 'begin') {
        isCutShort = !isVisible(message.xid);
        if (isCutShort) break;
        committedAt = message.commitLsn < loaded || wasInSnapshot?.(message.xid) ? undefined : message.committedAt;
      } else if (message.kind === 'commit' && message.endLsn > reached) reached = message.endLsn;
      else if (message.kind === 'relation' && message.relation === relation) file.describe(message.columns);
      else if (committedAt && message.kind === 'change' && message.relation === relation)
        file.add(message, committedAt);
      else if (committedAt && message.kind === 'truncate' && message.relations.includes(relation)) file.truncate();
    }
    isDone = isCutShort || rows.length < messagesInOneFetch;
    request.onProgress?.(file.rowCount);
  }
  await admin.query('COMMIT');
  await file.finish(reader);
  // Other tables fill the log too, and the slot must pass their changes even when this one has none.
  if (!isCutShort && parseLsn(now.flushed) > reached) reached = parseLsn(now.flushed);
  const snapshot = from.snapshot && reached < parseLsn(from.snapshot.until) ? from.snapshot : undefined;
  return {
    replication: { ...from, lsn: formatLsn(reached), snapshot },
    rowCount: file.rowCount,
    isComplete: file.isComplete,
  };
}

async function prepare(
  admin: Connection,
  source: DatabaseSource,
  resource: TableResource,
  slot: string,
  request: ExtractRequest,
): Promise<Capture> {
  await assertCanCapture(admin);
  const found = await findTable(admin, source, resource, request);
  const identity = await identityOf(admin, found);
  const named = primaryKeyOf(resource).map((name) => found.column(name).name);
  const key = named.length > 0 ? named : identity.primaryKey.length > 0 ? identity.primaryKey : identity.columns;
  if (key.length === 0)
    throw refusal(`${found.name} has no primary key`, 'Name the columns that identify a row in primary_key.');
  if (!identity.isFull && !key.every((name) => identity.columns.includes(name))) {
    throw refusal(
      `The log names a deleted row of ${found.name} by ${identity.columns.join(', ')}, not by ${key.join(', ')}`,
      `Use that as the primary_key, or run ALTER TABLE ${found.from} REPLICA IDENTITY FULL.`,
    );
  }
  const table = { ...found, columns: [...new Set([...found.columns, ...key.map(found.column)])] };
  const publication = resource.incremental?.publication ?? slot;
  return {
    admin,
    table,
    relation: identity.relation,
    key,
    publication,
    path: request.scratch.newPath('.csv'),
    request,
  };
}

export function readChanges(
  source: DatabaseSource,
  resource: TableResource,
  request: ExtractRequest,
): Promise<Extraction> {
  if (request.owner === undefined) throw new Error('A replication slot needs an owner');
  const slot = slotNameOf(request.owner);
  const known = request.known?.replication?.slot === slot ? request.known.replication : undefined;
  return withSlot(source, slot, request, async (admin) => {
    const capture = await prepare(admin, source, resource, slot, request);
    const { table, key, path, publication } = capture;
    const [shape, position, published] = [
      await shapeOf(capture),
      await describeSlot(admin, slot),
      await isPublished(capture),
    ];
    if (!published && publication !== slot) {
      throw refusal(
        `The publication ${publication} does not publish every change to ${table.name}`,
        `Run CREATE PUBLICATION ${quoteName(publication)} FOR TABLE ${table.from} WITH (publish_via_partition_root = true).`,
      );
    }
    const isIntact = known && position && published && parseLsn(position.lsn) <= parseLsn(known.lsn);
    const resumed = isIntact && known.shape === shape ? known : undefined;
    const start = resumed ?? {
      slot,
      shape,
      lsn: await createSlot(admin, slot, table, resource.incremental?.publication),
    };

    const reader = await connectPostgres(addressOfSource(source, request.settings));
    const { replication, rowCount, isComplete } = await (resumed ? readLog : readSnapshot)(
      capture,
      reader,
      start,
    ).finally(() => reader.close());
    const extracted = {
      fingerprints: { origin: table.origin, columns: table.columns.map(({ name }) => name), replication },
      table: { columns: table.allColumns.map(({ name }) => name), filtersByCursor: false },
      changes: { key, isComplete, lagBytes: position?.lagBytes ?? 0 },
    };
    if (rowCount === 0 && !isComplete) return { ...extracted, kind: 'unchanged' };
    const logTypes = ['boolean', 'timestamp with time zone'];
    const columns: ExportedColumn[] = [
      ...table.columns,
      ...logColumns.map((name, index) => ({ name, type: String(logTypes[index]) })),
    ];
    const files = await asParquet(path, columns, table.name, request);
    if (known && !resumed) {
      files.notes.push(
        `${table.name} was read afresh, since ${isIntact ? 'its columns or partitions have changed' : 'its slot no longer has every change'}`,
      );
    }
    return { ...extracted, kind: 'files', files };
  });
}
