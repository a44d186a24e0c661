// What a deployed pipeline may reach, by who deployed it and its connections.

import { type DeployedPipeline, requirePipeline } from '../pipelines/deploy/deployed-pipelines.ts';
import { localPolicy, type Policy, type ProductContext, remoteActorPrefix } from '../products/context.ts';
import { defaultTenant } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';

/** Whether it and its connections were all made on the store itself, by someone who has the machine. */
async function isOperatorsOwn({ db, tenant }: ProductContext, pipeline: DeployedPipeline): Promise<boolean> {
  const connections = await db.selectFrom('connections').select(['name', 'created_by']).execute();
  const authors = connections
    .filter(({ name }) => pipeline.connections.includes(name))
    .map(({ created_by }) => created_by);
  return (
    tenant === defaultTenant &&
    pipeline.origin !== undefined &&
    !authors.some((author) => author.startsWith(remoteActorPrefix))
  );
}

/** Lends `work` the operator's reach for the operator's own pipeline, and otherwise the tenant's. */
export async function withReachOf<Result>(
  context: ProductContext,
  name: string,
  work: (host: ProductContext, pipeline: DeployedPipeline) => Promise<Result>,
): Promise<Result> {
  const pipeline = await requirePipeline(context.db, name);
  if (!(await isOperatorsOwn(context, pipeline))) {
    const guarded = (signal?: AbortSignal): Promise<Result> =>
      work({ ...context, signal: AbortSignal.any([signal ?? [], context.signal ?? []].flat()) }, pipeline);
    return context.policy.whileReading?.(guarded) ?? guarded();
  }
  const local = localPolicy(context.settings);
  const admit: Policy['admit'] = async (connection) => {
    if (await isOperatorsOwn(context, pipeline)) return local.admit(connection);
    throw new TrothError('publish-conflict', `A connection of ${name} changed during the run`);
  };
  return work({ ...context, policy: { ...local, admit } }, pipeline);
}
