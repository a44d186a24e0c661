// Turns a request into steps, one for each product and partition.

import { TrothError } from '../../support/errors.ts';
import { usesPartitionKey } from '../logic/template.ts';
import { type Product, productInputs, referencedProducts } from '../manifest/product.ts';
import {
  calendarOf,
  lastCompletePeriod,
  mappedPeriods,
  type Period,
  parsePeriod,
  periodsBetween,
} from '../partitions.ts';
import type { Step } from './step.ts';

export interface PlanRequest {
  partition?: string | undefined;
  /** A range of partitions, both ends included. */
  from?: string | undefined;
  to?: string | undefined;
  /** First run the products that it reads, and theirs. */
  upstream?: boolean | undefined;
  /** Read the product's connector inputs again from their start. */
  forceReload?: boolean | undefined;
  /** In place of a partition or a range: whichever partitions are stale, missing or failed. */
  stale?: boolean | undefined;
}

/** Finds the product that a consumer means by a name and a version range, or throws. */
export type Resolve = (name: string, range: string, consumer: Product) => Promise<Product>;

function chosenPeriods(product: Product, { partition, from, to }: PlanRequest, now: Date): Period[] {
  const calendar = calendarOf(product);
  if (from === undefined && to === undefined) {
    return [partition === undefined ? lastCompletePeriod(now, calendar) : parsePeriod(partition, calendar)];
  }
  if (from === undefined || to === undefined || partition !== undefined) {
    throw new TrothError('usage', 'Give either --partition, or both --from and --to');
  }
  return periodsBetween(parsePeriod(from, calendar), parsePeriod(to, calendar), calendar);
}

/** The steps of a run, each after those that it needs. Planning reads no data. */
export async function planRun(
  target: Product,
  request: PlanRequest,
  resolve: Resolve,
  now: Date,
  periods = chosenPeriods(target, request, now),
): Promise<Step[]> {
  const steps = new Map<string, Step>();

  async function add(product: Product, period: Period, trail: string[]): Promise<Step> {
    const path = [...trail, product.name];
    if (trail.includes(product.name))
      throw new TrothError('input-cycle', `The inputs form a cycle: ${path.join(' -> ')}`);
    const isAskedFor = product === target && (request.partition ?? request.from) !== undefined;
    const isKeyed = usesPartitionKey(product) || (isAskedFor && calendarOf(product).field !== undefined);
    const visit = `${product.name} ${product.major} ${period.key}`;
    const visited = visits.get(visit);
    if (visited) return visited;

    const upstreams = new Map<string, Product>();
    const needs = new Set<Step>();
    for (const input of productInputs(product)) {
      const upstream = await resolve(input.id, input.version, product);
      upstreams.set(input.id, upstream);
      if (!request.upstream) continue;
      for (const mapped of mappedPeriods(input.partition_mapping, period, calendarOf(product), calendarOf(upstream))) {
        needs.add(await add(upstream, mapped, path));
      }
    }
    const references = new Map<string, Product>();
    for (const name of referencedProducts(product).filter((other) => other !== product.name)) {
      const referenced = upstreams.get(name) ?? (await resolve(name, 'latest', product));
      references.set(name, referenced);
      if (!request.upstream || upstreams.has(name) || (await reaches(referenced, path, resolve))) continue;
      for (const mapped of mappedPeriods('all', period, calendarOf(product), calendarOf(referenced))) {
        needs.add(await add(referenced, mapped, path));
      }
    }
    // Logic that ignores the key runs once, after everything that any of its periods needs.
    const id = isKeyed ? visit : `${product.name} ${product.major}`;
    const step = steps.get(id) ?? { product, period, isKeyed, upstreams, references, needs: [] };
    step.needs = [...new Set([...step.needs, ...needs])];
    steps.set(id, step);
    visits.set(visit, step);
    return step;
  }

  const visits = new Map<string, Step>();
  const ordered = new Set<Step>();
  const place = (step: Step): void => {
    if (ordered.has(step)) return;
    step.needs.forEach(place);
    ordered.add(step);
  };
  const roots: Step[] = [];
  for (const period of periods) roots.push(await add(target, period, []));
  roots.forEach(place);
  // Later partitions read what the first has loaded.
  if (roots[0] && request.forceReload) roots[0].forceReload = true;
  return [...ordered];
}

/** Whether a product is, or depends on, one of `names`. A check may look in a product that is downstream of it. */
async function reaches(start: Product, names: string[], resolve: Resolve): Promise<boolean> {
  const found = new Set([start]);
  for (const product of found) {
    if (names.includes(product.name)) return true;
    for (const { id, version } of productInputs(product)) found.add(await resolve(id, version, product));
    for (const name of referencedProducts(product)) found.add(await resolve(name, 'latest', product));
  }
  return false;
}
