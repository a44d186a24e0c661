// The audit log.

import type { Db } from '../../store/open-store.ts';
import { pageOf, readCursor } from '../paging.ts';
import type { Page } from '../registry.ts';

export interface AuditEntry {
  at: string;
  actor: string;
  /** Such as `connection.create`. */
  action: string;
  /** What was acted on. It never holds a secret. */
  subject: string;
}

export async function recordAudit(db: Db, entry: Omit<AuditEntry, 'at'>): Promise<void> {
  await db
    .insertInto('audit_log')
    .values({ ...entry, at: Date.now() })
    .execute();
}

/** Newest first. */
export async function pageAudit(
  db: Db,
  { limit, cursor }: { limit: number; cursor?: string | undefined },
): Promise<Page<AuditEntry>> {
  let query = db.selectFrom('audit_log').selectAll().orderBy('id', 'desc');
  if (cursor !== undefined) query = query.where('id', '<', Number(readCursor(cursor, /^\d{1,15}$/)));
  return pageOf(
    await query.limit(limit + 1).execute(),
    limit,
    ({ at, actor, action, subject }) => ({ at: new Date(at).toISOString(), actor, action, subject }),
    ({ id }) => String(id),
  );
}
