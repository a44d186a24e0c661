// The standard catalog, with PostgreSQL's names for types.
import { type CatalogObjects, type CatalogView, catalogView, keysOf, owner, schemaOids } from './catalog-objects.ts';
import type { ColumnType } from './types.ts';

const table = 'table_catalog table_schema table_name';
const constraint = 'constraint_catalog constraint_schema constraint_name';
const binaryDigits: Record<string, number> = { int8: 64, float8: 53 };

function placeOf({ session }: CatalogObjects, name: string): object {
  return { table_catalog: session.database, table_schema: 'public', table_name: name };
}

function precisionOf({ base, isArray, modifier }: ColumnType): object {
  if (isArray) return {};
  if (modifier >= 0) {
    return {
      numeric_precision: (modifier - 4) >> 16,
      numeric_scale: (modifier - 4) & 0xffff,
      numeric_precision_radix: 10,
    };
  }
  if (base.category === 'D') return { datetime_precision: base.name === 'date' ? 0 : 6 };
  if (base.category !== 'N') return {};
  const scale = base.name === 'int8' ? 0 : null;
  return { numeric_precision: binaryDigits[base.name], numeric_scale: scale, numeric_precision_radix: 2 };
}

function keyRows(objects: CatalogObjects, perColumn: boolean): object[] {
  return keysOf(objects.tables).flatMap((key) =>
    key.columns.slice(0, perColumn ? undefined : 1).map((column, index) => ({
      ...placeOf(objects, key.table.name),
      constraint_catalog: objects.session.database,
      constraint_schema: 'public',
      constraint_name: key.name,
      constraint_type: 'PRIMARY KEY',
      is_deferrable: 'NO',
      initially_deferred: 'NO',
      column_name: column.name,
      ordinal_position: index + 1,
    })),
  );
}

const views: Record<string, CatalogView> = {
  schemata: catalogView({ text: 'catalog_name schema_name schema_owner' }, ({ session }) =>
    Object.keys(schemaOids).map((name) => ({ catalog_name: session.database, schema_name: name, schema_owner: owner })),
  ),
  tables: catalogView({ text: `${table} table_type is_insertable_into is_typed` }, (objects) =>
    objects.tables.map(({ name }) => ({
      ...placeOf(objects, name),
      table_type: 'BASE TABLE',
      is_insertable_into: 'NO',
      is_typed: 'NO',
    })),
  ),
  columns: catalogView(
    {
      text: `${table} column_name data_type is_nullable column_default udt_catalog udt_schema udt_name domain_name
        collation_name character_set_name is_identity identity_generation is_generated generation_expression is_updatable`,
      INTEGER: `ordinal_position character_maximum_length character_octet_length numeric_precision
        numeric_precision_radix numeric_scale datetime_precision`,
    },
    (objects) =>
      objects.tables.flatMap(({ name, columns }) =>
        columns.map(({ postgresType: type, ...column }) => ({
          ...placeOf(objects, name),
          column_name: column.name,
          ordinal_position: column.position,
          is_nullable: column.isRequired ? 'NO' : 'YES',
          data_type: type.isArray ? 'ARRAY' : type.base.sqlName,
          udt_name: (type.isArray ? '_' : '') + type.base.name,
          udt_catalog: objects.session.database,
          udt_schema: 'pg_catalog',
          is_identity: 'NO',
          is_generated: 'NEVER',
          is_updatable: 'NO',
          ...precisionOf(type),
        })),
      ),
  ),
  table_constraints: catalogView(
    { text: `${constraint} ${table} constraint_type is_deferrable initially_deferred` },
    (objects) => keyRows(objects, false),
  ),
  key_column_usage: catalogView(
    { text: `${constraint} ${table} column_name`, INTEGER: 'ordinal_position position_in_unique_constraint' },
    (objects) => keyRows(objects, true),
  ),
  constraint_column_usage: catalogView({ text: `${table} column_name ${constraint}` }, (objects) =>
    keyRows(objects, true),
  ),
  character_sets: catalogView({ text: 'character_set_name' }, () => [{ character_set_name: 'UTF8' }]),
  referential_constraints: catalogView({
    text: `${constraint} ${constraint.replace(/\w+/g, 'unique_$&')} match_option update_rule delete_rule`,
  }),
  routines: catalogView({
    text: 'specific_schema specific_name routine_catalog routine_schema routine_name routine_type data_type',
  }),
  views: catalogView({ text: `${table} view_definition check_option is_updatable` }),
};

export const informationSchema: ReadonlyMap<string, CatalogView> = new Map(Object.entries(views));
