import { parsePhysicalType } from '../../contract/physical-type.ts';
import { isNested, jsonInText } from '../../sql/duckdb/json-values.ts';
import type { DataFile } from '../../storage/data-file.ts';
import {
  type FormatOutline,
  groupBy,
  matchColumns,
  nameFiles,
  type Part,
  type PartCell,
  type PartRequest,
  pathList,
} from '../table/part.ts';
import { schemaBytesReader } from './schema-bytes.ts';

interface SchemaNode {
  file: string;
  name: string;
  children: string | null;
  precision: string | null;
  repetition: string | null;
}

/** DuckDB renames the second of `id` and `ID`, so the true names come from the file's own schema tree. */
function topLevel(nodes: SchemaNode[]): SchemaNode[] {
  let toSkip = 0;
  return nodes.slice(1).filter((node) => {
    const isTop = toSkip === 0;
    toSkip += Number(node.children ?? 0) - (isTop ? 0 : 1);
    return isTop;
  });
}

/** Read together, files with different schemas would all be cast to the first one's. */
async function bySchema(files: DataFile[], { database }: PartRequest): Promise<DataFile[][]> {
  if (files.length === 1) return [files];
  const schemaBytesOf = schemaBytesReader();
  const identical = groupBy(files, (file) => schemaBytesOf(file) ?? file.path);
  if (identical.length === 1) return identical;
  // Other bytes may still mean the same columns.
  const firsts = identical.map(([first]) => first);
  const rows = await database.rows<{ file: string; schema: string }>(
    `SELECT file_name AS file, sum(hash(column_id, name, type, repetition_type, num_children, converted_type, scale,
       precision, logical_type))::VARCHAR AS schema FROM parquet_schema(${pathList(firsts)}) GROUP BY ALL`,
  );
  const schemas = new Map(rows.map(({ file, schema }) => [file, schema]));
  const firstOf = new Map(identical.flatMap((group) => group.map((file) => [file, group[0].path] as const)));
  return groupBy(files, (file) => schemas.get(firstOf.get(file) ?? '') ?? file.path);
}

export async function outlineParquet(files: DataFile[], request: PartRequest): Promise<FormatOutline> {
  const { database, notes } = request;
  const parts: Part[] = [];
  for (const group of await bySchema(files, request)) {
    const reader = (some: DataFile[]): string =>
      `read_parquet(${pathList(some)}, hive_partitioning = false, can_have_nan = true)`;
    const first = group.slice(0, 1);
    const [nodes, described] = await Promise.all([
      database.rows<SchemaNode>(
        `SELECT name, num_children AS children, precision, repetition_type AS repetition
         FROM parquet_schema(${pathList(first)})`,
      ),
      database.rows<{ column_type: string }>(`DESCRIBE FROM ${reader(first)}`),
    ]);
    const top = topLevel(nodes);
    const declared = matchColumns(
      top.map(({ name }) => name),
      request.table,
    );
    const cells = top.map(({ name, precision, repetition }, index): PartCell => {
      if (Number(precision) > 38) notes.push(`${name} has ${precision} digits, and is read as a double`);
      const [sql, type] = [`c${index}`, parsePhysicalType(described[index]?.column_type ?? '')];
      // JSON can hold any kind of value, so its type does not show that each row has an object, or an array.
      if (type.family === 'json' && isNested(declared[index]))
        return { name, sql: jsonInText(`${sql}::VARCHAR`), holds: 'json', isStored: true };
      return { name, sql, holds: 'typed', type, parquet: { isOptional: repetition === 'OPTIONAL' } };
    });
    const scan = `${reader(group)} AS stored(${cells.map((_, index) => `c${index}`).join(', ')})`;
    const bytes = { format: 'parquet', reader: (copy: DataFile) => reader([copy]) } as const;
    parts.push({ files: group, scan, cells, numbering: { sql: 'file_row_number + 1', counts: 'row' }, bytes });
  }
  const visible = parts.filter((part) => part.files.some((file) => !file.isSchemaOnly));
  if (visible.length > 1)
    notes.push(
      `The files have ${visible.length} different schemas: ${visible
        .slice(0, 5)
        .map((part) => nameFiles(part.files))
        .join('; ')}`,
    );
  return { parts, verify: async () => parts };
}
