import type { Child, FC } from 'hono/jsx';
import { counted } from '../../../report/wording.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { formatInstant } from '../format.ts';
import { lineagePage, productPage, productsPage, runPage } from '../links.ts';
import type { DashboardPage, PageRequest } from '../page.ts';
import { Age, Heading } from './blocks.tsx';
import { Status, toneOf } from './status.tsx';

const tabs = { '': 'Overview', schema: 'Schema', endpoints: 'Endpoints', data: 'Partitions', versions: 'Versions' };
type Tab = keyof typeof tabs;

export const apiPathOf = (reference: string): string => `/api/v1/products/${encodeURIComponent(reference)}`;
export const majorReference = (name: string, version: string): string => `${name}@${Number.parseInt(version, 10)}`;

const Notices: FC<{ product: ProductDetail }> = ({ product }) => {
  const { name, health, reason, runs, downstream, state, retires_at } = product;
  const report = health === 'failing' && runs.find(({ report_id }) => report_id !== null)?.report_id;
  return (
    <>
      {retires_at && (
        <p class={`notice ${toneOf(state)}`}>
          <span>
            <strong>
              This version {state === 'retired' ? 'was retired' : 'retires'} on {formatInstant(retires_at)}
            </strong>{' '}
            (<Age at={retires_at} />)
          </span>
          <a href={productPage(name)}>See the current version →</a>
        </p>
      )}
      {reason && state !== 'retired' && (
        <p class={`notice ${toneOf(health)}`}>
          <span>
            <strong>{reason.replace(/\.?$/, '.')}</strong>{' '}
            {product.last_published_at && 'The last good rows are still served. '}
            {downstream.length > 0 && (
              <a href={lineagePage(name)}>{counted(downstream.length, 'product')} downstream</a>
            )}
          </span>
          {report ? <a href={runPage(report)}>See the run →</a> : <a href={lineagePage()}>See the lineage →</a>}
        </p>
      )}
    </>
  );
};

/** One tab of a product's page, under the heading that they share. */
export function productTab(
  tab: Tab,
  render: (product: ProductDetail, request: PageRequest) => Child | Promise<Child>,
): DashboardPage {
  return {
    path: `/ui/products/:name${tab && `/${tab}`}`,
    section: 'Products',
    async render(request) {
      const reference = request.param('name');
      const product = await request.api.get<ProductDetail>(apiPathOf(reference));
      const { name, domain, version, state, visualization } = product;
      const body = (
        <>
          <Heading
            above={
              <>
                <a href={productsPage()}>Products</a> / <a href={productsPage({ domain })}>{domain}</a>
              </>
            }
            title={
              <>
                {name} <span class="chip">v{version}</span> <Status of={state === 'retired' ? state : product.health} />
              </>
            }
            below={product.description}
          />
          <Notices product={product} />
          <nav class="tabs" aria-label="Product">
            {Object.entries(tabs).map(([path, label]) => (
              <a href={productPage(reference, path)} aria-current={path === tab ? 'page' : undefined}>
                {label}
              </a>
            ))}
          </nav>
          {await render(product, request)}
        </>
      );
      const seconds = tab === '' && visualization?.refresh_seconds;
      return {
        title: tab ? `${name}: ${tabs[tab]}` : name,
        body,
        refreshSeconds: seconds ? Math.max(5, Math.ceil(seconds)) : undefined,
      };
    },
  };
}
