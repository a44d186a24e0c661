// Which majors read which, and what a failure holds up.

import type { FC } from 'hono/jsx';
import { downstreamOf, referenceTo } from '../../../products/catalog/lineage.ts';
import { counted } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { TrothError } from '../../../support/errors.ts';
import { Card, Empty, Heading } from '../components/blocks.tsx';
import { LineageGraph } from '../components/lineage-graph.tsx';
import { fetchProducts, labelOf, NoProducts, ProductTable } from '../components/product-table.tsx';
import { Status } from '../components/status.tsx';
import { lineagePage, productPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const isTroubled = ({ health }: ProductSummary): boolean => health === 'failing' || health === 'stale';

function heldUpBy(cause: ProductSummary, products: ProductSummary[]): ProductSummary[] {
  const links = products.map((product) => ({ name: referenceTo(product), upstream: product.upstream_refs }));
  const byReference = new Map(products.map((product) => [referenceTo(product), product]));
  return downstreamOf(links, referenceTo(cause)).flatMap((reference) => byReference.get(reference) ?? []);
}

const Impact: FC<{ of: ProductSummary; products: ProductSummary[] }> = ({ of, products }) => {
  const held = heldUpBy(of, products);
  const owners = new Set(held.map(({ owner }) => owner));
  const label = labelOf(of, products);
  const lead = isTroubled(of) ? `${label} is ${of.health} and holds up` : `A failure of ${label} would hold up`;
  const effect =
    held.length > 0 ? `${counted(held.length, 'product')} of ${counted(owners.size, 'team')}` : 'no other product';
  const causes = [of, ...products.filter((product) => of.blocked_by.includes(referenceTo(product)))];
  return (
    <Card title={`${lead} ${effect}`} aside={<a href={productPage(label)}>Open {label} →</a>}>
      {causes.map(
        (cause) =>
          cause.reason && (
            <p class="cause">
              <Status of={cause.health} />{' '}
              <a href={productPage(labelOf(cause, products))}>{labelOf(cause, products)}</a>: {cause.reason}
            </p>
          ),
      )}
      {held.length > 0 ? (
        <ProductTable products={held} all={products} />
      ) : (
        <Empty title="Nothing reads it">Only its own endpoints are affected.</Empty>
      )}
    </Card>
  );
};

export const lineage: DashboardPage = {
  path: '/ui/lineage',
  section: 'Lineage',
  async render({ api, query }) {
    const products = await fetchProducts(api);
    const wanted = query('product');
    const chosen = products.find((product) => product.name === wanted || referenceTo(product) === wanted);
    if (wanted && !chosen) throw new TrothError('product-not-found', `No product "${wanted}" is in service`);
    const impact = chosen ? [chosen, ...heldUpBy(chosen, products)].map(referenceTo) : [];
    const body = (
      <>
        <Heading
          title="Lineage"
          below="Data flows from left to right. Choose a product to see what its failure would hold up."
        />
        <Card
          title={chosen ? `Impact of ${labelOf(chosen, products)}` : 'Sources and products'}
          aside={chosen && <a href={lineagePage()}>Show all</a>}
        >
          {products.length > 0 ? <LineageGraph products={products} impact={impact} /> : <NoProducts />}
        </Card>
        {(chosen ? [chosen] : products.filter(isTroubled)).map((product) => (
          <Impact of={product} products={products} />
        ))}
      </>
    );
    return { title: 'Lineage', body };
  },
};
