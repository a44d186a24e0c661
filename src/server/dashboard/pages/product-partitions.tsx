// A product's partitions, with those that failed or are missing.

import type { FC } from 'hono/jsx';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { queryString } from '../../../registry/remote/api-connection.ts';
import { counted, formatCount } from '../../../report/wording.ts';
import type { ProductPartition } from '../../../serving/catalog/shapes.ts';
import { Age, Card, Empty, Table } from '../components/blocks.tsx';
import { Pager } from '../components/pager.tsx';
import { apiPathOf, productTab, rejectedRowsPage } from '../components/product-heading.tsx';
import { Status, toneOf } from '../components/status.tsx';
import { formatBytes, formatName } from '../format.ts';
import { productPage } from '../links.ts';

const Row: FC<{ partition: ProductPartition; mostRows: number; reference: string }> = ({
  partition,
  mostRows,
  reference,
}) => {
  const { key, state, reason, run_id, row_count, bytes, written_at } = partition;
  return (
    <tr>
      <td class="name label whole">{key || 'All'}</td>
      <td>
        <Status of={formatName(state)} tone={toneOf(state)} />{' '}
        {state === 'failed' && run_id && <a href={rejectedRowsPage(reference, run_id)}>Rejected rows</a>}
        {reason && <small>{reason}</small>}
      </td>
      <td class="wide label">
        <svg class="bar" aria-hidden="true">
          <rect rx="3" width={`${(100 * (row_count ?? 0)) / mostRows}%`} height="100%" />
        </svg>
      </td>
      <td class="number">{row_count === null ? '–' : formatCount(row_count)}</td>
      <td class="number wide">{written_at ? formatBytes(bytes) : '–'}</td>
      <td class="number wide">{written_at ? <Age at={written_at} /> : '–'}</td>
    </tr>
  );
};

export const productPartitions = productTab('data', async (product, { api, query, queries }) => {
  const [reference, state] = [referenceTo(product), query('state')];
  const path = `${apiPathOf(reference)}/partitions`;
  const { items, next } = await api.getPage<ProductPartition>(path, { state, cursor: query('cursor') });
  const href = (own?: string, cursor: string[] = []): string =>
    productPage(reference, 'data') + queryString({ state: own, cursor });
  const counts = Object.entries(product.partition_states);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const mostRows = Math.max(1, ...items.map(({ row_count }) => row_count ?? 0));
  const filters = counts.map(([own, count]) => (
    <a class={`chip ${toneOf(own)}`} href={href(own)} aria-current={own === state ? 'true' : undefined}>
      {formatCount(count)} {formatName(own).toLowerCase()}
    </a>
  ));
  return (
    <Card
      title={total > 0 ? counted(total, 'partition') : 'Partitions'}
      aside={[filters, state && <a href={href()}>Show all</a>]}
    >
      {items.length > 0 ? (
        <Table
          headings={[
            'Partition',
            'State',
            'Share of the largest|wide',
            'Rows|number',
            'Size|number wide',
            'Written|number wide',
          ]}
        >
          {items.map((partition) => (
            <Row partition={partition} mostRows={mostRows} reference={reference} />
          ))}
        </Table>
      ) : state ? (
        <Empty title="No partition is in this state" />
      ) : (
        <Empty title="No partitions">
          {product.table_versions.length === 0
            ? 'Nothing has been published yet.'
            : 'Each run replaces the whole table.'}
        </Empty>
      )}
      <Pager
        cursors={queries('cursor')}
        next={next}
        href={(cursor) => href(state, cursor)}
        labels={['Newer', 'Older']}
      />
    </Card>
  );
});
