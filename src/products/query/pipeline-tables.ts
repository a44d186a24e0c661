// Gives a query the tables of deployed pipelines, each as `PIPELINE__TABLE`.

import { pipelineNames } from '../../ingest/warehouse/pipeline-names.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { parquetRelation, type Relation } from '../logic/sandbox.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import type { QueryRequest } from './request.ts';

/** Undefined when the name is of no pipeline. */
export async function openPipelineTable(
  context: ProductContext,
  name: string,
  request: QueryRequest,
  scratch: Scratch,
): Promise<Relation | undefined> {
  const [, prefix, table] = /^(.+?)__(.+)$/.exec(name) ?? [];
  if (table === undefined) return undefined;
  const pipeline = (await pipelineNames(context.db)).find((deployed) => tableName(deployed) === prefix);
  if (pipeline === undefined) return undefined;
  if (request.hidesPipelines)
    throw new TrothError('forbidden', "A pipeline's tables have no masks, so only a developer may read them");
  if (request.asOf !== undefined || request.rejected)
    throw new TrothError('query-refused', `${name} is a pipeline's table, which has only its current rows`);
  const { exportPipelineTable } = await import('../../ingest/warehouse/pipeline-tables.ts');
  const { files } = await exportPipelineTable(context, { pipeline, table, scratch, signal: context.signal });
  return parquetRelation(present(files.files[0]).path);
}
