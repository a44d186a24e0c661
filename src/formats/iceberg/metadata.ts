// An Iceberg table's metadata, and the choice of a snapshot in it.

import { TrothError } from '../../support/errors.ts';
import { parseAsOf } from '../delta/delta-table.ts';

export interface IcebergField {
  id: number;
  name: string;
  type: IcebergType;
  'initial-default'?: unknown;
}

/** A primitive's name, such as `long` or `decimal(10, 2)`, or a nested type. */
export type IcebergType =
  | string
  | { type: 'struct'; fields: IcebergField[] }
  | { type: 'list'; element: IcebergType }
  | { type: 'map'; key: IcebergType; value: IcebergType };

export interface IcebergSchema {
  'schema-id'?: number;
  fields: IcebergField[];
}

export interface PartitionField {
  'source-id': number;
  transform: string;
}

/** Text where a number would be rounded. */
type Long = number | string;

export interface Snapshot {
  'snapshot-id': Long;
  'parent-snapshot-id'?: Long;
  'timestamp-ms': number;
  'schema-id'?: number;
  'manifest-list'?: string;
  /** Version 1 may list them here instead. */
  manifests?: string[];
  summary?: Record<string, string>;
  'key-id'?: string;
}

export interface TableMetadata {
  'format-version': number;
  'table-uuid'?: string;
  location: string;
  'last-updated-ms': number;
  properties?: Record<string, string>;
  schemas?: IcebergSchema[];
  'current-schema-id'?: number;
  'partition-specs'?: { 'spec-id': number; fields: PartitionField[] }[];
  'current-snapshot-id'?: Long | null;
  snapshots?: Snapshot[];
  'snapshot-log'?: { 'snapshot-id': Long; 'timestamp-ms': number }[];
  refs?: Record<string, { 'snapshot-id': Long; type: 'branch' | 'tag' }>;
  /** Version 1 may have only these. */
  schema?: IcebergSchema;
  'partition-spec'?: PartitionField[];
}

/** What to read. A table that has never been written to has no snapshot. */
export interface TableVersion {
  snapshot: Snapshot | undefined;
  schema: IcebergSchema;
}

const newestFormat = 3;

export function refuseFeature(location: string, feature: string, hint?: string): never {
  const message = `The Iceberg table ${location} uses ${feature}, which Troth cannot read`;
  throw new TrothError('iceberg-feature-unsupported', message, { hint });
}

export const schemasOf = ({ schemas, schema }: TableMetadata): IcebergSchema[] => schemas ?? (schema ? [schema] : []);

export function partitionSpec(metadata: TableMetadata, id: number): PartitionField[] {
  const specs = metadata['partition-specs'];
  const fields = specs ? specs.find((spec) => spec['spec-id'] === id)?.fields : metadata['partition-spec'];
  if (!fields) throw new Error(`its metadata lacks the partition spec ${id}`);
  return fields;
}

const findSnapshot = ({ snapshots }: TableMetadata, id: Long | undefined): Snapshot | undefined =>
  snapshots?.find((snapshot) => String(snapshot['snapshot-id']) === String(id));

/** When the rows last changed. Compaction does not make data fresh. */
export function changedAt(metadata: TableMetadata, snapshot: Snapshot | undefined): Date {
  let change = snapshot;
  for (let left = metadata.snapshots?.length ?? 0; left > 0 && change?.summary?.operation === 'replace'; left--)
    change = findSnapshot(metadata, change['parent-snapshot-id']) ?? change;
  return new Date(change?.['timestamp-ms'] ?? metadata['last-updated-ms']);
}

function idAt(metadata: TableMetadata, written: string): Long | undefined {
  const time = parseAsOf(written);
  return metadata['snapshot-log']?.findLast((entry) => entry['timestamp-ms'] <= Number(time))?.['snapshot-id'];
}

/** The snapshot that the server's `versionAsOf` or `timestampAsOf` names, else the current one. */
export function chooseVersion(
  metadata: TableMetadata,
  options: Record<string, unknown>,
  location: string,
): TableVersion {
  const format = metadata['format-version'];
  if (!Number.isInteger(format) || typeof metadata.location !== 'string') throw new Error('that is not table metadata');
  if (format > newestFormat) refuseFeature(location, `format version ${format}`);
  if (metadata.properties?.['encryption.key-id']) refuseFeature(location, 'encryption');
  const schemaWith = (id: number | undefined): IcebergSchema => {
    const schema =
      id === undefined ? metadata.schema : schemasOf(metadata).find((each) => (each['schema-id'] ?? 0) === id);
    if (!schema) throw new Error(`its metadata lacks the schema ${id}`);
    return schema;
  };
  const currentSchema = metadata['current-schema-id'];
  const asked = options.versionAsOf ?? options.timestampAsOf ?? undefined;
  if (asked === undefined) {
    const id = metadata['current-snapshot-id'] ?? -1;
    const snapshot = findSnapshot(metadata, id);
    if (!snapshot && id !== -1) throw new Error(`its metadata lacks the current snapshot ${id}`);
    return { snapshot, schema: schemaWith(currentSchema) };
  }
  const name = String(asked);
  const isTime = asked !== options.versionAsOf;
  const ref = !isTime && Object.hasOwn(metadata.refs ?? {}, name) ? metadata.refs?.[name] : undefined;
  const snapshot = findSnapshot(metadata, isTime ? idAt(metadata, name) : (ref?.['snapshot-id'] ?? name));
  if (!snapshot) {
    const missing = isTime ? `snapshot as old as ${name}` : `snapshot, branch or tag ${name}`;
    throw new TrothError('iceberg-snapshot-missing', `The Iceberg table ${location} has no ${missing}`, {
      hint: typeof asked === 'number' ? "Put a snapshot's id in quotes, so that it keeps all its digits." : undefined,
    });
  }
  // A branch can still be written to, so it has the table's schema. The past keeps its own.
  return {
    snapshot,
    schema: schemaWith(ref?.type === 'branch' ? currentSchema : (snapshot['schema-id'] ?? currentSchema)),
  };
}
