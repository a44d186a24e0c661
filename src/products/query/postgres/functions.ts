// PostgreSQL's functions that catalog queries call, as DuckDB macros. They hide the engine's own of the same names.
import { quoteText } from '../../../support/sql-text.ts';
import { type CatalogObjects, keysOf, owner, schemaOids, systemTableOids } from './catalog-objects.ts';
import { serverVersion } from './session.ts';
import { postgresTypes } from './types.ts';

/** What follows `CREATE MACRO name`. */
type Macro = string | ((objects: CatalogObjects) => string);
type Entries = (readonly [string | number, string | number | undefined])[];

function lookUp(key: string, entries: Entries): string {
  const known = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  return `CAST(${quoteText(JSON.stringify(known))}::JSON AS MAP(VARCHAR, VARCHAR))[(${key})::VARCHAR]`;
}

const flipped = (entries: Entries): Entries => entries.map(([key, value]) => [value ?? '', key]);
const bareName = `regexp_replace(replace(lower(x), '"', ''), '^(public|pg_catalog)\\.', '')`;
const typeNames: Entries = postgresTypes.flatMap(({ oid, arrayOid, sqlName }) => [
  [oid, sqlName] as const,
  [arrayOid, `${sqlName}[]`] as const,
]);
const typeOids: Entries = [...flipped(typeNames), ...postgresTypes.map(({ name, oid }) => [name, oid] as const)];

function relationOids({ tables }: CatalogObjects): Entries {
  const own = [...tables, ...keysOf(tables)].map(({ name, oid }) => [name, oid] as const);
  return [...Object.entries(systemTableOids), ...own];
}

const oidNamed = (oids: Entries): string => `${lookUp(bareName, oids)}::UINTEGER`;

/** A cast to `regclass` or its like: a name gives the identifier, and an identifier the name. */
function identifierCast(kind: string, oids: Entries, names: Entries = flipped(oids)): string {
  const missing = `CASE WHEN x IS NOT NULL THEN error('${kind} "' || x || '" does not exist') END`;
  return `(x VARCHAR) AS coalesce(TRY_CAST(x AS UINTEGER), ${oidNamed(oids)}, ${missing}), (x BIGINT) AS ${lookUp('x', names)}`;
}

function keyText({ tables }: CatalogObjects, write: (columns: string, key: string, table: string) => string): string {
  const texts = keysOf(tables).map(({ oid, name, table, columns }) => {
    return [oid, write(columns.map((column) => column.name).join(', '), name, table.name)] as const;
  });
  return lookUp('x', texts);
}

function indexDefinition(objects: CatalogObjects): string {
  const whole = keyText(
    objects,
    (columns, key, table) => `CREATE UNIQUE INDEX ${key} ON public.${table} USING btree (${columns})`,
  );
  const column = `string_split(${keyText(objects, (columns) => columns)}, ', ')[n]`;
  return `(x, n := 0, pretty := false) AS CASE WHEN n = 0 THEN ${whole} ELSE ${column} END`;
}

const setting = ({ session }: CatalogObjects): string => lookUp('lower(x)', Object.entries(session.settings));
const user: Macro = ({ session }) => `() AS ${quoteText(session.user)}`;
const database: Macro = ({ session }) => `() AS ${quoteText(session.database)}`;
const mayRead =
  "(a, b) AS regexp_matches(b, '(?i)select|usage|connect'), (a, b, c) AS regexp_matches(c, '(?i)select|usage|connect')";
const noText = '(a, b := NULL, c := NULL) AS NULL::VARCHAR';
const noSize = '(a, b := NULL) AS NULL::BIGINT';
const always = '(x) AS true';

