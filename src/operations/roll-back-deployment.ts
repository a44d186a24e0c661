// Makes an earlier version of a product the one that runs. Its published rows stay as they are.

import { listConnections } from '../connections/connections.ts';
import type { ProductContext } from '../products/context.ts';
import { outdatedRows } from '../products/deploy-notes.ts';
import { changeDeployments } from '../products/deployment-changes.ts';
import { type Deployment, Deployments, majorOf } from '../products/deployments.ts';
import { LakeView } from '../products/freshness/provenance.ts';
import { connectorInputs, type Product, productInputs } from '../products/manifest/product.ts';
import { releaseRemovedInputs } from '../products/run/input-state.ts';
import { Binder } from '../products/validate/bind-logic.ts';
import { bindingFaults, faultOnVersion, readersOf } from '../products/validate/rules/consumers.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { audit, type OperationReport, type ProductRequest } from './operation.ts';

export interface DeploymentRollback extends OperationReport {
  product: string;
  from: string;
  to: string;
}

/** Without `to`, it goes back one deployed version each time. */
export async function rollBackDeployment(
  context: ProductContext,
  { product: reference, to }: ProductRequest & { to?: string | undefined },
): Promise<DeploymentRollback> {
  const deployments = await Deployments.open(context.db);
  const running = await deployments.named(reference);
  const { name, major } = running;
  const target = await deployments.load(chooseVersion(deployments, running, to));
  const changes = deployments.changes(running);
  const boundRevision = (changes.findLast(({ version }) => version === target.version) ?? changes.at(-1))
    ?.bound_revision;
  const fault = await faultOf(context, deployments, target, boundRevision);
  if (fault) throw new TrothError('rollback-refused', `${name} cannot go back to ${target.version}: ${fault}`);
  await changeDeployments(context, deployments, [{ name, major, version: target.version, boundRevision }]);
  await audit(context, 'deployment-rollback', `${name} from ${running.version} to ${target.version}`);
  const messages = [
    `${name} runs ${target.version} again, in place of ${running.version}.`,
    ...(await outdatedRows(new LakeView(context), target)),
  ];
  await releaseRemovedInputs(context, name).catch((error) =>
    messages.push(`A replication slot was not dropped: ${describeError(error)}`),
  );
  return { product: name, from: running.version, to: target.version, messages };
}

function chooseVersion(
  deployments: Deployments,
  { name, major, version }: Product,
  to: string | undefined,
): Deployment {
  const versions = deployments.versions(name).filter((each) => majorOf(each.version) === major);
  const earlier = versions.slice(versions.findIndex((each) => each.version === version) + 1);
  const found = to === undefined ? earlier[0] : earlier.find((each) => each.version === to);
  if (found) return found;
  const hint = earlier[0]
    ? `The earlier versions are ${earlier.map((each) => each.version).join(', ')}.`
    : `To take this major away: troth undeploy ${name}@${major}`;
  throw new TrothError(
    'version-not-found',
    `${name}@${major} has no version ${to === undefined ? '' : `${to} `}before ${version}`,
    { hint },
  );
}

async function faultOf(
  context: ProductContext,
  deployments: Deployments,
  target: Product,
  boundRevision: number | undefined,
): Promise<string | undefined> {
  const connections = (await listConnections(context)).map(({ name }) => name);
  const lost = connectorInputs(target).find(
    ({ connector_ref }) => connector_ref && !connections.includes(connector_ref),
  );
  if (lost) return `there is no connection "${lost.connector_ref}"`;
  const upstreams = await deployments.inputsOf(target, boundRevision);
  const absent = productInputs(target).find(({ id }) => !upstreams.has(id));
  if (absent) return `its input ${absent.id} is not deployed as ${absent.version}`;
  const binder = await Binder.open();
  try {
    const [own] = ['auto', 'duckdb'].includes(target.manifests.compute.engine)
      ? await bindingFaults(binder, target, upstreams)
      : [];
    if (own) return own;
    for (const reader of await readersOf(deployments, target.name)) {
      const fault = reader.reads.major === target.major && (await faultOnVersion(binder, deployments, reader, target));
      if (fault) return `${reader.consumer.name} ${reader.consumer.version} could not run on it: ${fault}`;
    }
    return undefined;
  } finally {
    binder.close();
  }
}
