// Checks a user's SQL by DuckDB's own syntax tree.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { TrothError } from '../../support/errors.ts';

/** Table functions that make rows out of their arguments and reach nothing else. */
const harmlessTableFunctions = new Set(['range', 'generate_series', 'unnest', 'json_each', 'json_tree', 'repeat_row']);
/** These show the engine's settings or its views' SQL, or plan SQL that this guard never sees. */
const revealingFunctions = new Set(['current_setting', 'getenv', 'json_serialize_plan', 'pg_get_viewdef']);
/** Inside its own `WITH` entry, such a name would mean a file or one of the engine's own views. */
const reservedName = /[/\\]|^(duckdb|pg|pragma|sqlite)_/i;
const readingNodes = new Set(['SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE', 'CTE_NODE']);

interface Tree {
  error: boolean;
  error_type?: string;
  error_message?: string;
  statements?: unknown[];
}

interface Node {
  type?: unknown;
  table_name?: string;
  schema_name?: string;
  catalog_name?: string;
  function_name?: string;
  function?: { function_name?: string };
  cte_name?: string;
  cte_map?: { map?: { key: string }[] };
}

const refusal = (why: string): TrothError => new TrothError('query-refused', `The query was not run: ${why}`);

function inspect(value: unknown, visible: ReadonlySet<string>): void {
  if (typeof value !== 'object' || value === null) return;
  const node: Node = value;
  const type = typeof node.type === 'string' ? node.type : '';
  if (type.endsWith('_NODE') && !readingNodes.has(type)) throw refusal('it may only read');
  if (type === 'SHOW_REF') throw refusal('it may only read the declared data');
  const functionName = node.function?.function_name?.toLowerCase() ?? '';
  if (type === 'TABLE_FUNCTION' && !harmlessTableFunctions.has(functionName)) {
    throw refusal(`it may only read the declared data, and not call ${functionName}()`);
  }
  const ownNames = [...(node.cte_map?.map ?? []).map(({ key }) => key), ...(node.cte_name ? [node.cte_name] : [])];
  const reserved = ownNames.find((name) => reservedName.test(name) && !visible.has(name.toLowerCase()));
  if (reserved) throw refusal(`"${reserved}" cannot name a WITH query`);
  if (revealingFunctions.has(node.function_name?.toLowerCase() ?? ''))
    throw refusal(`it may not call ${node.function_name}()`);
  const qualifier = [node.catalog_name, node.schema_name].filter(Boolean).join('.');
  if (type === 'BASE_TABLE' && /[/\\]|information_schema|pg_catalog|^system\b/i.test(qualifier)) {
    throw refusal(`it reads from "${qualifier}", which holds no declared table`);
  }
  const names = ownNames.length > 0 ? new Set([...visible, ...ownNames.map((name) => name.toLowerCase())]) : visible;
  // A name that is no table would be tried as a file's.
  if (type === 'BASE_TABLE' && !names.has(node.table_name?.toLowerCase() ?? '')) {
    throw refusal(`it reads "${node.table_name}", which is not among the declared tables`);
  }
  for (const child of Object.values(value)) inspect(child, names);
}

/** Throws unless `sql` is one query that writes nothing and reads only `tables`. Use it with `DuckDb.confine`. */
export async function assertReadOnlyQuery(database: DuckDb, sql: string, tables: Iterable<string>): Promise<void> {
  const [row] = await database.rows<{ tree: string }>(
    'SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true) AS tree',
    [sql],
  );
  assertReadOnlyTree(row?.tree, tables);
}

/** The same for a query that another DuckDB has parsed, with `json_serialize_sql`. */
export function assertReadOnlyTree(json: string | null | undefined, tables: Iterable<string>): void {
  const tree: Tree = JSON.parse(json ?? '{"error": true}');
  if (tree.error) {
    throw refusal(
      tree.error_type === 'parser'
        ? `it does not parse: ${tree.error_message}`
        : 'it must be one SELECT, which only reads',
    );
  }
  if (tree.statements?.length !== 1) throw refusal('it must be exactly one statement');
  inspect(tree.statements, new Set([...tables].map((name) => name.toLowerCase())));
}
