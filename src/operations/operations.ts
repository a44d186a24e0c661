// Every operation by name. The command line and a server's workers both call them through here.

import type { ProductContext } from '../products/context.ts';

const loaders = {
  'deployment-rollback': async () => (await import('./roll-back-deployment.ts')).rollBackDeployment,
  undeploy: async () => (await import('./undeploy.ts')).undeploy,
  reset: async () => (await import('./reset.ts')).reset,
  vacuum: async () => (await import('./vacuum.ts')).vacuum,
  repair: async () => (await import('./repair.ts')).repair,
  erase: async () => (await import('./erase/erase.ts')).erase,
  'pipeline-erase': async () => (await import('./erase/pipeline.ts')).erasePipeline,
};

export type OperationName = keyof typeof loaders;
type OperationOf<Name extends OperationName> = Awaited<ReturnType<(typeof loaders)[Name]>>;
export type RequestOf<Name extends OperationName> = Parameters<OperationOf<Name>>[1];
export type ReportOf<Name extends OperationName> = Awaited<ReturnType<OperationOf<Name>>>;

export async function perform<Name extends OperationName>(
  context: ProductContext,
  name: Name,
  request: RequestOf<Name>,
): Promise<ReportOf<Name>> {
  const operation = await loaders[name]();
  return (await operation(context, request as never)) as ReportOf<Name>;
}
