// Runs the contract tests between producers and consumers.

import { formatPlace, type Place } from '../../support/errors.ts';
import { inRange, majorOf } from '../deployments.ts';
import type { Upstreams } from '../logic/template.ts';
import { formatType, typeOf } from '../manifest/column-type.ts';
import { isRequired } from '../manifest/output-schema.ts';
import { columnNamed, type Product, placeOf, primaryKeyOf, productInputs } from '../manifest/product.ts';
import type { ContractTest } from '../manifest/quality-schema.ts';
import type { Workspace } from './workspace.ts';

export interface ContractTestResult {
  name: string;
  consumer: string;
  producer: string;
  place: Place;
  faults: string[];
}

function runTest(consumer: Product, test: ContractTest, producer: Product): ContractTestResult {
  const faults = test.columns.flatMap(({ name, type, nullable }) => {
    const column = columnNamed(producer, name);
    if (!column) return [`it has no column "${name}"`];
    const isRetyped = type !== undefined && formatType(typeOf({ type })) !== formatType(typeOf(column));
    return [
      ...(isRetyped ? [`"${name}" is ${column.type}, not ${type}`] : []),
      ...(nullable === false && !isRequired(column) ? [`"${name}" is nullable`] : []),
    ];
  });
  const key = primaryKeyOf(producer).sort().join(', ');
  if (test.primary_key && test.primary_key.toSorted().join(', ') !== key) faults.push(`its primary key is ${key}`);
  const place = placeOf(consumer, 'quality', 'contract_tests', consumer.manifests.quality.contract_tests.indexOf(test));
  return { name: test.name, consumer: consumer.name, producer: `${producer.name} ${producer.version}`, place, faults };
}

/** The product's own contract tests, against its inputs. */
export function testProducers(consumer: Product, upstreams: Upstreams): ContractTestResult[] {
  return consumer.manifests.quality.contract_tests.flatMap((test) => {
    const producer = upstreams.get(test.producer);
    return producer ? [runTest(consumer, test, producer)] : [];
  });
}

/** The products that would read this version. One that reads a higher major is not among them. */
export async function consumersOf(producer: Product, workspace: Workspace): Promise<Product[]> {
  const consumers: Product[] = [];
  for (const consumer of await workspace.everyProduct()) {
    const input = productInputs(consumer).find(({ id }) => id === producer.name);
    if (!input || !inRange(producer.version, input.version)) continue;
    const { deployments } = workspace;
    if (deployments && !workspace.inFolders(consumer.name).includes(consumer)) {
      // A consumer that is only deployed stays on the major that it reads.
      if (majorOf(deployments.boundRange(consumer, input.id, input.version)) === producer.major)
        consumers.push(consumer);
      continue;
    }
    const resolved = await workspace.find(input.id, input.version);
    if (!resolved || resolved.major <= producer.major) consumers.push(consumer);
  }
  return consumers;
}

export function testConsumers(producer: Product, consumers: Product[]): ContractTestResult[] {
  return consumers.flatMap((consumer) =>
    consumer.manifests.quality.contract_tests
      .filter((test) => test.producer === producer.name)
      .map((test) => runTest(consumer, test, producer)),
  );
}

export function describeContractTest({ name, consumer, producer, place, faults }: ContractTestResult): string {
  return `contract test "${name}" of ${consumer} (${formatPlace(place)}) fails on ${producer}: ${faults.join('; ')}`;
}
