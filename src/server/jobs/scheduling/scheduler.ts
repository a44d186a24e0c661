// The server's loop that queues what is due and hands queued entries to workers.

import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import { Catalog } from '../../../products/catalog/catalog.ts';
import { LakeView } from '../../../products/freshness/provenance.ts';
import { type Product, productInputs } from '../../../products/manifest/product.ts';
import { stalenessChanges } from '../../../products/staleness.ts';
import { grantsOf } from '../../../registry/access/grants.ts';
import { listTenants } from '../../../registry/access/tenants.ts';
import { type Claimed, claimRun } from '../../../scheduler/claims.ts';
import { dropClaimed } from '../../../scheduler/finish-attempt.ts';
import { closeLostLocalRuns, closeOrphanedAttempts } from '../../../scheduler/lost-attempts.ts';
import { jobSchedules, productSchedules, queueCronRuns, type Schedule } from '../../../scheduler/queue-cron.ts';
import { queueEventRuns, queuePipelineReaders } from '../../../scheduler/queue-events.ts';
import { queueStaleRuns } from '../../../scheduler/queue-stale.ts';
import { type KnownPartitions, releaseWaiting } from '../../../scheduler/release-waiting.ts';
import type { Db } from '../../../store/open-store.ts';
import { describeError } from '../../../support/errors.ts';
import type { Services } from '../../context.ts';
import { numberSetting, timerSetting } from '../../number-setting.ts';
import { tenantContext } from '../../tenant-context.ts';
import { assignmentOf } from './assignments.ts';
import { jobKinds } from './job-kinds.ts';
import { alertOnStaleness } from './product-alerts.ts';
import { supervise } from './supervise.ts';

interface TenantState {
  catalog: Catalog;
  partitions: KnownPartitions;
  /** Of monitors and pipelines. */
  jobs: Schedule[];
  jobsListedAt: number;
  /** When every product was last looked at for stale partitions. */
  sweptAt: number;
  lastAuditId?: number | undefined;
  /** By the schedule's clock. The others follow the machine's. */
  stalenessCheckedAt: number;
  plannedAt: number;
  claimedAt: number;
}

const stalenessEveryMs = 60_000;
/** Monitors and pipelines are listed at every so many checks. */
const checksPerJobListing = 3;
const sweepEveryMs = 30_000;
const drainMs = 10_000;

const hasWork = ({ catalog, jobs }: TenantState): boolean => catalog.names.length + jobs.length > 0;

/** Queues what is due and runs what is queued. Any number of servers can do this on one store. */
export class Scheduler {
  readonly #services: Services;
  readonly #slots: number;
  readonly #leaseMs: number;
  readonly #everyMs: number;
  readonly #tenants = new Map<string, TenantState>();
  /** Each with its tenant. */
  readonly #running = new Map<Promise<void>, string>();
  readonly #alerts = new Set<Promise<void>>();
  readonly #abandoned = new AbortController();
  readonly #woken = new Set<string>();
  #interrupt = (): void => {};

