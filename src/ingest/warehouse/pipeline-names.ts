// The names of a tenant's deployed pipelines.

import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';

export async function pipelineNames(db: Db): Promise<string[]> {
  return (await db.selectFrom('pipelines').select('name').orderBy('name').execute()).map(({ name }) => name);
}

export async function pipelineNotFound(db: Db, name: string): Promise<TrothError> {
  return new TrothError('pipeline-not-found', `No pipeline is deployed as ${name}`, {
    hint: didYouMean(name, await pipelineNames(db)),
  });
}
