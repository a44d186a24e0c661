// Runs a product, and those that it reads.

import { setTimeout as sleep } from 'node:timers/promises';
import { TrothError } from '../../support/errors.ts';
import type { ProductContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { stalePeriods } from '../freshness/stale-periods.ts';
import { stateAt, sunsetOf } from '../lifecycle.ts';
import { type Product, productInputs, waitingOf } from '../manifest/product.ts';
import { alertOnRun } from './incidents.ts';
import { type PlanRequest, planRun } from './plan-run.ts';
import { retryDelayMs } from './retry.ts';
import { runStep, type StepOptions } from './run-step.ts';
import type { ProductRun, Step } from './step.ts';

type StepRunner = (context: ProductContext, entryId?: number) => Promise<ProductRun>;

export interface RunRequest extends PlanRequest {
  /** `orders` for its highest major, or `orders@1`. */
  product: string;
  /** A scheduler sets this: by the next attempt the inputs may have changed. */
  retriesGate?: boolean | undefined;
  onRun?: ((run: ProductRun) => void) | undefined;
  /** Wraps each step with all of its attempts. */
  around?: ((context: ProductContext, step: Step, run: StepRunner) => Promise<ProductRun>) | undefined;
}

/** The steps that a request comes to, against what is deployed now. */
export async function planProductRun(context: ProductContext, request: RunRequest): Promise<Step[]> {
  const deployments = await Deployments.open(context.db);
  const product = await deployments.named(request.product);
  const isRetired = (each: Product): boolean => stateAt(sunsetOf(deployments, each), context.now()) === 'retired';
  if (isRetired(product)) {
    throw new TrothError('gone', `${product.name} ${product.major}.x is retired, and no longer runs`);
  }
  // Its rows no longer change, so whatever was made from them would only look fresh.
  async function findInput(name: string, range: string, consumer: Product): Promise<Product> {
    const input = await deployments.require(name, deployments.boundRange(consumer, name, range));
    if (!isRetired(input)) return input;
    throw new TrothError('input-retired', `The input ${name} ${input.major}.x is retired`, {
      hint: `Deploy ${consumer.name} again, with a range in inputs.yaml that allows a later version.`,
    });
  }
  if (!request.stale) return planRun(product, request, findInput, context.now());
  const periods = await stalePeriods(context, product, request);
  return planRun(product, { forceReload: request.forceReload }, findInput, context.now(), periods);
}

/** Runs a deployed product. A step that fails stops only the steps that need it. */
export async function runProduct(context: ProductContext, request: RunRequest): Promise<ProductRun[]> {
  const runs = new Map<Step, ProductRun>();
  for (const step of await planProductRun(context, request)) {
    const runner: StepRunner = (inner, entryId) =>
      runWithRetries(inner, step, { ...afterUpstreams(step, runs), entryId }, request.retriesGate);
    const run = await (request.around?.(context, step, runner) ?? runner(context));
    runs.set(step, run);
    request.onRun?.(run);
  }
  return [...runs.values()];
}

/** A failed gate always stops what is downstream. Any other miss is for the input's fallback to decide. */
export function afterUpstreams(step: Step, runs: ReadonlyMap<Step, Pick<ProductRun, 'status'>>): StepOptions {
  const upstreamFaults = new Map<string, string>();
  for (const need of step.needs) {
    const { name } = need.product;
    if (hasFailedGate(need, runs)) return { skip: `${name} is held back by a failed gate` };
    if (runs.get(need)?.status === 'published') continue;
    const input = productInputs(step.product).find(({ id }) => id === name);
    const hasStandIn = input && (input.optional || waitingOf(step.product, input).fallback === 'use_cached');
    if (!hasStandIn) return { skip: `${name} published nothing` };
    upstreamFaults.set(name, 'published nothing in this run');
  }
  return { upstreamFaults };
}

function hasFailedGate(step: Step, runs: ReadonlyMap<Step, Pick<ProductRun, 'status'>>): boolean {
  const status = runs.get(step)?.status;
  return status === 'failed' || (status === 'skipped' && step.needs.some((need) => hasFailedGate(need, runs)));
}

export async function runWithRetries(
  context: ProductContext,
  step: Step,
  options: StepOptions = {},
  retriesGate = false,
): Promise<ProductRun> {
  for (let attempt = 1; ; attempt++) {
    const run = await runStep(context, step, { ...options, attempt });
    const delay = retryDelayMs(step.product, run, retriesGate);
    if (delay === undefined) {
      await alertOnRun(context, step.product, run);
      return run;
    }
    context.log(
      `${run.product}: attempt ${attempt} failed, and the next is in ${Math.ceil(delay / 1000)} s: ${run.reason}`,
    );
    await sleep(delay, undefined, { signal: context.signal });
  }
}

/** 0 all is published or skipped by its fallback, 1 a gate failed, 2 something could not run. */
export function exitCodeOfRuns(runs: ProductRun[]): 0 | 1 | 2 {
  if (runs.some(({ status }) => status === 'failed')) return 1;
  return runs.some(({ status }) => status === 'error') ? 2 : 0;
}
