// Which products read which pipelines.

import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { Deployments } from '../deployments.ts';
import { connectorInputs, type Product } from '../manifest/product.ts';

export function pipelinesReadBy(product: Product): string[] {
  return [
    ...new Set(
      connectorInputs(product).flatMap(({ connection }) => (connection?.type === 'pipeline' ? connection.name : [])),
    ),
  ];
}

/** By pipeline, the majors that read it, each as `NAME@MAJOR`. */
export async function readersOfPipelines(db: Db): Promise<Map<string, string[]>> {
  const [deployments, readers] = [await Deployments.open(db), new Map<string, string[]>()];
  for (const deployment of deployments.names.flatMap((name) => deployments.current(name))) {
    const product = await deployments.load(deployment);
    for (const name of pipelinesReadBy(product))
      readers.set(name, [...(readers.get(name) ?? []), `${product.name}@${product.major}`]);
  }
  return readers;
}

export async function assertUnread(db: Db, pipeline: string): Promise<void> {
  const readers = (await readersOfPipelines(db)).get(pipeline);
  if (readers) throw new TrothError('pipeline-in-use', `The pipeline ${pipeline} is read by ${readers.join(', ')}`);
}
