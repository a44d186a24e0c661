// The list of orchestrators, and the entry point to them.

import { TrothError } from '../../support/errors.ts';
import { isCalendarDate } from '../manifest/column-type.ts';
import type { Product } from '../manifest/product.ts';
import type { Resolve } from '../run/plan-run.ts';
import { airflowModule } from './airflow.ts';
import { dagsterModule } from './dagster.ts';
import { type CodegenOptions, planJobs } from './jobs.ts';
import { kubernetesManifests } from './kubernetes.ts';

export const codegenTargets = { dagster: dagsterModule, airflow: airflowModule, kubernetes: kubernetesManifests };
export type CodegenTarget = keyof typeof codegenTargets;

const plainName = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/;

/** An orchestrator's definitions for these products and all that they read. */
export async function generate(
  target: CodegenTarget,
  products: Product[],
  resolve: Resolve,
  options: CodegenOptions,
): Promise<string> {
  for (const option of ['tenant', 'namespace'] as const) {
    if (plainName.test(options[option] ?? 'unset')) continue;
    throw new TrothError('usage', `--${option} takes up to 63 lower-case letters, digits and inner hyphens`);
  }
  if (!isCalendarDate(options.start)) throw new TrothError('usage', '--start takes a date, such as 2026-01-01');
  return codegenTargets[target](await planJobs(products, resolve), options);
}
