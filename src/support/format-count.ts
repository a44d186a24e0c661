// Counts with thousands separators.

/** `toLocaleString` loads ICU's data, which takes longer than a small run's checks. */
export const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');
