// The versions that a tenant has deployed, which of them run, and which majors each one reads.

import assert from 'node:assert';
import type { Selectable } from 'kysely';
import compareVersions from 'semver/functions/compare.js';
import satisfies from 'semver/functions/satisfies.js';
import type { Db } from '../store/open-store.ts';
import type { ProductTables } from '../store/product-tables.ts';
import { TrothError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';
import { type Product, productInputs } from './manifest/product.ts';
import { filesInMemory } from './manifest/product-files.ts';
import { loadProduct } from './manifest/read-product.ts';

export interface Deployment {
  name: string;
  version: string;
  domain: string;
  hash: string;
  deployed_at: number;
  deployed_by: string;
}

export type DeploymentChange = Selectable<ProductTables['deployment_changes']>;

/** Goes up with each deploy, rollback and undeploy. */
export async function currentRevision(db: Db): Promise<number> {
  const last = await db
    .selectFrom('deployment_changes')
    .select('revision')
    .orderBy('revision', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.revision ?? 0;
}

export const majorOf = (version: string): number => Number.parseInt(version, 10);

export function inRange(version: string, range: string): boolean {
  return range === 'latest' || satisfies(version, range);
}

/** A tenant's deployments as they were when it was opened, so that one operation sees one state. */
export class Deployments {
  readonly revision: number;
  readonly #db: Db;
  readonly #changes = new Map<string, DeploymentChange[]>();
  readonly #byName = new Map<string, Deployment[]>();
  readonly #loaded = new Map<Deployment, Promise<Product>>();

  private constructor(db: Db, rows: Deployment[], changes: DeploymentChange[]) {
    this.#db = db;
    this.revision = changes.at(-1)?.revision ?? 0;
    for (const change of changes) {
      if (!this.#changes.get(change.name)?.push(change)) this.#changes.set(change.name, [change]);
    }
    for (const row of rows.sort((a, b) => compareVersions(b.version, a.version))) {
      this.#byName.set(row.name, [...this.versions(row.name), row]);
    }
  }

  static async open(db: Db): Promise<Deployments> {
    const columns = ['name', 'version', 'domain', 'hash', 'deployed_at', 'deployed_by'] as const;
    // Read first, so that every version that a change names is among the deployments.
    const changes = await db.selectFrom('deployment_changes').selectAll().orderBy('revision').execute();
    return new Deployments(db, await db.selectFrom('deployments').select(columns).execute(), changes);
  }

  /** Of the products that run. */
  get names(): string[] {
    return this.everyName.filter((name) => this.current(name).length > 0);
  }

  /** With those that have been undeployed. */
  get everyName(): string[] {
    return [...this.#byName.keys()].sort();
  }

  /** Highest first. */
  versions(name: string): Deployment[] {
    return this.#byName.get(name) ?? [];
  }

  /** The version that runs of each major, highest first. */
  current(name: string): Deployment[] {
    const running = new Map(this.#changes.get(name)?.map(({ major, version }) => [major, version]));
    return this.versions(name).filter(({ version }) => running.get(majorOf(version)) === version);
  }

  /** The same, with the version that ran last of each major that has been undeployed. */
  lastRun(name: string): Deployment[] {
    const deploys = this.#changes.get(name)?.filter(({ version }) => version !== null);
    const last = new Map(deploys?.map(({ major, version }) => [major, version]));
    return this.versions(name).filter(({ version }) => last.get(majorOf(version)) === version);
  }

  /** Oldest first. */
  changes({ name, major }: Pick<Product, 'name' | 'major'>): DeploymentChange[] {
    return this.#changes.get(name)?.filter((change) => change.major === major) ?? [];
  }

  /** When the major was first deployed, or deployed again after an undeploy. */
  inServiceSince(name: string, major: number): number {
    const changes = this.changes({ name, major });
    const undeployed = changes.findLastIndex(({ version }) => version === null);
    const deployed = this.versions(name).filter(({ version }) => majorOf(version) === major);
    return (
      (undeployed >= 0 && changes[undeployed + 1]?.changed_at) ||
      Math.min(...deployed.map(({ deployed_at }) => deployed_at))
    );
  }

  /** When the version that runs began to. */
  runningSince(product: Product): number {
    const change = this.changes(product).at(-1);
    assert(change, `${product.name} has never been deployed`);
    return change.changed_at;
  }

  /**
   * Narrows an input's range to one major: the highest that was deployed when the consumer was. So a new major of
   * its input changes nothing for a consumer until it is deployed again.
   */
  boundRange(
    consumer: Pick<Product, 'name' | 'major'>,
    name: string,
    range: string,
    bound = this.changes(consumer).at(-1)?.bound_revision ?? this.revision,
  ): string {
    const allowed = this.current(name).filter(({ version }) => inRange(version, range));
    const wasDeployed = ({ version }: Deployment): boolean =>
      Boolean(this.changes({ name, major: majorOf(version) }).findLast(({ revision }) => revision <= bound)?.version);
    return (allowed.find(wasDeployed) ?? allowed.at(-1))?.version ?? range;
  }

  /** The version that each product input stands for. One that is not deployed is left out. */
  async inputsOf(consumer: Product, bound?: number): Promise<Map<string, Product>> {
    const inputs = new Map<string, Product>();
    for (const { id, version } of productInputs(consumer)) {
      const input = await this.find(id, this.boundRange(consumer, id, version, bound));
      if (input) inputs.set(id, input);
    }
    return inputs;
  }

  /** Every version that runs. */
  running(): Promise<Product[]> {
    return Promise.all(this.names.flatMap((name) => this.current(name)).map((deployment) => this.load(deployment)));
  }

  async find(name: string, range = 'latest'): Promise<Product | undefined> {
    const found = this.current(name).find(({ version }) => inRange(version, range));
    return found && this.load(found);
  }

  async require(name: string, range = 'latest'): Promise<Product> {
    const product = await this.find(name, range);
    if (product) return product;
    const running = this.current(name).map(({ version }) => version);
    if (running.length > 0) {
      throw new TrothError('product-not-found', `${name} is deployed as ${running.join(' and ')}, not as ${range}`);
    }
    throw new TrothError('product-not-found', `No product "${name}" is deployed`, {
      hint: didYouMean(name, this.names) ?? 'Deploy it with: troth deploy DIR',
    });
  }

  /** A product as a user names it: `orders` for its highest major, or `orders@1`. */
  named(reference: string): Promise<Product> {
    const [name = '', range] = reference.replace(/^\.\/|\/+$/g, '').split('@');
    return this.require(name, range);
  }

  load(deployment: Deployment): Promise<Product> {
    const loading = this.#loaded.get(deployment) ?? this.#read(deployment);
    this.#loaded.set(deployment, loading);
    return loading;
  }

  async #read({ name, version }: Deployment): Promise<Product> {
    const { files } = await this.#db
      .selectFrom('deployments')
      .select('files')
      .where('name', '=', name)
      .where('version', '=', version)
      .executeTakeFirstOrThrow();
    return loadProduct(filesInMemory(`${name}@${version}`, JSON.parse(files)));
  }
}
