// The small types that both columns and rules are written in.

/** A value written in a contract. A number that a double cannot hold exactly is kept as its text. */
export type Scalar = string | number | boolean;

/** Declared names from a top-level column down, with `itemsStep` for an array's elements. */
export type ColumnPath = string[];
