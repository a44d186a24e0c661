// How to read a product, with examples that use one of its real keys.

import type { FC } from 'hono/jsx';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { templateColumns } from '../../../products/manifest/serving-schema.ts';
import type { ProductDetail, ProductEndpoint } from '../../../serving/catalog/shapes.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import { quoteName } from '../../../support/sql-text.ts';
import { Card, Empty, Facts } from '../components/blocks.tsx';
import { productTab } from '../components/product-heading.tsx';
import { formatName } from '../format.ts';
import type { RegistryApi } from '../registry-api.ts';
import { type Call, literal, psqlSnippet, type Snippet, snippetsOf } from '../snippets.ts';

/** A row's key values, as text. A masked one is null. */
type Keys = Record<string, string | null>;

const purposes: Record<string, string> = {
  lookup: 'Rows by key and index columns',
  analytics: 'Read-only SQL, with time travel',
  timeseries: 'Ranges and buckets over time',
  realtime: 'One row by its key, from the cache',
};

const primaryKeyOf = ({ columns }: ProductDetail): string[] =>
  columns.flatMap(({ name, primary_key }) => (primary_key ? name : []));

function templateOf(product: ProductDetail, { config }: ProductEndpoint): string {
  const byKey = primaryKeyOf(product).map((name) => `{${name}}`);
  return String(config.key_template ?? byKey.join(':'));
}

function tableOf({ sql_name, major }: ProductDetail): string {
  const table = `${sql_name}_v${major}`;
  return /^\d/.test(table) ? quoteName(table) : table;
}

const sampleQuery = (product: ProductDetail): string => `SELECT * FROM ${tableOf(product)} LIMIT 10`;

/** Read with the visitor's token, so an example shows nothing that is masked for them. */
async function fetchKeys(api: RegistryApi, product: ProductDetail): Promise<Keys> {
  const used = product.serving.flatMap((endpoint) => {
    if (endpoint.type === 'realtime') return templateColumns(templateOf(product, endpoint));
    return endpoint.type === 'lookup' ? primaryKeyOf(product) : [];
  });
  const list = product.columns
    .filter(({ name }) => used.includes(name))
    .map(({ name, type }) => `${quoteName(name)}${/^timestamp/.test(type) ? '' : '::VARCHAR'} AS ${quoteName(name)}`);
  if (list.length === 0) return {};
  const sql = `SELECT ${list.join(', ')} FROM ${tableOf(product)} LIMIT 1`;
  return (await api.send<Keys[]>('POST', '/api/v1/query', { sql }))[0] ?? {};
}

function realtimeKey(product: ProductDetail, template: string, keys: Keys): string | undefined {
  const names = templateColumns(template);
  if (names.some((name) => typeof keys[name] !== 'string')) return undefined;
  return template.replace(/\{([^{}]*)\}/g, (_, name) => {
    const isEscaped = names.length > 1 && product.columns.some((own) => own.name === name && own.type === 'string');
    return String(keys[name]).replace(/[%:]/g, (character) => (isEscaped ? encodeURIComponent(character) : character));
  });
}

function callOf(product: ProductDetail, endpoint: ProductEndpoint, keys: Keys): Call | undefined {
  const [path, own] = [`/api/v1/products/${referenceTo(product)}`, `client.product(${literal(referenceTo(product))})`];
  if (endpoint.type === 'timeseries') {
    const query = { bucket: 'day', last: 30 };
    return { path: `${path}/timeseries`, query, typescript: `${own}.timeseries({ bucket: "day", last: 30 })` };
  }
  if (endpoint.type === 'realtime') {
    const key = realtimeKey(product, templateOf(product, endpoint), keys);
    if (!key) return undefined;
    return { path: `${path}/realtime/${encodeURIComponent(key)}`, typescript: `${own}.realtime(${literal(key)})` };
  }
  if (endpoint.type === 'lookup') {
    const key = primaryKeyOf(product).map((name) => [name, keys[name]] as const);
    if (key.some(([, value]) => typeof value !== 'string'))
      return { path: `${path}/data`, query: { limit: 10 }, typescript: `${own}.page({}, { limit: 10 })` };
    const isReserved = key.some(([name]) => ['limit', 'cursor', 'filter'].includes(name));
    return {
      path: `${path}/data`,
      query: isReserved ? { filter: key.map((pair) => pair.join(':')) } : (Object.fromEntries(key) as Call['query']),
      typescript: `${own}.get({ ${key.map(([name, value]) => `${name}: ${literal(value)}`).join(', ')} })`,
    };
  }
  const sql = sampleQuery(product);
  return { path: '/api/v1/query', body: { sql }, typescript: `client.query(${literal(sql)})` };
}

const Snippets: FC<{ snippets: Snippet[] }> = ({ snippets }) => (
  <>
    {snippets.map(({ language, code }, index) => (
      <details open={index === 0}>
        <summary>{language}</summary>
        <pre data-language={language}>{code}</pre>
      </details>
    ))}
  </>
);

const nothingToRead = (why: string) => (
  <Card>
    <Empty title="There is nothing to read">{why}</Empty>
  </Card>
);

export const productEndpoints = productTab('endpoints', async (product, { api }) => {
  if (product.state === 'retired') return nothingToRead('This version is retired.');
  if (product.table_versions.length === 0) return nothingToRead('Examples appear once this version has published.');
  let keys: Keys = {};
  let keyFault: string | undefined;
  try {
    keys = await fetchKeys(api, product);
  } catch (error) {
    if (!(error instanceof TrothError)) throw error;
    if (error.code === 'forbidden') return nothingToRead(describeError(error));
    keyFault = describeError(error);
  }
  const { url: sqlUrl } = await api.get<{ url: string | null }>('/api/v1/sql-port');
  const psql = sqlUrl ? [psqlSnippet(sqlUrl, api.url, sampleQuery(product))] : [];
  // SQL reads every product, whatever endpoints it declares.
  const sql: ProductEndpoint = { type: 'analytics', description: null, config: {}, example: '' };
  const endpoints = product.serving.some(({ type }) => type === sql.type) ? product.serving : [...product.serving, sql];
  return (
    <>
      <p class="muted">
        Set <code>TROTH_TOKEN</code> to your token, and each example runs as it is. The <a href="/docs">API page</a> has
        every parameter.
      </p>
      {keyFault && <p class="notice warn">No key could be read for the examples: {keyFault}</p>}
      {endpoints.map((endpoint) => {
        const { type, description, config } = endpoint;
        const call = callOf(product, endpoint, keys);
        const settings = Object.entries(config).map(([key, value]) => [formatName(key), [value].flat().join(', ')]);
        return (
          <Card title={type === sql.type ? 'SQL' : formatName(type)} aside={description ?? purposes[type]}>
            <div class="problem">
              {call ? (
                <Snippets snippets={[...snippetsOf(api.url, call), ...(type === sql.type ? psql : [])]} />
              ) : (
                <p class="muted">This example needs a key from a row that you may read.</p>
              )}
              {type === sql.type && !sqlUrl && (
                <small>
                  For psql and BI tools, start the server with <code>--sql-port</code>.
                </small>
              )}
              {settings.length > 0 && <Facts inline facts={Object.fromEntries(settings)} />}
            </div>
          </Card>
        );
      })}
    </>
  );
});
