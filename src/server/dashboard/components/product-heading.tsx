// The heading, notices and tabs that a product's pages share.

import type { Child, FC } from 'hono/jsx';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { queryString } from '../../../registry/remote/api-connection.ts';
import { counted } from '../../../report/wording.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { TrothError } from '../../../support/errors.ts';
import { formatInstant } from '../format.ts';
import { lineagePage, productPage, productsPage, runPage } from '../links.ts';
import type { DashboardPage, PageRequest } from '../page.ts';
import type { RegistryApi } from '../registry-api.ts';
import { Age, Heading } from './blocks.tsx';
import { Status, toneOf } from './status.tsx';

const tabs = {
  '': 'Overview',
  schema: 'Schema',
  endpoints: 'Endpoints',
  data: 'Partitions',
  rejected: 'Rejected rows',
  versions: 'Versions',
};
type Tab = keyof typeof tabs;

export const apiPathOf = (reference: string): string => `/api/v1/products/${encodeURIComponent(reference)}`;
export const majorReference = (name: string, version: string): string => `${name}@${Number.parseInt(version, 10)}`;

export const rejectedRowsPage = (reference: string, run?: string): string =>
  productPage(reference, 'rejected') + queryString({ run });

/** A contract or a run may name a product that is not deployed here. */
export function fetchProductIfAny(api: RegistryApi, name: string): Promise<ProductDetail | undefined> {
  return api.get<ProductDetail>(apiPathOf(name)).catch((error) => {
    if (error instanceof TrothError) return undefined;
    throw error;
  });
}

/** A bare name stands for the major that is served, as it does in the API. `waiting` is a higher one that is not yet. */
async function fetchProduct(api: RegistryApi, reference: string): Promise<[ProductDetail, waiting?: ProductDetail]> {
  const product = await api.get<ProductDetail>(apiPathOf(reference));
  const served = product.served_version;
  if (reference.includes('@') || served === null || served === product.version) return [product];
  return [await api.get<ProductDetail>(apiPathOf(majorReference(product.name, served))), product];
}

const NotYetServed: FC<{ product: ProductDetail; see: string }> = ({ product, see }) => (
  <p class={`notice ${toneOf(product.health)}`}>
    <span>
      <strong>v{product.version} is deployed and has not published yet.</strong> v{product.served_version} is served
      until it does.
    </span>
    <a href={productPage(majorReference(product.name, see))}>See v{see} →</a>
  </p>
);

const Notices: FC<{ product: ProductDetail }> = ({ product }) => {
  const { name, health, reason, runs, downstream, state, retires_at } = product;
  const reference = referenceTo(product);
  // The newest run may be a good one for another partition.
  const failedRun = product.partitions.find((partition) => partition.state === 'failed')?.run_id;
  const failed = runs.find(({ id, status }) => (failedRun ? id === failedRun : ['failed', 'error'].includes(status)));
  const links: [label: string, href: string | false | null | undefined][] = [
    ['the run', health === 'failing' && typeof failed?.report_id === 'number' && runPage(failed.report_id)],
    ['the rejected rows', health === 'failing' && rejectedRowsPage(reference, failedRun ?? failed?.id)],
    ['the partitions', health !== 'blocked' && product.partitions.length > 0 && productPage(reference, 'data')],
    ['the lineage', health === 'blocked' && lineagePage(reference)],
  ];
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
            {product.table_versions.length > 0 && 'The last good rows are still served. '}
            {downstream.length > 0 && (
              <a href={lineagePage(reference)}>{counted(downstream.length, 'product')} downstream</a>
            )}
          </span>
          <span class="links">{links.map(([label, href]) => href && <a href={href}>See {label} →</a>)}</span>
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
      const [product, waiting] = await fetchProduct(request.api, reference);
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
          {waiting && <NotYetServed product={waiting} see={waiting.version} />}
          {product.served_version && product.major > Number.parseInt(product.served_version, 10) && (
            <NotYetServed product={product} see={product.served_version} />
          )}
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
