// The rules that apply when a product is deployed.

import type { ConnectionSummary } from '../../../connections/connections.ts';
import { isWarehouseType } from '../../../connections/warehouse-types.ts';
import { didYouMean } from '../../../support/suggest.ts';
import type { Upstreams } from '../../logic/template.ts';
import { outranks } from '../../manifest/fields.ts';
import {
  connectorInputs,
  inputPlace,
  type Product,
  placeOf,
  productInputs,
  referencedProducts,
} from '../../manifest/product.ts';
import { consumersOf, describeContractTest, testConsumers, testProducers } from '../contract-tests.ts';
import type { Findings } from '../findings.ts';
import type { Workspace } from '../workspace.ts';
import { checkAgainstConnection } from './connectors.ts';

export async function checkDeployReadiness(
  product: Product,
  upstreams: Upstreams,
  workspace: Workspace,
  connections: ConnectionSummary[],
  findings: Findings,
): Promise<void> {
  const connected = findings.rule('Deploy readiness', 'connections');
  for (const input of connectorInputs(product)) {
    const name = input.connector_ref;
    const connection = connections.find((each) => each.name === name);
    const type = connection?.type;
    if (type && isWarehouseType(type))
      connected.error(inputPlace(product, input, 'connector_ref'), `a product cannot load from a ${type} connection`);
    else if (type) checkAgainstConnection(product, input, type, connected);
    else if (name !== undefined) {
      const hint =
        didYouMean(
          name,
          connections.map((each) => each.name),
        ) ?? `Make it with: troth connection create --name ${name} …`;
      connected.error(inputPlace(product, input, 'connector_ref'), `there is no connection "${name}"`, hint);
    }
  }

  const contracts = findings.rule('Deploy readiness', 'contract-tests');
  for (const result of testProducers(product, upstreams)) {
    if (result.faults.length > 0) contracts.error(result.place, describeContractTest(result));
  }
  for (const result of testConsumers(product, await consumersOf(product, workspace))) {
    if (result.faults.length > 0) contracts.error(placeOf(product, 'output', 'schema'), describeContractTest(result));
  }

  const clearance = findings.rule('Deploy readiness', 'clearance');
  const { owner } = product.manifests.product.metadata;
  for (const name of new Set([...upstreams.keys(), ...referencedProducts(product)])) {
    const read = upstreams.get(name) ?? (await workspace.find(name));
    if (!read || isCleared(owner, read)) continue;
    const input = productInputs(product).find(({ id }) => id === name);
    const { metadata } = read.manifests.product;
    clearance.error(
      input ? inputPlace(product, input) : placeOf(product, 'quality', 'checks'),
      `${owner} is not cleared for ${name}, which is ${metadata.classification}`,
      `${metadata.owner} can add it to access.teams in that product.yaml.`,
    );
  }
}

/** Every team may read what is public or internal. Above that, only the owner and the teams that it names. */
export function isCleared(team: string, product: Product): boolean {
  const { metadata, access } = product.manifests.product;
  return !outranks(metadata.classification, 'internal') || [metadata.owner, ...access.teams].includes(team);
}
