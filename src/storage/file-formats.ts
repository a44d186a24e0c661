// File formats, by name and by extension.

import { TrothError } from '../support/errors.ts';
import type { DataFile, ScanFormat } from './data-file.ts';

export type FileFormat = ScanFormat | 'xlsx' | 'avro' | 'arrow';

const formatsByName = new Map<string, FileFormat>([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['psv', 'csv'],
  ['json', 'json'],
  ['ndjson', 'json'],
  ['jsonl', 'json'],
  ['geojson', 'json'],
  ['parquet', 'parquet'],
  ['parq', 'parquet'],
  ['pq', 'parquet'],
  ['xlsx', 'xlsx'],
  ['xlsm', 'xlsx'],
  ['excel', 'xlsx'],
  ['avro', 'avro'],
  ['arrow', 'arrow'],
  ['arrows', 'arrow'],
  ['feather', 'arrow'],
  ['ipc', 'arrow'],
]);

export const formatChoices = 'csv, tsv, json, ndjson, parquet, xlsx, avro, arrow, delta or iceberg';

const compressionSuffix = /\.(?:(gz|gzip)|zst|zstd)$/i;

/** The format that a contract names. `zip` says nothing about what is inside. */
export function declaredFormat(name: string | undefined): FileFormat | undefined {
  const spelling = name?.trim().toLowerCase();
  if (!spelling || spelling === 'zip') return undefined;
  const format = formatsByName.get(spelling);
  if (format) return format;
  throw new TrothError('format-unknown', `Files in the format "${name}" cannot be read`, {
    hint: `Set format to ${formatChoices}.`,
  });
}

/** In lower case and without a compression suffix: `A.CSV.gz` gives `csv`. Empty when there is none. */
export function extensionOf(name: string): string {
  return /\.([^./\\]+)$/.exec(name.replace(compressionSuffix, ''))?.[1]?.toLowerCase() ?? '';
}

export function formatOf(name: string): FileFormat | undefined {
  return formatsByName.get(extensionOf(name));
}

export function compressionOf(name: string): DataFile['compression'] {
  const suffix = compressionSuffix.exec(name);
  return suffix ? (suffix[1] ? 'gzip' : 'zstd') : undefined;
}

export function isArchive(name: string): boolean {
  return /\.zip$/i.test(name);
}

/** `v3.metadata.json` or `00003-….metadata.json`, which may be compressed. */
export function isIcebergMetadata(path: string): boolean {
  return /(^|[/\\])(v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?$/.test(path);
}
