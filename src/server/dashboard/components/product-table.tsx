import type { FC } from 'hono/jsx';
import { collectPages } from '../../../registry/paging.ts';
import { shorten } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { productPage } from '../links.ts';
import type { RegistryApi } from '../registry-api.ts';
import { Age, Empty, Table } from './blocks.tsx';
import { Status } from './status.tsx';

export function fetchProducts(api: RegistryApi): Promise<ProductSummary[]> {
  return collectPages((cursor) => api.getPage('/api/v1/products', { cursor }));
}

export const formatScore = (score: number | null): string => (score === null ? '–' : `${score}%`);

export const Level: FC<{ of: string }> = ({ of }) => (
  <span class={of === 'restricted' ? 'chip bad' : of === 'confidential' ? 'chip warn' : 'chip'}>{of}</span>
);

export const NoProducts: FC = () => (
  <Empty title="No products yet" command={'troth init daily-orders\ntroth deploy daily-orders\ntroth run daily-orders'}>
    A data product is published only when it keeps its contract.
  </Empty>
);

export const ProductTable: FC<{ products: ProductSummary[] }> = ({ products }) => (
  <Table headings={['Product', 'Health', 'Owner|wide', 'Endpoints|wide', 'Quality|number wide', 'Published|number']}>
    {products.map((product) => (
      <tr>
        <td>
          <a class="name" href={productPage(product.name)}>
            {product.name}
          </a>{' '}
          <span class="muted whole">v{product.version}</span>{' '}
          {['confidential', 'restricted'].includes(product.classification) && <Level of={product.classification} />}
          <small class="wide">{shorten(product.description, 110)}</small>
        </td>
        <td>
          <Status of={product.health} />
        </td>
        <td class="wide owner">
          {product.owner}
          <small>{product.domain}</small>
        </td>
        <td class="wide">
          {product.endpoints.map((type) => (
            <span class="chip whole">{type}</span>
          ))}
        </td>
        <td class="number wide">{formatScore(product.quality_score)}</td>
        <td class="number">{product.last_published_at ? <Age at={product.last_published_at} /> : 'never'}</td>
      </tr>
    ))}
  </Table>
);
