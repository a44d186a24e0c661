// The Delta features that Troth reads and writes.

import { TrothError } from '../../support/errors.ts';
import type { Protocol } from './actions.ts';
import { type DeltaField, fieldsWithin, type MappingMode, typesWithin } from './schema.ts';
import type { Snapshot } from './table-state.ts';

// Some of these only permit types that cannot be read. Such a column is an error where it is used.
const readable = new Set([
  'columnMapping',
  'deletionVectors',
  'geospatial',
  'timestampNtz',
  'typeWidening',
  'typeWidening-preview',
  'v2Checkpoint',
  'vacuumProtocolCheck',
  'variantShredding',
  'variantShredding-preview',
  'variantType',
  'variantType-preview',
]);
const writable = new Set(['appendOnly', 'invariants', 'timestampNtz']);

function refuse({ location }: Snapshot, needs: string[], verb: string): void {
  if (needs.length === 0) return;
  const message = `The Delta table ${location} uses ${needs.join(', ')}, which Troth cannot ${verb}`;
  throw new TrothError('delta-feature-unsupported', message);
}

export function columnMappingMode({ protocol, metadata }: Pick<Snapshot, 'protocol' | 'metadata'>): MappingMode {
  const isAllowed = protocol.minReaderVersion === 2 || protocol.readerFeatures?.includes('columnMapping');
  return ((isAllowed && metadata.configuration?.['delta.columnMapping.mode']?.toLowerCase()) || 'none') as MappingMode;
}

export function assertReadable(snapshot: Snapshot): void {
  const { minReaderVersion, readerFeatures } = snapshot.protocol;
  const needs = (readerFeatures ?? []).filter((feature) => !readable.has(feature));
  if (minReaderVersion > 3) needs.push(`reader version ${minReaderVersion}`);
  const mode = columnMappingMode(snapshot);
  if (!['none', 'name', 'id'].includes(mode)) needs.push(`columnMapping by ${mode}`);
  refuse(snapshot, needs, 'read');
}

/** Tables that Troth made always pass. Another writer may have added promises that Troth would not keep. */
export function assertWritable(snapshot: Snapshot): void {
  const { minWriterVersion, writerFeatures } = snapshot.protocol;
  const fields = fieldsWithin(snapshot.fields);
  const needs = (writerFeatures ?? []).filter((feature) => !writable.has(feature));
  if (minWriterVersion > 2 && minWriterVersion !== 7) needs.push(`writer version ${minWriterVersion}`);
  if (snapshot.metadata.configuration?.['delta.appendOnly'] === 'true') needs.push('appendOnly');
  if (fields.some(({ nullable, metadata }) => !nullable || metadata?.['delta.invariants'])) needs.push('invariants');
  refuse(snapshot, needs, 'write');
}

/** The protocol to commit with these columns, or undefined when `current` will do. The lowest has most readers. */
export function protocolFor(fields: DeltaField[], current: Protocol | undefined): Protocol | undefined {
  const feature = 'timestampNtz';
  if (!typesWithin({ type: 'struct', fields }).includes('timestamp_ntz')) {
    return current ? undefined : { minReaderVersion: 1, minWriterVersion: 2 };
  }
  if (current?.readerFeatures?.includes(feature)) return undefined;
  const implied = current ? ['appendOnly', 'invariants'] : [];
  const writerFeatures = [...(current?.writerFeatures ?? implied), feature];
  return { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: [feature], writerFeatures };
}
