import type { FC } from 'hono/jsx';
import { downstreamOf } from '../../../products/catalog/lineage.ts';
import { counted } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { TrothError } from '../../../support/errors.ts';
import { Card, Empty, Heading } from '../components/blocks.tsx';
import { LineageGraph } from '../components/lineage-graph.tsx';
import { fetchProducts, NoProducts, ProductTable } from '../components/product-table.tsx';
import { lineagePage, productPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const isTroubled = ({ health }: ProductSummary): boolean => health === 'failing' || health === 'stale';

const Impact: FC<{ of: ProductSummary; products: ProductSummary[] }> = ({ of, products }) => {
  const held = downstreamOf(products, of.name).flatMap((name) => products.find((each) => each.name === name) ?? []);
  const owners = new Set(held.map(({ owner }) => owner));
  const cause = isTroubled(of) ? `${of.name} is ${of.health} and holds up` : `A failure of ${of.name} would hold up`;
  const effect =
    held.length > 0 ? `${counted(held.length, 'product')} of ${counted(owners.size, 'team')}` : 'no other product';
  return (
    <Card title={`${cause} ${effect}`} aside={<a href={productPage(of.name)}>Open {of.name} →</a>}>
      {held.length > 0 ? (
        <ProductTable products={held} />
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
    const name = query('product');
    const chosen = products.find((product) => product.name === name);
    if (name && !chosen) throw new TrothError('product-not-found', `No product "${name}" is deployed`);
    const impact = name ? [name, ...downstreamOf(products, name)] : [];
    const body = (
      <>
        <Heading
          title="Lineage"
          below="Data flows from left to right. Choose a product to see what its failure would hold up."
        />
        <Card
          title={name ? `Impact of ${name}` : 'Sources and products'}
          aside={name && <a href={lineagePage()}>Show all</a>}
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
