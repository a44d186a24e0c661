// Chooses the column, or the variant column, of each staged value.

import { firstFreeName } from '../../ingest/naming.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import {
  alwaysFits,
  convert,
  decimalTypeOf,
  isDecimal,
  isInteger,
  isTemporal,
  misfit,
  timestampType,
} from '../../ingest/stage/convert.ts';
import type { Field, Part } from '../../ingest/stage/staged.ts';

export interface PlannedColumn {
  name: string;
  type: string;
  isNew: boolean;
  /** SQL over the staged rows. At most one is not null in a row. */
  values: string[];
  /** For a variant, the column whose type these values do not fit. */
  variantOf?: string | undefined;
}

interface Route {
  part: Part;
  column: PlannedColumn;
}

function firstTypeOf(field: Field): string {
  const [first] = field.parts;
  return decimalTypeOf(field) ?? (first?.startsWithTimestamp ? timestampType : (first?.type ?? 'VARCHAR'));
}

function variantOf(type: string): { word: string; type: string } {
  if (isInteger(type)) return { word: 'bigint', type: 'BIGINT' };
  if (isDecimal(type)) return { word: 'decimal', type };
  if (type === 'DOUBLE' || type === 'FLOAT') return { word: 'double', type: 'DOUBLE' };
  if (type === 'BOOLEAN') return { word: 'bool', type };
  return isTemporal(type) ? { word: 'timestamp', type: timestampType } : { word: 'text', type: 'VARCHAR' };
}

/**
 * Sends every staged value to a column. A new column takes the type of its first value, and a column's type never
 * changes: a value that does not fit goes to a variant such as `price__v_double`, and failing that to `__v_text`.
 */
export async function planColumns(
  sql: SqlSession,
  relation: string,
  names: Map<Field, string>,
  existing: Map<string, string>,
  keyTypes: Map<Field, string>,
): Promise<PlannedColumn[]> {
  const columns = new Map<string, PlannedColumn>();
  const fieldNames = new Set(names.values());
  const columnNamed = (name: string, type: string, variantOf?: string): PlannedColumn => {
    const column = columns.get(name) ?? {
      name,
      type: existing.get(name) ?? type,
      isNew: !existing.has(name),
      values: [],
      variantOf,
    };
    columns.set(name, column);
    return column;
  };
  let routes: Route[] = [...names].flatMap(([field, name]) =>
    field.parts.map((part) => ({ part, column: columnNamed(name, keyTypes.get(field) ?? firstTypeOf(field)) })),
  );
  for (let round = 0; routes.length > 0; round++) {
    for (const { part, column } of routes) column.values.push(convert(part.column, part.type, column.type));
    const doubtful = routes.filter(({ part, column }) => !alwaysFits(part.type, column.type));
    const misfits = await sql.count(
      relation,
      doubtful.map(({ part, column }) => misfit(part, column.type)),
    );
    routes = doubtful
      .filter((_, index) => misfits[index])
      .map(({ part, column }) => {
        const main = column.variantOf ?? column.name;
        const { word, type } = variantOf(round === 0 ? part.type : 'VARCHAR');
        const isTaken = (name: string): boolean =>
          fieldNames.has(name) || (round > 0 && (existing.get(name) ?? type) !== type);
        const leftOver = { ...part, column: `(CASE WHEN ${misfit(part, column.type)} THEN ${part.column} END)` };
        return { part: leftOver, column: columnNamed(firstFreeName(`${main}__v_${word}`, isTaken), type, main) };
      });
  }
  return [...columns.values()];
}
