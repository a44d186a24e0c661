// Partition values in `key=value` folders.

import { unescape as percentDecode } from 'node:querystring';

export type PartitionValues = Record<string, string | null>;

const hiveNull = '__HIVE_DEFAULT_PARTITION__';

/** The values that the `key=value` folders of a path give to the files below them. */
export function partitionOf(folder: string): PartitionValues {
  const pairs = folder.split(/[/\\]/).flatMap((step): [string, string | null][] => {
    const equals = step.indexOf('=');
    if (equals < 1) return [];
    const value = percentDecode(step.slice(equals + 1));
    return [[percentDecode(step.slice(0, equals)), value === hiveNull ? null : value]];
  });
  return Object.fromEntries(pairs);
}

export function partitionFolder(column: string, value: string | null): string {
  const encode = (text: string): string => encodeURIComponent(text).replaceAll('*', '%2A');
  return `${encode(column)}=${value === null ? hiveNull : encode(value)}`;
}
