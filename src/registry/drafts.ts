// Tells the runs of a published version from those of a draft, which change no health.

import type { Run } from '../checks/run.ts';
import { documentDigest, rulesDigest } from '../contract/digests.ts';
import type { Db } from '../store/open-store.ts';
import { getVersion, readStored } from './versions.ts';

/** Given a stored contract's JSON before it is read into the model. It may throw to prevent that. */
export type BeforeReading = (json: string) => void;

const mostRemembered = 10_000;
/** By tenant and version id. A published version never changes. */
const digests = new WeakMap<Db, Map<string, string>>();

async function isPublishedContent(
  db: Db,
  id: number,
  { dataContractId, dataContractVersion, contractDigests }: Run,
  beforeReading: BeforeReading | undefined,
): Promise<boolean> {
  if (!contractDigests) return true;
  const known = digests.get(db) ?? new Map<string, string>();
  digests.set(db, known.size < mostRemembered ? known : new Map());
  for (const kind of ['document', 'rules'] as const) {
    const key = `${id} ${kind}`;
    if (!known.has(key)) {
      const stored = await getVersion(
        db,
        dataContractId ?? '',
        dataContractVersion ?? '',
        kind === 'rules' ? beforeReading : undefined,
      );
      known.set(key, kind === 'document' ? documentDigest(stored.content) : rulesDigest(readStored(stored)));
    }
    if (known.get(key) === contractDigests[kind]) return true;
  }
  return false;
}

/** A contract that was never published has no drafts. Another tool's run is judged by its version alone. */
export async function findDrafts(db: Db, runs: Run[], beforeReading?: BeforeReading): Promise<Set<Run>> {
  const versioned = runs.filter((run) => run.dataContractVersion && !run.product);
  const drafts = new Set<Run>();
  if (versioned.length === 0) return drafts;
  const [names, versions] = [
    versioned.map((run) => run.dataContractId),
    versioned.map((run) => run.dataContractVersion),
  ];
  const published = await db
    .selectFrom('contracts as c')
    .leftJoin('contract_versions as v', (join) =>
      join.onRef('v.name', '=', 'c.name').on('v.version', 'in', [...new Set(versions)]),
    )
    .select(['c.name', 'v.version', 'v.id'])
    .where('c.name', 'in', [...new Set(names)])
    .where('c.current_version_id', 'is not', null)
    .execute();
  for (const run of versioned) {
    const own = published.filter(({ name }) => name === run.dataContractId);
    const id = own.find(({ version }) => version === run.dataContractVersion)?.id;
    if (own.length > 0 && !(id && (await isPublishedContent(db, id, run, beforeReading)))) drafts.add(run);
  }
  return drafts;
}
