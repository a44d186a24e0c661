// Stores a version of a contract.

import { isDeepStrictEqual } from 'node:util';
import { type Change, isBreaking } from '../contract/diff/change.ts';
import { diffContracts } from '../contract/diff/diff-contracts.ts';
import { bumpBetween } from '../contract/diff/versions.ts';
import type { Contract } from '../contract/model.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { BreakingChangeError } from './breaking-change-error.ts';
import { watchedServers } from './expected-runs.ts';
import { clearDroppedChecks } from './incidents/dropped-checks.ts';
import { refuseLiteralSecrets } from './literal-secrets.ts';
import type { ContractSummary, Publication, PublishOptions } from './registry.ts';
import { searchTextOf } from './search.ts';
import { compareVersions } from './version-order.ts';
import { findVersion, getVersion, readStored } from './versions.ts';

export const longestName = 255;
const longestIntervalDays = 3650;

export interface PublishRequest extends PublishOptions {
  /** Shown beside the version. */
  publishedBy: string;
  /** For a caller that has applied version rules of its own, as products do. */
  skipBreakingCheck?: boolean | undefined;
}

export type PublishedVersion = Publication & Partial<ContractSummary>;

/** The refusals that need no store. */
export function checkPublishable({ id: name, version, origin, expectedRunSeconds = 0 }: Contract): void {
  for (const [what, text] of Object.entries({ name, version })) {
    if (text.length > longestName || /^\.{0,2}$|\p{Cc}/u.test(text)) {
      const rule = `1 to ${longestName} printable characters, other than "." and ".."`;
      throw new TrothError('request-invalid', `A contract's ${what} must be ${rule}`);
    }
  }
  if (expectedRunSeconds > longestIntervalDays * 86_400) {
    throw new TrothError('request-invalid', `expectedRunInterval may be at most ${longestIntervalDays}d`);
  }
  refuseLiteralSecrets(origin.document);
  // A document that leans on a file beside it could never be read back.
  readStored({ name, version, content: origin.document });
}

/** Stores a version for good. `db` is a tenant's handle, or a transaction on one. */
export async function publishContract(db: Db, contract: Contract, request: PublishRequest): Promise<PublishedVersion> {
  const name = contract.id;
  checkPublishable(contract);
  // Reading and comparing come before the lock, which on SQLite holds up every other writer.
  const breakingByPredecessor = new Map<string, Change[]>();
  const trial = await publishIn(db, contract, { ...request, dryRun: true }, breakingByPredecessor);
  if (request.dryRun || trial.outcome === 'unchanged') return trial;
  const lockAndPublish = async (transaction: Db): Promise<PublishedVersion> => {
    // Writing the row makes publishers of one name take turns.
    await transaction
      .insertInto('contracts')
      .values({ name, search_text: '' })
      .onConflict((conflict) => conflict.columns(['tenant_id', 'name']).doUpdateSet({ name }))
      .execute();
    return publishIn(transaction, contract, request, breakingByPredecessor);
  };
  return db.isTransaction ? lockAndPublish(db) : db.transaction().execute(lockAndPublish);
}

async function publishIn(
  db: Db,
  contract: Contract,
  request: PublishRequest,
  breakingByPredecessor: Map<string, Change[]>,
): Promise<PublishedVersion> {
  const { id: name, version } = contract;
  const content = JSON.stringify(contract.origin.document);
  const existing = await findVersion(db, name, version);
  if (existing) {
    const { content: stored, ...summary } = existing;
    if (sameContent(stored, JSON.parse(content))) return { ...summary, outcome: 'unchanged' };
    throw new TrothError('version-exists', `Contract "${name}" v${version} is already published with other content`, {
      hint: 'A published version never changes: give this one a new version.',
    });
  }

  const rows = await db
    .selectFrom('contract_versions')
    .select('version')
    .where('name', '=', name)
    .orderBy('id')
    .execute();
  const earlier = rows.map((row) => row.version).filter((other) => compareVersions(other, version) <= 0);
  const predecessor = earlier.toSorted(compareVersions).at(-1);
  const breaking =
    predecessor === undefined || request.skipBreakingCheck || bumpBetween(predecessor, version) === 'major'
      ? []
      : (breakingByPredecessor.get(predecessor) ??
        diffContracts(readStored(await getVersion(db, name, predecessor)), contract).filter(isBreaking));
  if (predecessor !== undefined) breakingByPredecessor.set(predecessor, breaking);
  if (breaking.length > 0 && !request.force) {
    throw new BreakingChangeError(
      `Contract "${name}" v${version} breaks v${predecessor} without a new major version`,
      breaking,
    );
  }
  if (request.dryRun) return { name, version, outcome: 'would-publish' };

  const { id } = await db
    .insertInto('contract_versions')
    .values({
      name,
      version,
      content,
      published_at: Date.now(),
      published_by: request.publishedBy,
      forced: Number(breaking.length > 0),
    })
    .returning('id')
    .executeTakeFirstOrThrow();
  // A fix to an older line does not displace the newest version.
  if (earlier.length === rows.length) {
    await makeCurrent(db, contract, id);
    await clearDroppedChecks(db, contract, request.publishedBy);
  }
  const { content: _, ...summary } = await getVersion(db, name, version);
  return { ...summary, outcome: 'published' };
}

async function makeCurrent(db: Db, contract: Contract, id: number): Promise<void> {
  const { expectedRunSeconds } = contract;
  await db
    .updateTable('contracts')
    .set({
      current_version_id: id,
      title: contract.title ?? null,
      owner: contract.owner?.team ?? contract.owner?.email ?? null,
      search_text: searchTextOf(contract),
      expected_run_ms: expectedRunSeconds === undefined ? null : Math.ceil(expectedRunSeconds * 1000),
      watched_servers: JSON.stringify(watchedServers(contract)),
    })
    .where('name', '=', contract.id)
    .execute();
}

/** Akad's client writes out every default, so documents are compared by what they say as well as how they say it. */
function sameContent(stored: Record<string, unknown>, offered: Record<string, unknown>): boolean {
  if (isDeepStrictEqual(stored, offered)) return true;
  const [a, b] = [stored, offered].map((content) => readStored({ name: '', version: '', content }));
  const meaning = (contract: Contract): unknown =>
    JSON.parse(
      JSON.stringify({ ...contract, origin: null }, (key, value) => (/^places?$/.test(key) ? undefined : value)),
    );
  return a?.origin.format === 'akad' && b?.origin.format === 'akad' && isDeepStrictEqual(meaning(a), meaning(b));
}
