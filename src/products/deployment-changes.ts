// Changes which versions run, all at once or not at all.

import type { Db } from '../store/open-store.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { TrothError } from '../support/errors.ts';
import type { ProductContext } from './context.ts';
import { currentRevision, type Deployments } from './deployments.ts';

export interface VersionChange {
  name: string;
  major: number;
  /** Null undeploys the major. */
  version: string | null;
  /** For a rollback: the revision whose majors the version read before. */
  boundRevision?: number | undefined;
}

/** `seen` is what the changes were checked against. `alongside` is done in the same transaction. */
export async function changeDeployments(
  { db, actor, now }: ProductContext,
  seen: Deployments,
  changes: VersionChange[],
  alongside?: (locked: Db) => Promise<void>,
): Promise<void> {
  if (changes.length === 0) return;
  await withTenantLock(db, async (locked) => {
    const since = await locked
      .selectFrom('deployment_changes')
      .select(['name', 'major'])
      .where('revision', '>', seen.revision)
      .execute();
    const clash = since.find((other) =>
      changes.some(({ name, major }) => name === other.name && major === other.major),
    );
    if (clash) {
      throw new TrothError('deploy-conflict', `Another version of ${clash.name} was deployed meanwhile`, {
        hint: 'Try again.',
      });
    }
    await alongside?.(locked);
    const revision = (await currentRevision(locked)) + 1;
    const author = { changed_at: now().getTime(), changed_by: actor };
    for (const { boundRevision = revision, ...change } of changes) {
      await locked
        .insertInto('deployment_changes')
        .values({ ...change, ...author, revision, bound_revision: boundRevision })
        .execute();
    }
  });
}
