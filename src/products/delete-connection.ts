// Deletes a stored connection, once nothing that is deployed needs it.

import { removeConnection } from '../connections/connections.ts';
import { TrothError } from '../support/errors.ts';
import type { ProductContext } from './context.ts';
import { Deployments } from './deployments.ts';
import { connectorInputs } from './manifest/product.ts';

/** Refuses while a deployed product, a pipeline or a monitor reads from it. */
export async function deleteConnection(context: ProductContext, name: string): Promise<void> {
  const deployments = await Deployments.open(context.db);
  for (const deployment of deployments.names.flatMap((product) => deployments.current(product))) {
    if (!connectorInputs(await deployments.load(deployment)).some((input) => input.connector_ref === name)) continue;
    throw new TrothError(
      'connection-in-use',
      `${deployment.name} ${deployment.version} reads from the connection "${name}"`,
    );
  }
  const monitor = await context.db
    .selectFrom('monitors')
    .select('name')
    .where('connection', '=', name)
    .executeTakeFirst();
  if (monitor)
    throw new TrothError('connection-in-use', `The monitor of ${monitor.name} uses the connection "${name}"`);
  const pipelines = await context.db.selectFrom('pipelines').select(['name', 'summary']).execute();
  const pipeline = pipelines.find(({ summary }) => JSON.parse(summary).connections.includes(name));
  if (pipeline)
    throw new TrothError('connection-in-use', `The pipeline ${pipeline.name} uses the connection "${name}"`);
  await removeConnection(context, name);
}
