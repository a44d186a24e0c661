// Lists a snapshot's data files, each with the delete files that apply to it.

import { groupBy } from '../../support/collections.ts';
import { parseWithLongs } from '../../support/long-json.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import { readAvroRecords } from '../avro/container.ts';
import { unreadableAs } from '../unreadable.ts';
import { type PartitionField, partitionSpec, refuseFeature, type Snapshot, type TableMetadata } from './metadata.ts';
import type { TableStorage } from './table-storage.ts';

interface Manifest {
  manifest_path: string;
  manifest_length?: number;
  partition_spec_id?: number;
  sequence_number?: number;
}

interface ManifestEntry {
  status: number;
  sequence_number?: number | null;
  data_file: {
    content?: number;
    file_path: string;
    file_format: string;
    partition: Record<string, unknown>;
    record_count: number;
    file_size_in_bytes: number;
    key_metadata?: string | null;
    equality_ids?: number[] | null;
    referenced_data_file?: string | null;
    content_offset?: number | null;
    content_size_in_bytes?: number | null;
  };
}

export interface ContentFile {
  holds: 'rows' | 'positions' | 'keys' | 'vector';
  path: string;
  size: number;
  rowCount: number;
  /** Orders changes: a delete does not touch rows that came after it. */
  sequence: number;
  spec: PartitionField[];
  /** In the order of `spec`. */
  partitionValues: unknown[];
  /** The same for files of one spec and partition. Empty where the spec has no partitions. */
  partitionKey: string;
  /** The columns by which an equality delete finds its rows. */
  keyIds: number[];
  /** Set for a delete file that is about one data file. */
  about: string | undefined;
  /** Where a deletion vector is in its file. */
  range: [start: number, end: number];
}

export interface TableFile extends ContentFile {
  deletes: ContentFile[];
}

const deletedStatus = 2;
const contents = ['rows', 'positions', 'keys'] as const;

async function readRecords<Row>(
  storage: TableStorage,
  path: string,
  length?: number,
): Promise<{ rows: Row[]; metadata: Map<string, Buffer> }> {
  const bytes = await storage.read(path);
  const read = async (): ReturnType<typeof readAvroRecords> => {
    // Avro that is cut between two blocks looks whole.
    if (bytes.length < (length ?? 0)) throw new Error(`it has ${bytes.length} of its ${length} bytes`);
    return readAvroRecords(bytes);
  };
  const { records, metadata } = await read().catch(unreadableAs('an Iceberg manifest', storage.resolve(path)));
  return { rows: records.map((record) => parseWithLongs<Row>(record)), metadata };
}

async function readManifest(storage: TableStorage, table: TableMetadata, manifest: Manifest): Promise<ContentFile[]> {
  const { rows, metadata } = await readRecords<ManifestEntry>(
    storage,
    manifest.manifest_path,
    manifest.manifest_length,
  );
  const specId = manifest.partition_spec_id ?? Number(metadata.get('partition-spec-id') ?? 0);
  const spec = partitionSpec(table, specId);
  const isPartitioned = spec.some(({ transform }) => transform !== 'void');
  return rows
    .filter(({ status }) => status !== deletedStatus)
    .map(({ sequence_number, data_file: file }) => {
      const [format, content] = [file.file_format.toUpperCase(), contents[file.content ?? 0]];
      const isVector = format === 'PUFFIN' && content === 'positions';
      if (!content) refuseFeature(storage.location, `files of the content type ${file.content}`);
      if (format !== 'PARQUET' && !isVector) refuseFeature(storage.location, `${format} files`);
      if (file.key_metadata) refuseFeature(storage.location, 'encryption');
      const partitionValues = Object.values(file.partition);
      // Some writers give a day as a date, and others as its number.
      const comparable = partitionValues.map((value, index) =>
        spec[index]?.transform === 'day' && typeof value === 'string' ? Date.parse(value) / 86_400_000 : value,
      );
      const start = file.content_offset ?? 0;
      return {
        holds: isVector ? 'vector' : content,
        path: file.file_path,
        size: file.file_size_in_bytes,
        rowCount: file.record_count,
        sequence: sequence_number ?? manifest.sequence_number ?? 0,
        spec,
        partitionValues,
        partitionKey: isPartitioned ? JSON.stringify([specId, ...comparable]) : '',
        keyIds: file.equality_ids ?? [],
        about: file.referenced_data_file ?? undefined,
        range: [start, start + (file.content_size_in_bytes ?? 0)],
      };
    });
}

function withDeletes(files: ContentFile[]): TableFile[] {
  const scopeOf = ({ about, partitionKey }: ContentFile): string => about ?? partitionKey;
  const deletes = files.filter(({ holds }) => holds !== 'rows');
  const byScope = new Map(groupBy(deletes, scopeOf).map((group) => [scopeOf(group[0]), group]));
  return files
    .filter(({ holds }) => holds === 'rows')
    .map((file) => {
      // A delete without a partition applies to every partition.
      const inScope = [...new Set([file.path, file.partitionKey, ''])].flatMap((scope) => byScope.get(scope) ?? []);
      // Only a delete by position can remove a row of its own commit.
      const deletes = inScope.filter(({ holds, sequence }) =>
        holds === 'keys' ? sequence > file.sequence : sequence >= file.sequence,
      );
      return { ...file, deletes };
    })
    .sort((a, b) => a.sequence - b.sequence);
}

/** Oldest first. */
export async function listFiles(storage: TableStorage, table: TableMetadata, snapshot: Snapshot): Promise<TableFile[]> {
  const list = snapshot['manifest-list'];
  const manifests = list
    ? (await readRecords<Manifest>(storage, list)).rows
    : snapshot.manifests?.map((path) => ({ manifest_path: path }));
  if (!manifests || (manifests.length === 0 && Number(snapshot.summary?.['total-data-files']) > 0))
    throw new Error(`the snapshot ${snapshot['snapshot-id']} has lost its list of manifests`);
  const files = await mapLimited(manifests, parallelRequests, (manifest) => readManifest(storage, table, manifest));
  return withDeletes(files.flat());
}
