// A data frame's columns as SQL values under their own names, read as the contract declares them.

import type { StoredColumn } from '../../checks/shape.ts';
import { declaredType } from '../../contract/declared-type.ts';
import { type Column, storedName, type Table } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import { matchColumns } from '../../formats/table/part.ts';
import type { Dialect, Relation, Value } from '../../sql/dialect.ts';
import { TrothError } from '../../support/errors.ts';
import type { ColumnStatistics } from './caller.ts';

/** One column on the caller's engine. */
export interface SourceColumn {
  name: string;
  /** Its name in the view. */
  sql: string;
  statistics?: ColumnStatistics | undefined;
  /** Its value, where `sql` names the column as it is stored. */
  read(sql: string, declared: Column): Value;
}

export interface FrameRelation {
  relation: Relation;
  columns: StoredColumn[];
  statistics: Map<StoredColumn, ColumnStatistics>;
  /** The table as users' SQL sees it. */
  visible: string;
  /** Like `relation.from`, with `position` as the column `troth_position`. */
  numbered(position: string): string;
}

/** pandas has no date type, so a timestamp at midnight stands for its date. `clock` is `instant` in its own zone. */
export function dateAtMidnight(instant: Value, clock: string, dialect: Dialect): Value {
  const date = `CAST(${clock} AS DATE)`;
  return {
    sql: `CASE WHEN ${clock} = ${date} THEN ${date} END`,
    type: parsePhysicalType('date'),
    written: { text: dialect.toText(instant), missing: `(${instant.sql} IS NULL)`, mistyped: `(${clock} <> ${date})` },
  };
}

/** Akad takes any timestamp for a date, and its contracts keep that verdict. */
export const wantsDate = (declared: Column, table: Table): boolean =>
  table.matching === 'standard' && declaredType(declared).logical === 'date';

/** The engines' names ignore case, so the declared columns choose theirs first. */
function distinctNames(names: string[], declared: (Column | undefined)[]): string[] {
  const taken = new Set<string>();
  const chosen = [...names];
  for (const isDeclared of [true, false]) {
    for (const [index, column] of declared.entries()) {
      if (isDeclared !== (column !== undefined)) continue;
      let name = column ? storedName(column) : names[index] || '_';
      while (taken.has(name.toLowerCase()) || /^troth_(position|raw\d+)$/i.test(name)) name += '_';
      taken.add(name.toLowerCase());
      chosen[index] = name;
    }
  }
  return chosen;
}

export function frameRelation(from: string, sources: SourceColumn[], table: Table, dialect: Dialect): FrameRelation {
  const names = sources.map(({ name }) => name);
  const declared = matchColumns(names, table, table.matching === 'dataframe');
  const repeated = declared.find((column, index) => column && declared.indexOf(column) !== index);
  if (repeated)
    throw new TrothError('data-ambiguous', `The data has more than one column named ${storedName(repeated)}`);

  const ownNames = distinctNames(names, declared).map(dialect.quoteName);
  const values = new Map<StoredColumn, Value>();
  const statistics = new Map<StoredColumn, ColumnStatistics>();
  const [visible, hidden]: [string[], string[]] = [[], []];
  for (const [index, source] of sources.entries()) {
    const [own, raw] = [ownNames[index] as string, `troth_raw${index}`];
    const column = declared[index] ?? { name: source.name, tags: [] };
    const read = source.read(source.sql, column);
    const needsRaw = read.written !== undefined || read.withNaN !== undefined;
    visible.push(`${read.sql} AS ${own}`);
    if (needsRaw) hidden.push(`${source.sql} AS ${raw}`);
    const stored = { name: source.name, type: read.type, readByValue: read.written !== undefined };
    values.set(stored, { ...(needsRaw ? source.read(raw, column) : read), sql: own });
    if (source.statistics && !stored.readByValue) statistics.set(stored, source.statistics);
  }
  const select = (outputs: string[]): string => `SELECT ${outputs.join(', ') || 'NULL AS troth_nothing'} FROM ${from}`;
  return {
    relation: {
      from: `(${select([...visible, ...hidden])})`,
      name: dialect.quoteName(storedName(table)),
      value: (stored) => values.get(stored) ?? { sql: 'NULL', type: stored.type },
    },
    columns: [...values.keys()],
    statistics,
    visible: select(visible),
    numbered: (position) => `(${select([...visible, ...hidden, `${position} AS troth_position`])})`,
  };
}
