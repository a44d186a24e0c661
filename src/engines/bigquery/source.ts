// Opens a BigQuery dataset, and reads its catalog.

import type { BigQuery, TableField, TableMetadata } from '@google-cloud/bigquery';
import type { Server } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn, CatalogKey } from '../../sql/catalog.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import { nameOf } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { connectionFailure } from '../common/failures.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectBigQuery } from './connect.ts';
import { bigQueryDialect, bigQueryRules, uncollated } from './dialect.ts';

/** The API still uses the names of BigQuery's older SQL. */
const currentNames: Record<string, string> = { INTEGER: 'INT64', FLOAT: 'FLOAT64', BOOLEAN: 'BOOL', RECORD: 'STRUCT' };

function typeOf(field: TableField): DataType {
  if (field.mode === 'REPEATED') {
    const element = typeOf({ ...field, mode: 'NULLABLE' });
    return { family: 'array', name: 'array', written: `ARRAY<${element.written}>`, element };
  }
  const name = currentNames[field.type ?? ''] ?? field.type ?? '';
  const digits = [field.maxLength, field.precision, field.scale].filter(Boolean).join(', ');
  const type = parsePhysicalType(digits ? `${name}(${digits})` : name);
  if (name === 'TIMESTAMP') return { ...type, zoned: true };
  if (name !== 'STRUCT') return type;
  const fields = (field.fields ?? []).map((child) => ({ name: child.name ?? '', type: typeOf(child) }));
  return {
    ...type,
    fields,
    written: `STRUCT<${fields.map((child) => `${child.name} ${child.type.written}`).join(', ')}>`,
  };
}

function readerFor({ type, mode, collation }: TableField): CatalogColumn['read'] {
  if (mode === 'REPEATED') return undefined;
  if (type === 'JSON') return (sql) => `CASE WHEN JSON_TYPE(${sql}) <> 'null' THEN ${sql} END`;
  return collation ? uncollated : undefined;
}

function toColumn(field: TableField): CatalogColumn {
  return {
    name: field.name ?? '',
    type: typeOf(field),
    nullable: field.mode !== 'REQUIRED',
    comment: field.description,
    read: readerFor(field),
  };
}

function keysOf({ tableConstraints: { primaryKey, foreignKeys = [] } = {} }: TableMetadata): CatalogKey[] {
  const foreign = foreignKeys.map(
    ({ referencedTable, columnReferences = [] }): CatalogKey => ({
      kind: 'foreign',
      columns: columnReferences.map((pair) => pair.referencingColumn ?? ''),
      target: {
        table: referencedTable?.tableId ?? '',
        columns: columnReferences.map((pair) => pair.referencedColumn ?? ''),
      },
    }),
  );
  return primaryKey?.columns ? [{ kind: 'primary', columns: primaryKey.columns }, ...foreign] : foreign;
}

function bigQueryCatalog(client: BigQuery, projectId: string, datasetId: string): Catalog {
  const dataset = client.dataset(datasetId, { projectId });
  const unreachable = (error: unknown): Promise<never> =>
    Promise.reject(connectionFailure('BigQuery', `${projectId}.${datasetId}`, error));
  const tableNames = (): Promise<string[]> =>
    dataset.getTables().then(([tables]) => tables.flatMap(({ id }) => id ?? []), unreachable);
  const describe = (name: string): Promise<TableMetadata | undefined> =>
    dataset
      .table(encodeURIComponent(name))
      .getMetadata()
      .then(
        ([metadata]) => metadata,
        (error) => (error.code === 404 ? undefined : unreachable(error)),
      );
  const lookUpExactly: Catalog['lookUp'] = async (name) => {
    const metadata = await describe(name);
    const fields = (metadata?.schema as { fields?: TableField[] } | undefined)?.fields ?? [];
    return metadata ? [{ path: [datasetId, name], columns: fields.map(toColumn), comment: metadata.description }] : [];
  };
  return {
    tableNames,
    async lookUp(name) {
      const exact = await lookUpExactly(name);
      const others =
        exact.length > 0 ? [] : (await tableNames()).filter((other) => other.toLowerCase() === name.toLowerCase());
      return [...exact, ...(await Promise.all(others.map(lookUpExactly))).flat()];
    },
    keys: async (table) => keysOf((await describe(nameOf(table))) ?? {}),
  };
}

export async function openBigQuery(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('BIGQUERY', server, context);
  const [project, dataset] = [settings.requireOption('project'), settings.requireOption('dataset')];
  const connection = await connectBigQuery(settings, project, dataset);
  return databaseSource(
    {
      location: `bigquery://${project}/${dataset}`,
      container: project,
      namesContainer: true,
      pool: new Pool(connection, settings.number('CONNECTIONS') ?? 4),
      dialect: bigQueryDialect,
      rules: bigQueryRules,
      // Every integer type is INT64.
      physicalTypes: { oneTextType: true, oneIntegerType: true },
      catalog: (_, other = dataset) => bigQueryCatalog(connection.client, project, other),
      // Qualified, because a bare name that is also the table's would mean the whole row.
      value: (name, { read, type }, _, alias) =>
        typedValue(read?.(`${alias}.${name}`) ?? `${alias}.${name}`, type, bigQueryDialect),
    },
    settings,
    context,
  );
}
