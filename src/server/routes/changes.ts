// Idempotency and auditing, for routes that change something.

import { createHmac, hash } from 'node:crypto';
import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { remoteActorPrefix } from '../../products/context.ts';
import { recordAudit } from '../../registry/access/audit.ts';
import { TrothError } from '../../support/errors.ts';
import type { ApiEnv } from '../context.ts';
import type { Author } from '../workers/workers.ts';

export const idempotencyKeptMs = 86_400_000;
/** A call that has not ended by then was lost with its server. */
const longestCallMs = 600_000;

export const idempotencyHeader = z.object({
  'idempotency-key': z.string().min(1).max(255).optional().describe('For 24 hours, a repeat gets the first reply'),
});

export function authorOf(c: Context<ApiEnv>): Author {
  const { tenant, subject } = c.get('caller');
  return { tenant, actor: remoteActorPrefix + subject };
}

export function audit(c: Context<ApiEnv>, action: string, subject: string): Promise<void> {
  return recordAudit(c.get('db'), { actor: authorOf(c).actor, action, subject });
}

/** Makes a change once for each `Idempotency-Key`. A call that throws has changed nothing, and may be repeated. */
export async function once<Body, Status extends ContentfulStatusCode>(
  c: Context<ApiEnv>,
  change: () => Promise<[Body, Status]>,
): Promise<[Body, Status]> {
  const key = c.req.header('idempotency-key');
  if (key === undefined) return change();
  const db = c.get('db');
  const key_hash = hash('sha256', key);
  // Keyed, because a body may hold a password that could be guessed from a plain hash.
  const request_hash = createHmac('sha256', key)
    .update(`${c.req.path}\n${await c.req.text()}`)
    .digest('hex');
  const now = Date.now();
  const forget = db.deleteFrom('idempotency_keys').where('key_hash', '=', key_hash);
  await forget
    .where((where) =>
      where.or([
        where('created_at', '<', now - idempotencyKeptMs),
        where('status', 'is', null).and('created_at', '<', now - longestCallMs),
      ]),
    )
    .execute();
  const isFirst = await db
    .insertInto('idempotency_keys')
    .values({ key_hash, request_hash, created_at: now })
    .onConflict((conflict) => conflict.doNothing())
    .returning('key_hash')
    .executeTakeFirst();
  if (!isFirst) {
    const first = await db
      .selectFrom('idempotency_keys')
      .selectAll()
      .where('key_hash', '=', key_hash)
      .executeTakeFirst();
    if (first && first.request_hash !== request_hash)
      throw new TrothError('idempotency-key-reused', 'This Idempotency-Key was sent with another request');
    if (!first?.body)
      throw new TrothError('request-in-progress', 'The first request with this Idempotency-Key has not ended');
    c.header('idempotent-replayed', 'true');
    return [JSON.parse(first.body), first.status as Status];
  }
  const [body, status] = await change().catch(async (error) => {
    await forget.execute();
    throw error;
  });
  await db
    .updateTable('idempotency_keys')
    .set({ status, body: JSON.stringify(body) })
    .where('key_hash', '=', key_hash)
    .execute();
  return [body, status];
}
