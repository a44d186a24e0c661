// Which majors read which.

import { inputRanges, type Product } from '../manifest/product.ts';
import type { Catalog } from './catalog.ts';

export interface Linked {
  name: string;
  upstream: string[];
}

export const referenceTo = ({ name, major }: Pick<Product, 'name' | 'major'>): string => `${name}@${major}`;

/** The majors that a product reads, or that its checks refer to. */
export function upstreamsOf(catalog: Catalog, product: Product): Product[] {
  return [...inputRanges(product).keys()].flatMap((name) => catalog.inputOf(product, name) ?? []);
}

/** Each name is a reference, such as `orders@1`. */
export function linksOf(catalog: Catalog, product: Product): Linked {
  return { name: referenceTo(product), upstream: upstreamsOf(catalog, product).map(referenceTo) };
}

/** Everything that a failure of `name` holds up, nearest first. */
export function downstreamOf(products: Linked[], name: string): string[] {
  const reached = new Set([name]);
  for (const producer of reached) {
    for (const consumer of products) if (consumer.upstream.includes(producer)) reached.add(consumer.name);
  }
  return [...reached].slice(1);
}

/** These and all that they depend on, each after its upstreams. A check may refer to what is downstream of it. */
export function withUpstreamsFirst(products: Linked[], names: string[]): string[] {
  const byName = new Map(products.map(({ name, upstream }) => [name, upstream]));
  const [entered, ordered] = [new Set<string>(), [] as string[]];
  function place(name: string): void {
    if (entered.has(name) || !byName.has(name)) return;
    entered.add(name);
    byName.get(name)?.forEach(place);
    ordered.push(name);
  }
  names.forEach(place);
  return ordered;
}

/** The products' names, without their majors. */
export const namesIn = (references: string[]): string[] => [
  ...new Set(references.map((each) => each.replace(/@.*/, ''))),
];
