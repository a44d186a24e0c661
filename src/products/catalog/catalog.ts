// The products that a tenant runs, loaded, by name and major.

import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import { currentRevision, Deployments, inRange } from '../deployments.ts';
import { type Sunset, stateAt, sunsetOf } from '../lifecycle.ts';
import { type Classification, outranks, taxonomy } from '../manifest/fields.ts';
import { columnNamed, columnsOf, type Product, productInputs } from '../manifest/product.ts';

/** One major of a product, at the version that runs. */
export interface Served {
  product: Product;
  /** The highest major, whose owner and teams count for all of them. */
  newest: Product;
  sunset: Sunset | undefined;
  /** By column. A column that the highest major guards more closely is guarded as closely here. */
  levels: ReadonlyMap<string, Classification>;
  /** Whether any column is above `internal`. */
  isGuarded: boolean;
}

function levelIn(product: Product, column: string): Classification {
  const written = columnNamed(product, column)?.classification ?? product.manifests.product.metadata.classification;
  return taxonomy.get(written) ?? 'restricted';
}

function servedOf(deployments: Deployments, product: Product, newest: Product): Served {
  const levels = new Map(
    columnsOf(product).map(({ name }) => {
      const [own, later] = [levelIn(product, name), levelIn(newest, name)];
      return [name, outranks(later, own) ? later : own];
    }),
  );
  const isGuarded = [...levels.values()].some((level) => outranks(level, 'internal'));
  return { product, newest, sunset: sunsetOf(deployments, product), levels, isGuarded };
}

export function assertNotRetired({ product, sunset }: Served, now: Date): void {
  if (!sunset || stateAt(sunset, now) !== 'retired') return;
  const { name, major } = product;
  throw new TrothError('gone', `${name}@${major} was retired on ${sunset.retiresAt.toISOString().slice(0, 10)}`, {
    hint: `Use ${name}@${sunset.successor}. The retired rows stay readable in SQL, with as_of.`,
  });
}

/** A tenant's running products at one moment, all loaded, so that they can be used inside a transaction. */
export class Catalog {
  readonly deployments: Deployments;
  readonly #byName: ReadonlyMap<string, Served[]>;

  private constructor(deployments: Deployments, byName: Map<string, Served[]>) {
    this.deployments = deployments;
    this.#byName = byName;
  }

  /** Gives `earlier` back if no deployment has changed since. */
  static async open(db: Db, earlier?: Catalog): Promise<Catalog> {
    if (earlier && earlier.deployments.revision === (await currentRevision(db))) return earlier;
    const deployments = await Deployments.open(db);
    const byName = new Map<string, Served[]>();
    for (const name of deployments.names) {
      const products: Product[] = [];
      for (const deployment of deployments.current(name)) {
        const known = earlier?.majors(name).find(({ product }) => product.version === deployment.version);
        products.push(known?.product ?? (await deployments.load(deployment)));
      }
      byName.set(
        name,
        products.map((product) => servedOf(deployments, product, products[0] ?? product)),
      );
    }
    return new Catalog(deployments, byName);
  }

  get names(): string[] {
    return [...this.#byName.keys()];
  }

  /** Highest first. */
  majors(name: string): Served[] {
    return this.#byName.get(name) ?? [];
  }

  get all(): Served[] {
    return [...this.#byName.values()].flat();
  }

  /** What `orders`, `orders@1` or `orders@^1.2` may stand for, highest first. */
  matching(reference: string): Served[] {
    const [name = '', range] = reference.split('@');
    const majors = this.majors(name);
    return range === undefined ? majors : majors.filter(({ product }) => inRange(product.version, range));
  }

  find(name: string, range: string | number): Product | undefined {
    return this.matching(`${name}@${range}`)[0]?.product;
  }

  /** The major of a product that this one reads, or that its checks refer to. */
  inputOf(consumer: Product, name: string): Product | undefined {
    const range = productInputs(consumer).find(({ id }) => id === name)?.version ?? 'latest';
    return this.find(name, this.deployments.boundRange(consumer, name, range));
  }

  /** The majors that are not retired. */
  inService(now: Date): Product[] {
    return this.all.flatMap(({ product, sunset }) => (stateAt(sunset, now) === 'retired' ? [] : [product]));
  }

  unknown(reference: string): TrothError {
    const [name = ''] = reference.split('@');
    const versions = this.majors(name).map(({ product }) => product.version);
    return new TrothError('product-not-found', `No product "${reference}" is deployed`, {
      hint: versions.length > 0 ? `It is deployed as ${versions.join(' and ')}.` : didYouMean(name, this.names),
    });
  }
}
