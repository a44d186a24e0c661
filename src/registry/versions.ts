// Reads published versions.

import type { Contract } from '../contract/model.ts';
import { contractFromDocument } from '../contract/read-contract.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { pageOf, readCursor } from './paging.ts';
import type { ContractDetail, ContractSummary, Page, PageRequest } from './registry.ts';

function selectVersions(db: Db) {
  return db
    .selectFrom('contract_versions as v')
    .innerJoin('contracts as c', 'c.name', 'v.name')
    .select(['v.id', 'v.name', 'v.version', 'v.published_at', 'v.published_by', 'v.forced', 'c.current_version_id']);
}

type VersionRow = Awaited<ReturnType<ReturnType<typeof selectVersions>['executeTakeFirstOrThrow']>>;

function summaryOf(row: VersionRow): ContractSummary {
  return {
    id: row.id,
    name: row.name,
    version: row.version,
    published_at: new Date(row.published_at).toISOString(),
    is_current: row.id === row.current_version_id,
    published_by: row.published_by,
    forced: row.forced === 1,
  };
}

/** The current version unless one is named. `beforeParsing` sees its document as it is stored. */
export async function findVersion(
  db: Db,
  name: string,
  version?: string,
  beforeParsing?: (json: string) => void,
): Promise<ContractDetail | undefined> {
  const named = selectVersions(db).select('v.content').where('c.name', '=', name);
  const row = await (version === undefined
    ? named.whereRef('v.id', '=', 'c.current_version_id')
    : named.where('v.version', '=', version)
  ).executeTakeFirst();
  if (row) beforeParsing?.(row.content);
  return row && { ...summaryOf(row), content: JSON.parse(row.content) };
}

export async function getVersion(
  db: Db,
  name: string,
  version?: string,
  beforeParsing?: (json: string) => void,
): Promise<ContractDetail> {
  const found = await findVersion(db, name, version, beforeParsing);
  if (found) return found;
  throw new TrothError('contract-not-found', `Contract "${name}"${version ? ` v${version}` : ''} not found`);
}

export async function pageCurrentVersions(db: Db, { limit, cursor }: PageRequest): Promise<Page<ContractSummary>> {
  let query = selectVersions(db).whereRef('v.id', '=', 'c.current_version_id');
  if (cursor) query = query.where('c.name', '>', readCursor(cursor));
  const rows = await query
    .orderBy('c.name')
    .limit(limit + 1)
    .execute();
  return pageOf(rows, limit, summaryOf, (row) => row.name);
}

export async function pageVersions(
  db: Db,
  name: string,
  { limit, cursor }: PageRequest,
): Promise<Page<ContractSummary>> {
  let query = selectVersions(db).where('v.name', '=', name);
  if (cursor) query = query.where('v.id', '<', Number(readCursor(cursor, /^\d{1,15}$/)));
  const rows = await query
    .orderBy('v.id', 'desc')
    .limit(limit + 1)
    .execute();
  return pageOf(rows, limit, summaryOf, (row) => String(row.id));
}

/** For comparing, showing and the server's own alerts. A run reads it with `readPublished`. */
export function readStored({ name, version, content }: Pick<ContractDetail, 'name' | 'version' | 'content'>): Contract {
  return contractFromDocument(content, { location: `<${name} v${version}>`, fetched: false });
}
