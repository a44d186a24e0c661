// An assertion for values that the types allow to be missing, and the logic does not.

/** A missing value here is a fault in Troth, which a default such as `''` would hide. */
export function present<Value>(value: Value | null | undefined): Value {
  if (value === undefined || value === null) throw new Error('A value that must be there is missing, a fault in Troth');
  return value;
}
