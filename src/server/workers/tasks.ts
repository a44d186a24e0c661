// The tasks that run in worker processes.

import { createConnection, type NewConnection } from '../../connections/connections.ts';
import type { OperationReport } from '../../operations/operation.ts';
import { type OperationName, perform } from '../../operations/operations.ts';
import { withReachOf } from '../../operations/pipeline-reach.ts';
import type { PipelineBundle } from '../../pipelines/deploy/bundle.ts';
import { deployPipeline } from '../../pipelines/deploy/deployed-pipelines.ts';
import { assertUnread } from '../../products/catalog/pipeline-readers.ts';
import { localPolicy, type Policy, type ProductContext } from '../../products/context.ts';
import { deployProducts } from '../../products/deploy.ts';
import { Deployments } from '../../products/deployments.ts';
import { type FileTexts, filesInMemory } from '../../products/manifest/product-files.ts';
import { readProduct } from '../../products/manifest/read-product.ts';
import { deployReportOf } from '../../products/validate/deploy-report.ts';
import type { Grants } from '../../registry/access/grants.ts';
import type { Claimed } from '../../scheduler/claims.ts';
import { type Outcome, optionsOf } from '../../scheduler/queue.ts';
import { runClaimed } from '../../scheduler/run-claimed.ts';
import { answerQuery, type QueryOrder } from '../../serving/analytics.ts';
import { type RejectedOrder, readRejectedRows } from '../../serving/rejected-rows.ts';
import { TrothError } from '../../support/errors.ts';
import { assertGranted, isOperatorsOwn } from '../isolation/tenant-policy.ts';
import { jobKinds } from '../jobs/scheduling/job-kinds.ts';

/** Whatever handles a tenant's SQL, code, sources or secrets, and so stays out of the server's process. */
export const tasks = {
  connect(context: ProductContext, _: Grants, request: NewConnection) {
    // A path is stored as it was written, so that the data folder can move.
    const admit: Policy['admit'] = async (connection) => (await context.policy.admit(connection)) && connection;
    return createConnection({ ...context, policy: { ...context.policy, admit } }, request);
  },

  async deploy(context: ProductContext, grants: Grants, uploads: { folder: string; files: FileTexts }[]) {
    const folders = uploads.map(({ folder, files }) => filesInMemory(folder, files));
    for (const { product } of folders.map(readProduct)) if (product) assertGranted(product, context.tenant, grants);
    return deployReportOf(await deployProducts(context, folders));
  },

  operate: (
    context: ProductContext,
    _: Grants,
    { operation, request }: { operation: OperationName; request: object },
  ): Promise<OperationReport> => perform(context, operation, request as never),

  deployPipeline: (context: ProductContext, _: Grants, bundle: PipelineBundle) => deployPipeline(context, bundle),

  async undeployPipeline(context: ProductContext, _: Grants, name: string): Promise<null> {
    await assertUnread(context.db, name);
    await withReachOf(context, name, (await import('../../pipelines/deploy/run-deployed.ts')).undeployPipeline);
    return null;
  },

  query: (context: ProductContext, _: Grants, order: QueryOrder) => answerQuery(context, order),

  rejectedRows: (context: ProductContext, _: Grants, order: RejectedOrder) => readRejectedRows(context, order),

  async run(context: ProductContext, grants: Grants, entry: Claimed): Promise<Outcome> {
    const { db, tenant, settings } = context;
    const kind = jobKinds.find((each) => each.kind === entry.kind);
    if (kind) {
      const { claim: id, trigger } = entry;
      const attempt = { id, number: entry.attempts + 1, trigger, refetch: optionsOf(entry).refetch === true };
      return { ...(await kind.run(context, entry.product, attempt)), attempt: attempt.number };
    }
    const product = await (await Deployments.open(db)).require(entry.product, String(entry.major));
    if (!(await isOperatorsOwn(db, tenant, product))) {
      assertGranted(product, tenant, grants);
      return runClaimed(context, entry);
    }
    // A deployment or connection that arrives over the API from here on must not inherit the operator's reach.
    const stillOwn = async (): Promise<void> => {
      const now = await (await Deployments.open(db)).require(entry.product, String(entry.major));
      if (!(await isOperatorsOwn(db, tenant, now)))
        throw new TrothError('publish-conflict', `${product.name} or a connection changed during the run`);
    };
    const local = localPolicy(settings);
    const admit: Policy['admit'] = (connection) => stillOwn().then(() => local.admit(connection));
    return runClaimed({ ...context, policy: { ...local, admit } }, entry, stillOwn);
  },
};

export type TaskName = keyof typeof tasks;
export type TaskInput<Name extends TaskName> = Parameters<(typeof tasks)[Name]>[2];
export type TaskResult<Name extends TaskName> = Awaited<ReturnType<(typeof tasks)[Name]>>;
