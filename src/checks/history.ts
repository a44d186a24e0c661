// The earlier values that anomaly and drift checks are judged against.

/** Less history than this is no baseline. */
export const fewestPoints = 7;

/** How a column's values were spread in one run. It has either `categories` or `edges`. */
export interface Distribution {
  /** How many values there were, without the missing ones. */
  total: number;
  categories?: string[] | undefined;
  edges?: number[] | undefined;
  /** Of each category, or of the values from each edge upwards. */
  counts: number[];
  /** The edges that this run found for later ones to count. */
  nextEdges?: number[] | undefined;
  /** A digest of the rule's `where`. */
  rows?: string | undefined;
}

/** A check's measured value in one earlier run. */
export interface HistoryPoint {
  at: Date;
  value: number;
  /** It lay outside the band that its history gave. With a distribution: it drifted, or its table failed a check. */
  failed?: boolean | undefined;
  /** Set for a drift check, whose `value` is 0 until there is a reference. */
  distribution?: Distribution | undefined;
}

/** Earlier `diagnostics.value`s of the check with this key, oldest first. Anomaly and drift checks are judged against it. */
export type History = (checkKey: string) => Promise<HistoryPoint[]>;

/** `which` says more about the runs that count. */
export function tooLittleHistory(count: number | undefined, which = ''): string {
  const why = count ? `there are ${count}` : 'record runs with --record or a registry';
  return `Too little history: ${fewestPoints} earlier runs${which} are needed; ${why}`;
}
