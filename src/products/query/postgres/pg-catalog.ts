// The tables of `pg_catalog` that drivers and BI tools read. Those for things that Troth does not have are empty.
import {
  type CatalogView,
  catalogView,
  keysOf,
  owner,
  ownerOid,
  schemaOids,
  systemTableOids,
} from './catalog-objects.ts';
import { postgresTypes } from './types.ts';

const accessMethods = { heap: 2, btree: 403 };
const utf8 = 6;

const described: Record<string, CatalogView> = {
  pg_namespace: catalogView({ oid: 'oid nspowner', text: 'nspname', 'text[]': 'nspacl' }, () =>
    Object.entries(schemaOids).map(([nspname, oid]) => ({ oid, nspname, nspowner: ownerOid })),
  ),
  pg_class: catalogView(
    {
      oid: 'oid relnamespace reltype reloftype relowner relam relfilenode reltablespace reltoastrelid',
      text: 'relname relkind relpersistence relreplident relpartbound',
      int: 'relnatts relchecks relpages',
      real: 'reltuples',
      bool: `relhasindex relisshared relhasrules relhastriggers relhassubclass relrowsecurity relforcerowsecurity
        relispopulated relispartition`,
      'text[]': 'relacl reloptions',
    },
    ({ tables }) =>
      [
        ...tables.map((table) => ({ ...table, relkind: 'r', relam: accessMethods.heap, relhasindex: !!table.key })),
        ...keysOf(tables).map((key) => ({ ...key, relkind: 'i', relam: accessMethods.btree, relhasindex: false })),
      ].map(({ oid, name, columns, relkind, relam, relhasindex }) => ({
        oid,
        relname: name,
        relkind,
        relam,
        relhasindex,
        relnatts: columns.length,
        relnamespace: schemaOids.public,
        relowner: ownerOid,
        reltuples: -1,
        relpersistence: 'p',
        relreplident: 'd',
        relispopulated: true,
      })),
  ),
  pg_attribute: catalogView(
    {
      oid: 'attrelid atttypid attcollation',
      text: 'attname attidentity attgenerated attstorage attcompression',
      int: 'attnum attlen atttypmod attndims attstattarget attinhcount',
      bool: 'attnotnull atthasdef attisdropped attislocal',
      'text[]': 'attacl attoptions attfdwoptions',
    },
    ({ tables }) =>
      [...tables, ...keysOf(tables)].flatMap(({ oid, columns }) =>
        columns.map(({ name, isRequired, postgresType: type }, index) => ({
          attrelid: oid,
          attname: name,
          attnum: index + 1,
          attnotnull: isRequired,
          attislocal: true,
          atttypid: type.oid,
          atttypmod: type.modifier,
          attndims: Number(type.isArray),
          attlen: type.isArray ? -1 : type.base.length,
          attidentity: '',
          attgenerated: '',
          attcompression: '',
          attstorage: 'p',
          attstattarget: -1,
        })),
      ),
  ),
  pg_type: catalogView(
    {
      oid: 'oid typnamespace typowner typrelid typelem typarray typbasetype typcollation',
      text: 'typname typtype typcategory typdelim typinput typoutput typreceive typsend typstorage typdefault',
      int: 'typlen typtypmod typndims',
      bool: 'typnotnull typisdefined typbyval typispreferred',
      'text[]': 'typacl',
    },
    () =>
      postgresTypes
        .flatMap(({ oid, arrayOid, name, length, category }) => [
          { oid, typname: name, typlen: length, typcategory: category, typarray: arrayOid, typinput: `${name}in` },
          { oid: arrayOid, typname: `_${name}`, typlen: -1, typcategory: 'A', typelem: oid, typinput: 'array_in' },
        ])
        .map((type) => ({
          ...type,
          typnamespace: schemaOids.pg_catalog,
          typowner: ownerOid,
          typtype: 'b',
          typdelim: ',',
          typtypmod: -1,
          typisdefined: true,
          typreceive: type.typinput.replace(/in$/, 'recv'),
        })),
  ),
  pg_description: catalogView({ oid: 'objoid classoid', int: 'objsubid', text: 'description' }, ({ tables }) =>
    tables.flatMap((table) =>
      [table, ...table.columns].flatMap(({ description }, objsubid) =>
        description ? { objoid: table.oid, classoid: systemTableOids.pg_class, objsubid, description } : [],
      ),
    ),
  ),
  pg_index: catalogView(
    {
      oid: 'indexrelid indrelid',
      int: 'indnatts indnkeyatts',
      bool: `indisunique indisprimary indisexclusion indimmediate indisclustered indisvalid indisready indislive
        indisreplident`,
      'int[]': 'indkey indoption',
      'oid[]': 'indclass indcollation',
      text: 'indexprs indpred',
    },
    ({ tables }) =>
      keysOf(tables).map(({ oid, table, columns }) => ({
        indexrelid: oid,
        indrelid: table.oid,
        indnatts: columns.length,
        indnkeyatts: columns.length,
        indisunique: true,
        indisprimary: true,
        indimmediate: true,
        indisvalid: true,
        indisready: true,
        indislive: true,
        indkey: columns.map(({ position }) => position),
        ...Object.fromEntries(['indoption', 'indclass', 'indcollation'].map((name) => [name, columns.map(() => 0)])),
      })),
  ),
  pg_constraint: catalogView(
    {
      oid: 'oid connamespace conrelid contypid conindid conparentid confrelid',
      text: 'conname contype confupdtype confdeltype confmatchtype conbin',
      bool: 'condeferrable condeferred convalidated conislocal connoinherit',
      int: 'coninhcount',
      'int[]': 'conkey confkey',
    },
    ({ tables }) =>
      keysOf(tables).map(({ oid, name, table, columns }) => ({
        oid,
        conname: name,
        contype: 'p',
        connamespace: schemaOids.public,
        conrelid: table.oid,
        conindid: oid,
        convalidated: true,
        conislocal: true,
        conkey: columns.map(({ position }) => position),
      })),
  ),
  // The words that DuckDB reserves and the standard does not.
  pg_get_keywords: catalogView({ text: 'word catcode' }, () =>
    'analyze ilike lambda limit offset pivot qualify returning show summarize unpivot'
      .split(' ')
      .map((word) => ({ word, catcode: 'R' })),
  ),
  pg_am: catalogView({ oid: 'oid', text: 'amname amtype' }, () =>
    Object.entries(accessMethods).map(([amname, oid]) => ({ oid, amname, amtype: amname === 'heap' ? 't' : 'i' })),
  ),
  pg_tables: catalogView(
    { text: 'schemaname tablename tableowner tablespace', bool: 'hasindexes hasrules hastriggers rowsecurity' },
    ({ tables }) =>
      tables.map(({ name, key }) => ({ schemaname: 'public', tablename: name, tableowner: owner, hasindexes: !!key })),
  ),
  pg_database: catalogView(
    {
      oid: 'oid datdba dattablespace datlastsysoid',
      text: 'datname datcollate datctype',
      int: 'encoding datconnlimit',
      bool: 'datistemplate datallowconn',
      'text[]': 'datacl',
    },
    ({ session }) => [
      {
        oid: 1,
        datname: session.database,
        datdba: ownerOid,
        encoding: utf8,
        datcollate: 'C',
        datctype: 'C',
        datallowconn: true,
        datconnlimit: -1,
      },
    ],
  ),
  pg_roles: catalogView(
    {
      oid: 'oid',
      text: 'rolname rolvaliduntil',
      int: 'rolconnlimit',
      bool: 'rolsuper rolinherit rolcreaterole rolcreatedb rolcanlogin rolreplication rolbypassrls',
    },
    () => [{ oid: ownerOid, rolname: owner, rolconnlimit: -1 }],
  ),
  pg_user: catalogView({ text: 'usename', oid: 'usesysid', bool: 'usecreatedb usesuper' }, ({ session }) => [
    { usename: session.user, usesysid: ownerOid },
  ]),
  pg_settings: catalogView({ text: 'name setting unit category short_desc vartype' }, ({ session }) =>
    Object.entries(session.settings).map(([name, setting]) => ({ name, setting })),
  ),
};