const macros: Record<string, Macro> = {
  version: `() AS ${quoteText(`PostgreSQL ${serverVersion}`)}`,
  current_user: user,
  current_role: user,
  session_user: user,
  current_database: database,
  current_catalog: database,
  current_schema: "() AS 'public'",
  current_schemas: "(x) AS CASE WHEN x THEN ['pg_catalog', 'public'] ELSE ['public'] END",
  pg_backend_pid: ({ session }) => `() AS ${session.processId}`,
  pg_is_in_recovery: '() AS false',
  current_setting: (objects) =>
    `(x, lenient := false) AS coalesce(${setting(objects)},
      CASE WHEN NOT lenient THEN error('unrecognized configuration parameter "' || x || '"') END)`,
  // A query cannot change its session, so this refuses the changes that would have had an effect.
  set_config: (objects) =>
    `(x, wanted, is_local) AS CASE WHEN regexp_matches(x, '(?i)^(timezone|statement_timeout|role|troth\\..*)$')
      AND wanted IS DISTINCT FROM ${setting(objects)} THEN error('Change ' || x || ' with SET') ELSE wanted END`,

  regclass: (objects) => identifierCast('relation', relationOids(objects)),
  regtype: identifierCast('type', typeOids, typeNames),
  regnamespace: identifierCast('schema', Object.entries(schemaOids)),
  to_regclass: (objects) => `(x) AS ${oidNamed(relationOids(objects))}`,
  to_regtype: `(x) AS ${oidNamed(typeOids)}`,
  format_type: `(x, modifier) AS CASE WHEN modifier >= 4
    THEN replace(${lookUp('x', typeNames)}, 'numeric', format('numeric({},{})', (modifier - 4) >> 16, (modifier - 4) & 65535))
    ELSE ${lookUp('x', typeNames)} END`,
  obj_description: ({ tables }) =>
    `(x, kind := NULL) AS ${lookUp(
      'x',
      tables.map(({ oid, description }) => [oid, description]),
    )}`,
  col_description: ({ tables }) => {
    const texts = tables.flatMap(({ oid, columns }) =>
      columns.map(({ position, description }) => [`${oid}.${position}`, description] as const),
    );
    return `(x, n) AS ${lookUp("x || '.' || n", texts)}`;
  },
  pg_get_constraintdef: (objects) =>
    `(x, pretty := false) AS ${keyText(objects, (columns) => `PRIMARY KEY (${columns})`)}`,
  pg_get_indexdef: indexDefinition,
  pg_get_userbyid: `(x) AS ${quoteText(owner)}`,
  pg_encoding_to_char: "(x) AS 'UTF8'",
  _pg_expandarray: '(list) AS unnest(list_transform(list, lambda item, place: {x: item, n: place::INTEGER}))',
  array_upper: '(list, dimension) AS nullif(len(list), 0)::INTEGER',
  array_lower: '(list, dimension) AS CASE WHEN len(list) > 0 THEN 1 END',
  quote_ident: `(x) AS CASE WHEN regexp_full_match(x, '[a-z_][a-z0-9_]*') THEN x ELSE '"' || replace(x, '"', '""') || '"' END`,

  has_table_privilege: mayRead,
  has_any_column_privilege: mayRead,
  has_schema_privilege: mayRead,
  has_database_privilege: mayRead,
  pg_table_is_visible: always,
  pg_type_is_visible: always,
  pg_function_is_visible: always,
  pg_collation_is_visible: always,
  pg_relation_is_publishable: '(x) AS false',
  pg_partition_ancestors: '(x) AS NULL::UINTEGER',
  pg_advisory_unlock_all: '() AS NULL::VARCHAR',
  shobj_description: noText,
  pg_get_expr: noText,
  pg_get_viewdef: noText,
  pg_get_partkeydef: noText,
  pg_get_triggerdef: noText,
  pg_get_serial_sequence: noText,
  pg_get_function_result: noText,
  pg_get_function_arguments: noText,
  pg_get_statisticsobjdef_columns: noText,
  pg_tablespace_location: noText,
  pg_table_size: noSize,
  pg_relation_size: noSize,
  pg_total_relation_size: noSize,
  pg_database_size: noSize,
};

export const postgresFunctions: ReadonlyMap<string, Macro> = new Map(Object.entries(macros));

export const macroPrefix = 'troth_';

export function createMacro(name: string, objects: CatalogObjects): string {
  const macro = postgresFunctions.get(name);
  return `CREATE MACRO ${macroPrefix}${name}${typeof macro === 'function' ? macro(objects) : macro}`;
}
