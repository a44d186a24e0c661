// A list of products, with their health.

import type { FC } from 'hono/jsx';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { collectPages } from '../../../registry/paging.ts';
import { shorten } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { productPage } from '../links.ts';
import type { RegistryApi } from '../registry-api.ts';
import { Age, Empty, Table } from './blocks.tsx';
import { Status } from './status.tsx';

/** Every major in service, by name and highest first. */
export function fetchProducts(api: RegistryApi): Promise<ProductSummary[]> {
  return collectPages((cursor) => api.getPage('/api/v1/products', { majors: 'all', cursor }));
}

/** The name, with the major where that is needed to tell two apart. */
export function labelOf(product: ProductSummary, all: ProductSummary[]): string {
  return all.some((other) => other !== product && other.name === product.name) ? referenceTo(product) : product.name;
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

export const ProductTable: FC<{ products: ProductSummary[]; all: ProductSummary[] }> = ({ products, all }) => (
  <Table headings={['Product', 'Health', 'Owner|wide', 'Endpoints|wide', 'Quality|number wide', 'Published|number']}>
    {products.map((product) => (
      <tr>
        <td>
          <a class="name" href={productPage(labelOf(product, all))}>
            {product.name}
          </a>{' '}
          <span class="muted whole">v{product.version}</span>{' '}
          {['confidential', 'restricted'].includes(product.classification) && <Level of={product.classification} />}
          <small class="wide">{shorten(product.description, 110)}</small>
        </td>
        <td>
          <Status of={product.health} />
          {product.health === 'unpublished' && product.served_version && (
            <small>v{product.served_version} is served</small>
          )}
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
        <td class="number">{product.last_published_at ? <Age at={product.last_published_at} /> : '–'}</td>
      </tr>
    ))}
  </Table>
);
