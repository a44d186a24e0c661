// Durations and amounts of memory in manifests.

import { parseDuration } from '../../contract/duration.ts';

const bytesPerUnit: Record<string, number> = {
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

export const memoryPattern = /^(\d+(?:\.\d+)?)([KMGT]i|[kMGT])?$/;

export function secondsOf(duration: string): number {
  return parseDuration(duration) ?? Number.NaN;
}

/** A Kubernetes quantity: `512Mi`, `1G`. */
export function bytesOf(memory: string): number {
  const [, amount, unit = ''] = memoryPattern.exec(memory) ?? [];
  return Number(amount) * (bytesPerUnit[unit] ?? Number.NaN);
}
