// Reads an array as PostgreSQL writes it: `{1,"a b",NULL}`.
import pg from 'pg';

export type ArrayItems = (string | null | ArrayItems)[];

const textArray: number = 1009;

export function readArrayText(text: string): ArrayItems {
  return pg.types.getTypeParser(textArray)(text);
}
