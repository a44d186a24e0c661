// A product's schema and versions.

import { counted } from '../../../report/wording.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { Age, Card, Table } from '../components/blocks.tsx';
import { majorReference, productTab } from '../components/product-heading.tsx';
import { Level } from '../components/product-table.tsx';
import { Status } from '../components/status.tsx';
import { formatInstant, formatName } from '../format.ts';
import { contractPage, productPage } from '../links.ts';

export const productSchema = productTab('schema', ({ name, version, columns }) => (
  <Card
    title={counted(columns.length, 'column')}
    aside={<a href={contractPage(name, 'schema', { version })}>See its rules</a>}
  >
    <Table headings={['Column', 'Type', 'Role|wide', 'Promises|wide', 'Classification']}>
      {columns.map((column) => (
        <tr>
          <td>
            <span class="name">{column.name}</span> {column.deprecated && <span class="chip warn">deprecated</span>}
            {column.description && <small>{column.description}</small>}
          </td>
          <td>
            <code class={column.type.length > 20 ? undefined : 'word'}>{column.type}</code>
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
