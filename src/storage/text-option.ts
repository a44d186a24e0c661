// Reads one of a server's keys as text.

import type { StoreAccess } from './data-file.ts';

/** One of a server's keys as text. An empty one counts as unset. */
export function textOption({ options }: StoreAccess, key: string): string | undefined {
  return String(options[key] ?? '') || undefined;
}
