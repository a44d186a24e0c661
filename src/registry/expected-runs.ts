// When a contract's next run is due.

import type { Contract } from '../contract/model.ts';
import type { NewestRun } from './newest-runs.ts';

const isProduction = (word: unknown): boolean => /^prod(uction)?$/i.test(String(word));

/** Of several servers, those of production, or all if none is marked so. Runs on the others are not expected. */
export function watchedServers({ servers }: Contract): string[] {
  if (servers.length < 2) return [];
  const production = servers.filter(({ name, options }) => isProduction(options.environment ?? name));
  return (production.length > 0 ? production : servers).map(({ name }) => name);
}

/** The run that the next is due after: that of the watched server which has waited longest. `runs` are newest first. */
export function longestWaiting(runs: NewestRun[], watched: string[]): NewestRun | undefined {
  if (watched.length === 0) return runs[0];
  return runs.findLast(({ server }) => watched.includes(server)) ?? runs.find(({ server }) => server === '');
}
