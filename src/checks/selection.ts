// Narrows a run to some tables or checks.

import type { CheckHead } from './planned-check.ts';
import type { CheckCategory } from './run.ts';

/** Narrows a run. A check stays when it matches an entry of every list given. */
export interface Selection {
  tables?: string[] | undefined;
  categories?: CheckCategory[] | undefined;
  dimensions?: string[] | undefined;
  tags?: string[] | undefined;
  qualityIds?: string[] | undefined;
}

export function isSelected(head: CheckHead, { categories, dimensions, tags, qualityIds }: Selection = {}): boolean {
  const among = (wanted: string[] | undefined, own: (string | null | undefined)[]): boolean =>
    !wanted?.length || wanted.some((name) => own.some((value) => value?.toLowerCase() === name.toLowerCase()));
  return (
    among(categories, [head.category]) &&
    among(dimensions, [head.dimension]) &&
    among(tags, head.tags ?? []) &&
    among(qualityIds, [head.qualityId])
  );
}
