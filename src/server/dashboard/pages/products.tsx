// The catalog of products.

import { counted, formatCount } from '../../../report/wording.ts';
import { type ProductHealth, type ProductSummary, productHealths } from '../../../serving/catalog/shapes.ts';
import { Card, Empty, Heading } from '../components/blocks.tsx';
import { fetchProducts, NoProducts, ProductTable } from '../components/product-table.tsx';
import { toneOf } from '../components/status.tsx';
import { formatName } from '../format.ts';
import { productsPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const tiles: [ProductHealth, meaning: string][] = [
  ['healthy', 'whole and up to date'],
  ['failing', 'has a run that failed'],
  ['stale', 'late, or has gaps'],
  ['blocked', 'held up from upstream'],
  ['unpublished', 'has not run yet'],
];

function mentions(product: ProductSummary, words: string): boolean {
  const { name, major, sql_name, domain, owner, description, tags } = product;
  const columns = product.column_names.flatMap((column) => [name, sql_name].map((table) => `${table}.${column}`));
  const text = [name, `${sql_name}_v${major}`, domain, owner, description, ...tags, ...columns]
    .join('\n')
    .toLowerCase();
  return words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export const products: DashboardPage = {
  path: '/ui/products',
  section: 'Products',
  async render({ api, query }) {
    const [health, domain, q] = [query('health'), query('domain'), query('q')];
    const all = await fetchProducts(api);
    const found = all.filter((product) => (!domain || product.domain === domain) && mentions(product, q ?? ''));
    const shown = found
      .filter((product) => !health || product.health === health)
      .sort((a, b) => productHealths.indexOf(a.health) - productHealths.indexOf(b.health));
    const domains = new Set(all.map((product) => product.domain));
    const showAll = <a href={productsPage()}>Show all</a>;
    const body = (
      <>
        <Heading
          title="Products"
          below={
            all.length > 0 &&
            `${counted(new Set(all.map(({ name }) => name)).size, 'product')} in ${counted(domains.size, 'domain')}`
          }
        >
          <search>
            <form action={productsPage()} autocomplete="off">
              {Object.entries({ domain, health }).map(
                ([name, value]) => value && <input type="hidden" name={name} value={value} />,
              )}
              <input
                type="search"
                name="q"
                value={q}
                aria-label="Search products"
                placeholder="Search products, columns, owners"
              />
            </form>
          </search>
        </Heading>
        <div class="tiles">
          {tiles.map(([own, meaning]) => {
            const count = found.filter((product) => product.health === own).length;
            return (
              <a
                class={`card tile ${count > 0 ? toneOf(own) : 'idle'}`}
                href={productsPage({ q, domain, health: own === health ? undefined : own })}
                aria-current={own === health ? 'true' : undefined}
              >
                <span>{formatName(own)}</span>
                <strong>{formatCount(count)}</strong>
                <small>{meaning}</small>
              </a>
            );
          })}
        </div>
        <Card title={domain ? `Catalog of ${domain}` : 'Catalog'} aside={shown.length < all.length && showAll}>
          {all.length === 0 ? (
            <NoProducts />
          ) : shown.length === 0 ? (
            <Empty title="No product matches">{showAll}</Empty>
          ) : (
            <ProductTable products={shown} all={all} />
          )}
        </Card>
      </>
    );
    return { title: 'Products', body };
  },
};
