import { counted, formatCount } from '../../../report/wording.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { Age, Card, Empty, Facts, Table } from '../components/blocks.tsx';
import { majorReference, productTab } from '../components/product-heading.tsx';
import { Level } from '../components/product-table.tsx';
import { Status } from '../components/status.tsx';
import { formatBytes, formatInstant, formatName } from '../format.ts';
import { contractPage, productPage } from '../links.ts';

export const productSchema = productTab('schema', ({ name, columns }) => (
  <Card title={counted(columns.length, 'column')} aside={<a href={contractPage(name, 'schema')}>See its rules</a>}>
    <Table headings={['Column', 'Type', 'Role|wide', 'Promises|wide', 'Classification']}>
      {columns.map((column) => (
        <tr>
          <td>
            <span class="name">{column.name}</span> {column.deprecated && <span class="chip warn">deprecated</span>}
            {column.description && <small>{column.description}</small>}
          </td>
          <td>
            <code>{column.type}</code>
          </td>
          <td class="wide">{formatName(column.role)}</td>
          <td class="wide">
            {column.primary_key && <span class="chip accent">primary key</span>}
            {!column.nullable && <span class="chip">never null</span>}
          </td>
          <td>
            <Level of={column.classification} /> {column.masked && <span class="chip">masked for you</span>}
          </td>
        </tr>
      ))}
    </Table>
  </Card>
));

const purposes: Record<string, string> = {
  lookup: 'Rows by key and index columns',
  analytics: 'Read-only SQL, with time travel',
  timeseries: 'Ranges and buckets over time',
  realtime: 'One row by its key, from the cache',
};

function clientExample({ name, version, serving, columns }: ProductDetail, url: string): string {
  const key = columns.flatMap((column) => (column.primary_key ? [column.name] : []));
  const reference = majorReference(name, version);
  const read = serving.some(({ type }) => type === 'lookup')
    ? `const row = await client.product('${reference}').get({ ${key.join(', ')} });`
    : `const rows = await client.query('SELECT * FROM "${reference.replace('@', '_v').replaceAll('-', '_')}" LIMIT 10');`;
  return `import { ProductClient } from 'troth';\n\nconst client = new ProductClient('${url}', { token });\n${read}`;
}

export const productEndpoints = productTab('endpoints', (product, { api }) => (
  <>
    {product.serving.map(({ type, description, config, example }) => (
      <Card title={formatName(type)} aside={description ?? purposes[type]}>
        <div class="problem">
          <pre>{example}</pre>
          {Object.keys(config).length > 0 && (
            <Facts
              inline
              facts={Object.fromEntries(
                Object.entries(config).map(([key, value]) => [formatName(key), [value].flat().join(', ')]),
              )}
            />
          )}
        </div>
      </Card>
    ))}
    <Card title="From TypeScript" aside={<a href="/docs">API reference</a>}>
      <div class="problem">
        <pre>{clientExample(product, api.url)}</pre>
      </div>
    </Card>
  </>
));

export const productPartitions = productTab('data', ({ partitions, partition_count, row_count }) => (
  <Card
    title={partition_count > 0 ? counted(partition_count, 'partition') : 'Partitions'}
    aside={partitions.length < partition_count && `the newest ${partitions.length}`}
  >
    {partitions.length === 0 ? (
      <Empty title="No partitions">
        {row_count === null ? 'Nothing has been published yet.' : 'Each run replaces the whole table.'}
      </Empty>
    ) : (
      <Table headings={['Partition', 'Share of the largest|wide', 'Rows|number', 'Size|number', 'Written|number']}>
        {partitions.map((partition) => (
          <tr>
            <td class="name label">{partition.key}</td>
            <td class="wide">
              <svg class="bar" aria-hidden="true">
                <rect
                  rx="3"
                  width={`${(100 * (partition.row_count ?? 0)) / Math.max(1, ...partitions.map((each) => each.row_count ?? 0))}%`}
                  height="100%"
                />
              </svg>
            </td>
            <td class="number">{partition.row_count === null ? '–' : formatCount(partition.row_count)}</td>
            <td class="number">{formatBytes(partition.bytes)}</td>
            <td class="number">{partition.written_at && <Age at={partition.written_at} />}</td>
          </tr>
        ))}
      </Table>
    )}
  </Card>
));

function changeOf({ restored, partitions }: ProductDetail['table_versions'][number]): string {
  if (restored !== null) return `Rolled back to version ${restored}`;
  if (partitions.length < 2) return `Replaced ${partitions[0] ?? 'the table'}`;
  return `Replaced ${counted(partitions.length, 'partition')}, ${partitions[0]} to ${partitions.at(-1)}`;
}

export const productVersions = productTab('versions', ({ name, versions, table_versions }) => (
  <>
    <Card title="Deployed versions" aside={<a href={contractPage(name, 'versions')}>Compare them</a>}>
      <Table headings={['Version', 'State', 'Deployed by|wide', 'Deployed|number']}>
        {versions.map(({ version, state, retires_at, deployed_by, deployed_at }) => (
          <tr>
            <td class="label">
              {state === 'superseded' ? version : <a href={productPage(majorReference(name, version))}>{version}</a>}
            </td>
            <td>
              <Status of={state} />{' '}
              {retires_at && (
                <span class="muted">
                  {state === 'retired' ? 'since' : 'until'} {formatInstant(retires_at)}
                </span>
              )}
            </td>
            <td class="wide">{deployed_by}</td>
            <td class="number">
              <Age at={deployed_at} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
    {table_versions.length > 0 && (
      <Card title="Table versions" aside="Read one with as_of">
        <Table headings={['Version', 'Change', 'Written by|wide', 'Published|number']}>
          {table_versions.map((entry) => (
            <tr>
              <td class="name label">{entry.version}</td>
              <td>{changeOf(entry)}</td>
              <td class="wide">{entry.product_version}</td>
              <td class="number">
                <Age at={entry.committed_at} />
              </td>
            </tr>
          ))}
        </Table>
      </Card>
    )}
  </>
));
