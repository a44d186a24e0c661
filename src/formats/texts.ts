/** Where one column's text lies in a file's bytes, for some rows in a row. Making a string of each would cost more than checking it. */
export interface Texts {
  /** At least four bytes come before any value. */
  view: DataView;
  starts: Int32Array;
  /** One for each row, and `nullLength` for a null. */
  lengths: Int32Array;
}

export const nullLength = -1;
/** So many stay in the processor's cache from one pass over them to the next. */
export const mostTexts = 2048;
