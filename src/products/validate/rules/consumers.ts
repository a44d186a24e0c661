// Whether a version may run in place of the one that does, given the deployed products that read it.

import type { Deployments } from '../../deployments.ts';
import { inRange, majorOf } from '../../deployments.ts';
import { type Product, placeOf, productInputs } from '../../manifest/product.ts';
import type { Binder } from '../bind-logic.ts';
import { describeContractTest, testConsumers } from '../contract-tests.ts';
import { Findings } from '../findings.ts';
import type { Workspace } from '../workspace.ts';

/** A deployed product that names another as an input, with the version of it that it reads. */
export interface Reader {
  consumer: Product;
  range: string;
  reads: Product;
}

export async function readersOf(deployments: Deployments, name: string): Promise<Reader[]> {
  const readers: Reader[] = [];
  for (const consumer of await deployments.running()) {
    const range = productInputs(consumer).find(({ id }) => id === name)?.version;
    const reads = range && (await deployments.find(name, deployments.boundRange(consumer, name, range)));
    if (reads) readers.push({ consumer, range, reads });
  }
  return readers;
}

/** What its SQL's binding finds wrong with a product, given these inputs. Python and TypeScript cannot be bound. */
export async function bindingFaults(
  binder: Binder,
  product: Product,
  upstreams: Map<string, Product>,
): Promise<string[]> {
  const findings = new Findings();
  if (product.runtime === 'sql') await binder.checkLogic(product, upstreams, findings);
  return findings.problems.map(({ message }) => message);
}

/** Why the consumer could not run on this version of its input, if it could not. */
export async function faultOnVersion(
  binder: Binder,
  deployments: Deployments,
  { consumer, range }: Reader,
  producer: Product,
): Promise<string | undefined> {
  if (!inRange(producer.version, range)) return `it asks for ${range}`;
  const upstreams = await deployments.inputsOf(consumer);
  // Logic for a cluster may not bind here in any case.
  const known = await bindingFaults(binder, consumer, upstreams);
  const faults = await bindingFaults(binder, consumer, upstreams.set(producer.name, producer));
  const failedTest = testConsumers(producer, [consumer]).find((result) => result.faults.length > 0);
  return faults.find((fault) => !known.includes(fault)) ?? (failedTest && describeContractTest(failedTest));
}

export async function checkDeployedConsumers(
  product: Product,
  workspace: Workspace,
  binder: Binder,
  findings: Findings,
): Promise<void> {
  const { deployments } = workspace;
  if (!deployments) return;
  const { name, major, version } = product;
  const place = placeOf(product, 'product', 'metadata', 'version');
  const order = deployments.versions(name).map((each) => each.version);
  const running = deployments.current(name).find((each) => majorOf(each.version) === major)?.version;
  const rule = findings.rule('Deploy readiness', 'deployed-consumers');
  if (running === version) return;
  if (running !== undefined && order.indexOf(version) > order.indexOf(running)) {
    const command = `troth rollback ${name}@${major} --deployment ${version}`;
    rule.error(place, `${running} is running, and ${version} is an earlier version`, `To go back to it: ${command}`);
    return;
  }
  for (const reader of await readersOf(deployments, name)) {
    const { consumer, reads } = reader;
    // One that is at hand is checked against this version itself.
    if (reads.major !== major || workspace.inFolders(consumer.name).some((each) => each.major === consumer.major))
      continue;
    const fault = await faultOnVersion(binder, deployments, reader, product);
    if (fault === undefined) continue;
    rule.error(
      placeOf(product, 'output', 'schema'),
      `the deployed ${consumer.name} ${consumer.version} could not run on ${version}: ${fault}`,
      `Deploy a new version of ${consumer.name} in the same command, or make this a new major.`,
    );
  }
}