const empty: Record<string, Record<string, string>> = {
  pg_attrdef: { oid: 'oid adrelid', int: 'adnum', text: 'adbin' },
  pg_auth_members: { oid: 'roleid member grantor', bool: 'admin_option' },
  pg_collation: { oid: 'oid collnamespace', text: 'collname' },
  pg_depend: { oid: 'classid objid refclassid refobjid', int: 'objsubid refobjsubid', text: 'deptype' },
  pg_enum: { oid: 'oid enumtypid', real: 'enumsortorder', text: 'enumlabel' },
  pg_extension: { oid: 'oid extowner extnamespace', text: 'extname extversion' },
  pg_foreign_table: { oid: 'ftrelid ftserver', 'text[]': 'ftoptions' },
  pg_inherits: { oid: 'inhrelid inhparent', int: 'inhseqno', bool: 'inhdetachpending' },
  pg_matviews: { text: 'schemaname matviewname matviewowner definition' },
  pg_opclass: { oid: 'oid opcmethod opcnamespace', text: 'opcname', bool: 'opcdefault' },
  pg_partitioned_table: { oid: 'partrelid', text: 'partstrat', 'int[]': 'partattrs' },
  pg_policy: {
    oid: 'oid polrelid',
    text: 'polname polcmd polqual polwithcheck',
    bool: 'polpermissive',
    'oid[]': 'polroles',
  },
  pg_proc: {
    oid: 'oid pronamespace proowner prolang prorettype',
    text: 'proname prokind prosrc',
    bool: 'proretset',
    'oid[]': 'proargtypes proallargtypes',
    'text[]': 'proargnames proargmodes',
  },
  pg_publication: { oid: 'oid', text: 'pubname', bool: 'puballtables' },
  pg_publication_rel: { oid: 'oid prpubid prrelid' },
  pg_range: { oid: 'rngtypid rngsubtype rngmultitypid rngcollation' },
  pg_rewrite: { oid: 'oid ev_class', text: 'rulename ev_type ev_enabled' },
  pg_sequence: { oid: 'seqrelid seqtypid seqstart seqincrement seqmax seqmin seqcache', bool: 'seqcycle' },
  pg_shdescription: { oid: 'objoid classoid', text: 'description' },
  pg_stat_user_tables: { oid: 'relid n_live_tup', text: 'schemaname relname' },
  pg_statistic_ext: { oid: 'oid stxrelid stxnamespace', text: 'stxname', int: 'stxstattarget', 'text[]': 'stxkind' },
  pg_tablespace: { oid: 'oid spcowner', text: 'spcname' },
  pg_trigger: { oid: 'oid tgrelid tgfoid tgconstraint tgparentid', text: 'tgname tgenabled', bool: 'tgisinternal' },
  pg_views: { text: 'schemaname viewname viewowner definition' },
};

export const pgCatalog: ReadonlyMap<string, CatalogView> = new Map([
  ...Object.entries(described),
  ...Object.entries(empty).map(([name, columns]) => [name, catalogView(columns)] as const),
]);
