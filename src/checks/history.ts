// The earlier values that anomaly checks are judged against.

/** A check's measured value in one earlier run. */
export interface HistoryPoint {
  at: Date;
  value: number;
  /** It lay outside the band that its history gave. */
  failed?: boolean | undefined;
}

/** Earlier `diagnostics.value`s of the check with this key, oldest first. Anomaly checks are judged against it. */
export type History = (checkKey: string) => Promise<HistoryPoint[]>;
