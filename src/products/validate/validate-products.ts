// Applies the rules to products.

import type { ConnectionSummary } from '../../connections/connections.ts';
import { describeError } from '../../support/errors.ts';
import { namedCluster } from '../cluster/cluster.ts';
import { majorOf } from '../deployments.ts';
import { type Product, placeOf, productInputs } from '../manifest/product.ts';
import type { ProductFiles } from '../manifest/product-files.ts';
import { planRun } from '../run/plan-run.ts';
import { Binder } from './bind-logic.ts';
import { parseCode } from './parse-code.ts';
import { checkCompute } from './rules/compute.ts';
import { checkConnectors } from './rules/connectors.ts';
import { checkDeployedConsumers } from './rules/consumers.ts';
import { checkDeployReadiness } from './rules/deploy.ts';
import { checkEvolution } from './rules/evolution.ts';
import { checkInputs } from './rules/inputs.ts';
import { checkOutput } from './rules/output.ts';
import { checkReferences } from './rules/references.ts';
import { checkStyle } from './rules/style.ts';
import { checkTests } from './rules/tests.ts';
import { type Validation, type ValidationMode, validateSchemas } from './validation.ts';
import type { Workspace } from './workspace.ts';

export interface ValidateOptions {
  mode: Exclude<ValidationMode, 'fast'>;
  workspace: Workspace;
  connections: ConnectionSummary[];
  /** The program that parses Python. */
  python?: string | undefined;
  /** The version to compare with. The default is the deployed one. */
  earlier?: ((product: Product) => Promise<Product | undefined>) | undefined;
}

/** Applies every rule of the mode. It reads no data. */
export async function validateProducts(folders: ProductFiles[], options: ValidateOptions): Promise<Validation[]> {
  const binder = await Binder.open();
  try {
    const validations = folders.map((files) => validateSchemas(files, options.mode));
    for (const validation of validations) {
      if (validation.product) await applyRules(validation.product, validation, binder, options);
    }
    return validations;
  } finally {
    binder.close();
  }
}

async function applyRules(
  product: Product,
  validation: Validation,
  binder: Binder,
  options: ValidateOptions,
): Promise<void> {
  const { findings } = validation;
  const { mode, workspace, earlier = (own) => deployedBefore(own, workspace) } = options;
  checkOutput(product, findings);
  checkReferences(product, findings);
  checkConnectors(product, findings);
  await checkCompute(product, findings);
  const upstreams = await checkInputs(product, workspace, findings);
  validation.unresolvedInputs = productInputs(product).length - upstreams.size;
  checkTests(product, upstreams, findings);

  const stopsBinding = findings.problems.some(({ code }) => ['entrypoint', 'schedule', 'column-names'].includes(code));
  const cluster = namedCluster(product);
  if (cluster && !stopsBinding) {
    await parseCode(product, findings, options.python);
    (await import('../cluster/validate.ts')).checkClusterSql(product, cluster, upstreams, findings);
    validation.logic = 'found';
  } else if (!stopsBinding) {
    const isParsed = await parseCode(product, findings, options.python);
    const isBound = product.runtime === 'sql' && (await binder.checkLogic(product, upstreams, findings));
    validation.logic = isBound ? 'bound' : isParsed || product.runtime === 'sql' ? 'parsed' : 'found';
    await binder.checkQuality(product, findings);
  }
  validation.evolution = checkEvolution(await earlier(product), product, findings);
  if (!findings.hasErrors) await planDryRun(product, validation, workspace);
  if (mode !== 'standard') await checkDeployReadiness(product, upstreams, workspace, options.connections, findings);
  if (mode !== 'standard' && !findings.hasErrors) await checkDeployedConsumers(product, workspace, binder, findings);
  if (mode === 'strict') checkStyle(product, findings);
}

/** The latest deployed version of the same major or, for a new major, of the one before it. */
async function deployedBefore(product: Product, { deployments }: Workspace): Promise<Product | undefined> {
  // An undeployed major has left its table behind.
  const running = deployments?.lastRun(product.name) ?? [];
  const same = deployments?.versions(product.name).find(({ version }) => version === product.version);
  const found = same ?? running.find(({ version }) => majorOf(version) <= product.major) ?? running.at(-1);
  return found && deployments?.load(found);
}

async function planDryRun(product: Product, { findings }: Validation, workspace: Workspace): Promise<void> {
  const rule = findings.rule('Run plan', 'run-plan');
  const resolve = async (name: string, range: string): Promise<Product> => {
    const found = await workspace.find(name, range);
    if (found) return found;
    throw new Error(workspace.explainAbsence(name, range));
  };
  try {
    await planRun(product, { upstream: true }, resolve, new Date());
  } catch (error) {
    rule.error(
      placeOf(product, 'inputs', 'inputs'),
      `a run with its upstream products cannot be planned: ${describeError(error)}`,
    );
  }
}
