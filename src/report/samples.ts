// A failed check's offending rows, as every view shows them.

import type { Check, Run, SampleLocation } from '../checks/run.ts';
import { counted, formatCount } from './wording.ts';

export interface SampleTable {
  headings: string[];
  /** `null` is a missing value. */
  rows: (string | null)[][];
  /** How many of the first columns say where a row is. */
  locationColumns: number;
  /** Says how many of the offending rows these are: `5 of 6 offending rows`. */
  caption: string;
}

function cellText(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  const text = typeof value === 'object' ? JSON.stringify(value) : String(value);
  // Quotes show what would otherwise be invisible or look like a missing value.
  return text === '' || text === 'null' || text !== text.trim() ? `"${text}"` : text;
}

function captionOf({ diagnostics, type }: Check, shown: number): string {
  const { metric, value, failed_fraction } = diagnostics ?? {};
  // Duplicates are counted in rows or in values, and sampled by value.
  if (metric === 'duplicate_count') return `${counted(shown, 'sample')} of the repeated values`;
  if (type === 'foreign_key') return `${counted(shown, 'sample')} of the values that are not found`;
  if (metric === 'differences') return `${counted(shown, 'sample')} of the differences`;
  if (failed_fraction === undefined || typeof value !== 'number' || value < shown) return counted(shown, 'sample row');
  return (value > shown ? `${formatCount(shown)} of ` : '') + counted(value, 'offending row');
}

/** A check's offending rows, each led by where it is. The file is left out when the table has only one. */
export function sampleTable(check: Check, run: Run): SampleTable | undefined {
  const samples = check.failedSamples ?? [];
  if (samples.length === 0) return undefined;
  const locations = check.sampleLocations ?? [];
  const has = (key: keyof SampleLocation): boolean => locations.some((location) => location[key] !== undefined);
  const source = run.datasets.find((dataset) => dataset.model === check.model)?.location;
  const where: (keyof SampleLocation)[] = [];
  if (locations.some(({ file }) => file !== undefined && !source?.endsWith(file))) where.push('file');
  if (has('line')) where.push('line');
  else if (has('row')) where.push('row');
  const columns = [...new Set(samples.flatMap(Object.keys))];
  if (where.length + columns.length === 0) return undefined;
  return {
    headings: [...where, ...columns],
    rows: samples.map((sample, index) => [
      ...where.map((key) => String(locations[index]?.[key] ?? '')),
      ...columns.map((column) => cellText(sample[column])),
    ]),
    locationColumns: where.length,
    caption: captionOf(check, samples.length),
  };
}

/** The run as it may leave the machine when nobody asked for rows to go with it. */
export function withoutSamples(run: Run): Run {
  return { ...run, checks: run.checks.map(({ sampleLocations: _, ...check }) => ({ ...check, failedSamples: null })) };
}
