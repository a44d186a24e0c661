// Tells the runs of a published version from those of a draft, which change no health.

import type { Run } from '../checks/run.ts';
import { documentDigest, rulesDigest } from '../contract/digests.ts';
import type { Db } from '../store/open-store.ts';
import { getVersion, readStored } from './versions.ts';

/** Given a stored contract's JSON before it is read into the model. It may throw to prevent that. */
export type BeforeReading = (json: string) => void;

/** The digests of a published version that have been needed so far. */
type Digests = Partial<NonNullable<Run['contractDigests']>>;

const mostRemembered = 10_000;
/** By tenant, and then by name and version. A published version never changes, so posting a run need not ask again. */
const publishedVersions = new WeakMap<Db, Map<string, Digests>>();

const keyOf = (name: string | null, version: string | null): string => JSON.stringify([name, version]);

async function isPublishedContent(db: Db, run: Run, known: Digests, beforeReading?: BeforeReading): Promise<boolean> {
  const { dataContractId: name, dataContractVersion: version, contractDigests } = run;
  if (!contractDigests || name === null || version === null) return true;
  known.document ??= documentDigest((await getVersion(db, name, version)).content);
  if (known.document === contractDigests.document) return true;
  known.rules ??= rulesDigest(readStored(await getVersion(db, name, version, beforeReading)));
  return known.rules === contractDigests.rules;
}

/** Adds the runs' versions to `known` if they are published. Gives the names that have any published version. */
async function lookUpVersions(db: Db, runs: Run[], known: Map<string, Digests>): Promise<Set<string | null>> {
  if (runs.length === 0) return new Set();
  const versions = [...new Set(runs.map((run) => run.dataContractVersion))];
  const rows = await db
    .selectFrom('contracts as c')
    .leftJoin('contract_versions as v', (join) => join.onRef('v.name', '=', 'c.name').on('v.version', 'in', versions))
    .select(['c.name', 'v.version'])
    .where('c.name', 'in', [...new Set(runs.map((run) => run.dataContractId))])
    .where('c.current_version_id', 'is not', null)
    .execute();
  for (const { name, version } of rows) {
    if (version !== null && !known.has(keyOf(name, version))) known.set(keyOf(name, version), {});
  }
  return new Set(rows.map(({ name }) => name));
}

/**
 * A contract that was never published has no drafts. Another tool's run is judged by its version alone. A run that
 * does not know its version, such as a monitor's that could not start, is no draft.
 */
export async function findDrafts(db: Db, runs: Run[], beforeReading?: BeforeReading): Promise<Set<Run>> {
  const known = publishedVersions.get(db) ?? new Map<string, Digests>();
  publishedVersions.set(db, known.size < mostRemembered ? known : new Map());
  const digestsOf = (run: Run): Digests | undefined => known.get(keyOf(run.dataContractId, run.dataContractVersion));
  const versioned = runs.filter((run) => run.dataContractVersion !== null && !run.product);
  const unknown = versioned.filter((run) => !digestsOf(run));
  const publishedNames = await lookUpVersions(db, unknown, known);
  const drafts = new Set<Run>();
  for (const run of versioned) {
    const digests = digestsOf(run);
    const isDraft = digests
      ? !(await isPublishedContent(db, run, digests, beforeReading))
      : publishedNames.has(run.dataContractId);
    if (isDraft) drafts.add(run);
  }
  return drafts;
}
