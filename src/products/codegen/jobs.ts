// The jobs and triggers that an orchestrator needs for products.

import { TrothError } from '../../support/errors.ts';
import { usesPartitionKey } from '../logic/template.ts';
import type { ProductInput } from '../manifest/inputs-schema.ts';
import { type Product, productInputs, waitingOf } from '../manifest/product.ts';
import { type Calendar, calendarOf } from '../partitions.ts';
import type { Resolve } from '../run/plan-run.ts';

/** One major version of a product, as an orchestrator runs it. */
export interface Job {
  product: Product;
  /** The product's name, with `--v1` when a higher major is among the jobs. */
  name: string;
  domain: string;
  /** What `troth run` is given. */
  reference: string;
  /** Unset when a run does not depend on a partition key. */
  calendar: Calendar | undefined;
  inputs: JobInput[];
}

export interface JobInput {
  job: Job;
  mapping: ProductInput['partition_mapping'];
  /** Whether a run needs it to have published. */
  isRequired: boolean;
}

export interface CodegenOptions {
  tenant: string;
  /** Dagster's first partition, as a date. */
  start: string;
  image?: string | undefined;
  namespace?: string | undefined;
}

/** Jobs for these products and for all that they read, each after its inputs. */
export async function planJobs(products: Product[], resolve: Resolve): Promise<Job[]> {
  const jobs = new Map<string, Job>();
  async function add(product: Product, trail: string[]): Promise<Job> {
    const reference = `${product.name}@${product.major}`;
    const path = [...trail, reference];
    if (trail.includes(reference)) throw new TrothError('input-cycle', `The inputs form a cycle: ${path.join(' -> ')}`);
    const known = jobs.get(reference);
    if (known) return known;
    const inputs: JobInput[] = [];
    for (const input of productInputs(product)) {
      inputs.push({
        job: await add(await resolve(input.id, input.version, product), path),
        mapping: input.partition_mapping,
        isRequired: !input.optional && waitingOf(product, input).fallback !== 'use_cached',
      });
    }
    const { domain } = product.manifests.product.metadata;
    const calendar = usesPartitionKey(product) ? calendarOf(product) : undefined;
    const job = { product, name: product.name, domain, reference, calendar, inputs };
    jobs.set(reference, job);
    return job;
  }
  for (const product of products) await add(product, []);
  const all = [...jobs.values()];
  for (const job of all) {
    const { name, major } = job.product;
    if (all.some(({ product }) => product.name === name && product.major > major)) job.name = `${name}--v${major}`;
  }
  return all;
}

/** What starts an event product: all of the inputs that it needs for each partition or, with none, any input. */
export function triggersOf({ product, inputs }: Job): { jobs: Job[]; needsAll: boolean } {
  if (product.manifests.compute.schedule.type !== 'event') return { jobs: [], needsAll: false };
  const awaited = inputs.filter(({ mapping, isRequired }) => isRequired && mapping !== 'all');
  return { jobs: (awaited.length > 0 ? awaited : inputs).map(({ job }) => job), needsAll: awaited.length > 0 };
}

export const zoneOf = ({ product }: Job): string => product.manifests.compute.schedule.timezone;

/** The five fields with nothing but numbers, names, lists, ranges and steps, as every orchestrator reads them. */
export function cronOf(job: Job): string | undefined {
  const { type, expression } = job.product.manifests.compute.schedule;
  const cron = type === 'cron' ? expression?.trim().replace(/\s+/g, ' ') : undefined;
  if (!cron || /^([\d*,/ -]|jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/i.test(cron))
    return cron;
  throw new TrothError('cron-unportable', `${job.name} has the schedule "${cron}", which only Troth can follow`, {
    hint: 'Use numbers, names, lists, ranges and steps.',
  });
}