  constructor(services: Services) {
    const { settings } = services;
    this.#services = services;
    this.#slots = Math.floor(numberSetting(settings, 'TROTH_RUN_SLOTS', Math.max(2, availableParallelism()), 0));
    this.#leaseMs = timerSetting(settings, 'TROTH_RUN_LEASE_SECONDS', 30, 1);
    this.#everyMs = timerSetting(settings, 'TROTH_SCHEDULE_CHECK_SECONDS', 1);
    setMaxListeners(0, this.#abandoned.signal);
  }

  /** Has the tenant's queue looked at now, and not at the next check. */
  wake(tenant: string): void {
    this.#woken.add(tenant);
    this.#interrupt();
  }

  /** Until the server stops. Runs in hand then get a few seconds, and the rest are handed over. */
  async run(stopping: AbortSignal): Promise<void> {
    stopping.addEventListener('abort', () => this.#interrupt());
    while (!stopping.aborted) {
      await this.#pass(stopping).catch((error) => this.#complain(error));
      if (this.#woken.size > 0 || stopping.aborted) continue;
      await new Promise<void>((resume) => {
        const timer = setTimeout(resume, this.#everyMs);
        this.#interrupt = () => resume(clearTimeout(timer));
      });
    }
    const timer = setTimeout(() => this.#abandoned.abort(), drainMs);
    await Promise.all(this.#running.keys());
    clearTimeout(timer);
    await Promise.all(this.#alerts);
  }

  async #pass(stopping: AbortSignal): Promise<void> {
    const woken = new Set(this.#woken);
    this.#woken.clear();
    const { store } = this.#services;
    const rows = await store.system
      .selectFrom('deployment_changes')
      .select((query) => ['tenant_id', query.fn.max('revision').as('revision')])
      .groupBy('tenant_id')
      .execute();
    const revisions = new Map(rows.map(({ tenant_id, revision }) => [tenant_id, revision]));
    for (const { slug: tenant } of await listTenants(store)) {
      const isDue = woken.has(tenant) || Date.now() - (this.#tenants.get(tenant)?.plannedAt ?? 0) >= this.#everyMs / 2;
      if (!isDue || stopping.aborted) continue;
      await this.#plan(tenant, revisions.get(tenant) ?? 0, woken.has(tenant)).catch((error) =>
        this.#complain(error, tenant),
      );
    }
    await this.#fillSlots(stopping);
  }

  async #plan(tenant: string, revision: number, isWoken: boolean): Promise<void> {
    const context = tenantContext(this.#services, tenant);
    const { db } = context;
    let state = this.#tenants.get(tenant);
    if (state?.catalog.deployments.revision !== revision) {
      const blank = {
        partitions: new Map(),
        jobs: [],
        jobsListedAt: 0,
        sweptAt: 0,
        stalenessCheckedAt: 0,
        plannedAt: 0,
        claimedAt: 0,
      };
      state = { ...blank, catalog: await Catalog.open(db, state?.catalog) };
      this.#tenants.set(tenant, state);
    }
    state.plannedAt = Date.now();
    if (isWoken || Date.now() - state.jobsListedAt >= checksPerJobListing * this.#everyMs) {
      const listed = await Promise.all(jobKinds.map(async (each) => jobSchedules(each.kind, await each.list(context))));
      [state.jobs, state.jobsListedAt] = [listed.flat(), Date.now()];
    } else if (!hasWork(state)) return;
    const { catalog } = state;
    const now = context.now().getTime();
    const products = catalog.inService(new Date(now));
    const hasTicked = await queueCronRuns(db, [...productSchedules(catalog, products), ...state.jobs], now);
    if (revision === 0) return;
    await closeLostLocalRuns(context, catalog);
    await queuePipelineReaders(db, catalog, products, now);
    const publishers = await queueEventRuns(db, catalog, products, now);
    const isAffected = (product: Product): boolean =>
      publishers.has(product.name) || productInputs(product).some(({ id }) => publishers.has(id));
    const suspects = (await this.#isSweepDue(db, state, hasTicked)) ? products : products.filter(isAffected);
    await queueStaleRuns(new LakeView(context), catalog, suspects).catch((error) => this.#complain(error, tenant));
    await releaseWaiting(context, catalog, state.partitions);
    if (Math.abs(now - state.stalenessCheckedAt) < stalenessEveryMs) return;
    state.stalenessCheckedAt = now;
    await closeOrphanedAttempts(context, catalog);
    const changes = await stalenessChanges(new LakeView(context), catalog, products);
    this.#send(alertOnStaleness(this.#services, tenant, changes));
  }

  /** Rows also change without a publish: by a rollback, an erasure or a repair, which are audited, or by another writer. */
  async #isSweepDue(db: Db, state: TenantState, hasTicked: boolean): Promise<boolean> {
    const act = await db
      .selectFrom('audit_log')
      .select(['id', 'action'])
      .orderBy('id', 'desc')
      .limit(1)
      .executeTakeFirst();
    const hasActed = act?.id !== state.lastAuditId && act?.action.startsWith('product.') === true;
    state.lastAuditId = act?.id;
    if (!hasActed && !hasTicked && Date.now() - state.sweptAt < sweepEveryMs) return false;
    state.sweptAt = Date.now();
    return true;
  }

  /** Tenants take turns, so that one's backlog does not hold up another's run. */
  async #fillSlots(stopping: AbortSignal): Promise<void> {
    const { store } = this.#services;
    if (this.#running.size >= this.#slots) return;
    const now = this.#services.now().getTime();
    const withWork = await store.system
      .selectFrom('run_queue')
      .select('tenant_id')
      .distinct()
      .where((where) =>
        where.or([
          where('state', '=', 'queued').and('due_at', '<=', now),
          where('state', '=', 'running').and('lease_until', '<', Date.now()),
        ]),
      )
      .execute();
    const line = [...this.#tenants]
      .filter(([tenant]) => withWork.some((row) => row.tenant_id === tenant))
      .sort(([, a], [, b]) => a.claimedAt - b.claimedAt);
    for (const [tenant, state] of line) {
      if (this.#running.size >= this.#slots || stopping.aborted) return;
      // The last slot is kept for a tenant that has none, or one tenant's long runs could keep all others waiting.
      if (
        [...this.#running.values()].includes(tenant) &&
        this.#running.size === this.#slots - 1 &&
        [...this.#tenants.values()].filter(hasWork).length > 1
      )
        continue;
      const db = store.tenant(tenant);
      const entry = await claimRun(db, now, (await grantsOf(store, tenant)).runs, this.#leaseMs);
      if (!entry) continue;
      state.claimedAt = performance.now();
      const run = this.#run(state, entry)
        .catch((error) => this.#complain(error, tenant))
        .then(() => {
          this.#running.delete(run);
          this.wake(tenant);
        });
      this.#running.set(run, tenant);
      line.push([tenant, state]);
    }
  }

  async #run({ catalog }: TenantState, entry: Claimed): Promise<void> {
    const context = tenantContext(this.#services, entry.tenant_id);
    const assignment = await assignmentOf(this.#services, await Catalog.open(context.db, catalog), entry);
    if (!assignment) return dropClaimed(context, entry);
    const ended = await supervise(this.#services, assignment, entry, this.#leaseMs, this.#abandoned.signal);
    if (ended) this.#send(assignment.announce(ended.result, ended.ending));
  }

  /** A slow channel holds up no run. */
  #send(alert: Promise<void>): void {
    const sending = alert.catch((error) => this.#complain(error)).finally(() => this.#alerts.delete(sending));
    this.#alerts.add(sending);
  }

  #complain(error: unknown, tenant?: string): void {
    this.#services.log('error', 'scheduling failed', { tenant, error: describeError(error) });
  }
}
