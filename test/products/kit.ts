import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';
import { Settings } from '../../src/config/settings.ts';
import { createConnection } from '../../src/connections/connections.ts';
import { type OperationName, perform, type RequestOf } from '../../src/operations/operations.ts';
import { Catalog } from '../../src/products/catalog/catalog.ts';
import { referenceTo } from '../../src/products/catalog/lineage.ts';
import { type ProductContext, withLocalContext } from '../../src/products/context.ts';
import { deployProducts } from '../../src/products/deploy.ts';
import { healthOf } from '../../src/products/freshness/health.ts';
import { LakeView } from '../../src/products/freshness/provenance.ts';
import { filesInFolder } from '../../src/products/manifest/product-files.ts';
import { type QueryRequest, queryProducts } from '../../src/products/query.ts';
import { type RunRequest, runProduct } from '../../src/products/run/run-product.ts';
import { formatValidation } from '../../src/products/validate/format-validation.ts';
import { validateFolders } from '../../src/products/validate/validate-folders.ts';
import { folderWith } from '../support/cli.ts';

type Keys = Record<string, unknown>;

export interface Spec {
  metadata?: Keys;
  product?: Keys;
  inputs?: Keys[];
  schema?: Keys[];
  output?: Keys;
  endpoints?: Keys[];
  checks?: Keys[];
  quality?: Keys;
  compute?: Keys;
  sql?: string;
  files?: Record<string, string>;
}

export const id = { name: 'id', type: 'integer', primary_key: true, role: 'identity' };
export const upstream = (name: string, more: Keys = {}) => ({ id: name, type: 'data_product', ...more });
export const connector = (ref: string, more: Keys = {}) => ({
  id: 'raw',
  type: 'connector',
  connector_ref: ref,
  ...more,
});

export function productFiles(name: string, spec: Spec = {}) {
  const manifest = (kind: string, body: Keys) => dump({ apiVersion: 'akili/v1', kind, ...body });
  const metadata = {
    name,
    domain: 'shop',
    version: '1.0.0',
    owner: 'team',
    description: 'A product that a test uses.',
    classification: 'internal',
    ...spec.metadata,
  };
  const hasCode = Object.keys(spec.files ?? {}).some((path) => path.startsWith('logic/transform.'));
  return {
    'product.yaml': manifest('DataProduct', { metadata, ...spec.product }),
    'inputs.yaml': manifest('Inputs', { inputs: spec.inputs ?? [] }),
    'output.yaml': manifest('Output', { schema: spec.schema ?? [id], ...spec.output }),
    'serving.yaml': manifest('Serving', { endpoints: spec.endpoints ?? [] }),
    'quality.yaml': manifest('Quality', { checks: spec.checks ?? [], ...spec.quality }),
    'compute.yaml': manifest('Compute', { retry: { max_attempts: 1 }, ...spec.compute }),
    ...(!hasCode && {
      'logic/transform.sql':
        spec.sql ?? `SELECT ${(spec.schema ?? [id]).map((column) => `NULL AS ${column.name}`).join(', ')}`,
    }),
    ...spec.files,
  };
}

/** A folder of products with a store of its own, driven in this process. */
export class Site {
  readonly folder = folderWith();
  readonly logs: string[] = [];
  readonly settings: Settings;
  now: Date | undefined;

  constructor(products: Record<string, Spec> = {}, env: Record<string, string> = {}) {
    this.settings = new Settings({ TROTH_HOME: join(this.folder, '.troth'), ...env });
    for (const [name, spec] of Object.entries(products)) this.put(name, spec);
  }

  write(path: string, text: string) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), text);
    return join(this.folder, path);
  }

  put(name: string, spec: Spec, folder = name) {
    for (const [path, text] of Object.entries(productFiles(name, spec))) this.write(join(folder, path), text);
    return this;
  }

  use<Result>(work: (context: ProductContext) => Promise<Result>) {
    return withLocalContext(
      { settings: this.settings, log: (line) => this.logs.push(line), now: () => this.now ?? new Date() },
      work,
    );
  }

  connect(name: string, type: string, config: Keys) {
    return this.use((context) => createConnection(context, { name, type, config, replace: true }));
  }

  /** Writes a data file and a connection of the same name. */
  source(name: string, text: string) {
    return this.connect(name, 'file', { path: this.write(`data/${name}`, text) });
  }

  async validate(name: string, mode: 'standard' | 'deploy' | 'strict' = 'standard', against?: string) {
    const [validation] = await validateFolders([join(this.folder, name)], { mode, settings: this.settings, against });
    return validation;
  }

  async problems(name: string, mode?: 'standard' | 'deploy' | 'strict', against?: string) {
    return (await this.validate(name, mode, against)).findings.problems;
  }

  async deploy(...names: string[]) {
    const result = await this.use((context) =>
      deployProducts(
        context,
        names.map((name) => filesInFolder(join(this.folder, name))),
      ),
    );
    if (result.deployed.length === 0) throw new Error(result.validations.map(formatValidation).join('\n'));
    return result.deployed;
  }

  runAll(product: string, request: Partial<RunRequest> = {}) {
    return this.use((context) => runProduct(context, { product, ...request }));
  }

  async run(product: string, request: Partial<RunRequest> = {}) {
    return (await this.runAll(product, request)).at(-1);
  }

  /** Throws unless every step publishes. */
  async publish(product: string, request: Partial<RunRequest> = {}) {
    const runs = await this.runAll(product, request);
    const missed = runs.find((run) => run.status !== 'published');
    if (missed)
      throw new Error(`${missed.reason} ${missed.report?.checks.map((check) => check.reason ?? '').join(' ')}`);
    return runs.at(-1);
  }

  operate<Name extends OperationName>(name: Name, request: RequestOf<Name>) {
    return this.use((context) => perform(context, name, request));
  }

  /** By `name@major`: the health, and the partitions that are not simply published. */
  health() {
    return this.use(async (context) => {
      const catalog = await Catalog.open(context.db);
      const all = await healthOf(new LakeView(context), catalog, catalog.inService(context.now()));
      const describe = ({ health, partitions }) =>
        [
          health,
          ...partitions.filter(({ state }) => state !== 'published').map(({ key, state }) => `${key} ${state}`.trim()),
        ].join(', ');
      return Object.fromEntries([...all].map(([product, health]) => [referenceTo(product), describe(health)]));
    });
  }

  queryText(sql: string, request: Partial<QueryRequest> = {}, format: 'json' | 'csv' = 'json') {
    return this.use((context) =>
      queryProducts(context, { sql, ...request }, async (result) => readFileSync(await result.write(format), 'utf8')),
    );
  }

  async query(sql: string, request: Partial<QueryRequest> = {}) {
    return JSON.parse(await this.queryText(sql, request));
  }

  /** Rows as lists of values. */
  async values(sql: string, request: Partial<QueryRequest> = {}) {
    return (await this.query(sql, request)).map(Object.values);
  }
}
