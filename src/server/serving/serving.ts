// What a server's serving routes and jobs share.

import { Lanes } from '../../serving/pacing.ts';
import { RealtimeKeys } from '../../serving/realtime.ts';
import { TenantServing } from '../../serving/tenant-serving.ts';
import { TrothError } from '../../support/errors.ts';
import type { Services } from '../context.ts';
import { numberSetting, timerSetting } from '../number-setting.ts';
import { tenantContext } from '../tenant-context.ts';

interface QueryLimits {
  seconds: number;
  rows: number;
  /** Bytes. */
  memory: number;
}

const repeatFaultMs = 60_000;
const mostWaitingQueries = 50;

/** What a server's serving routes and jobs share. */
export class Serving {
  readonly limits: QueryLimits;
  readonly pollMs: number;
  readonly #services: Services;
  readonly #tenants = new Map<string, TenantServing>();
  readonly #loads = new Lanes(2);
  readonly #stopping = new AbortController();
  readonly #faults = new Set<string>();
  #redis: Promise<RealtimeKeys | undefined> | undefined;

  constructor(services: Services) {
    this.#services = services;
    const { settings } = services;
    this.pollMs = timerSetting(settings, 'TROTH_SERVING_POLL_SECONDS', 2);
    this.limits = {
      seconds: timerSetting(settings, 'TROTH_QUERY_SECONDS', 30) / 1000,
      rows: Math.ceil(numberSetting(settings, 'TROTH_QUERY_ROWS', 1_000_000, 1)),
      memory: numberSetting(settings, 'TROTH_QUERY_MEMORY_MB', 512, 1) * 2 ** 20,
    };
  }

  tenant(tenant: string): TenantServing {
    let serving = this.#tenants.get(tenant);
    if (!serving) {
      const context = tenantContext(this.#services, tenant, { signal: this.#stopping.signal });
      serving = new TenantServing({ ...context, log: (line) => this.fault(line, tenant) }, this.#loads);
      this.#tenants.set(tenant, serving);
    }
    return serving;
  }

  /** Runs a query in the tenant's turn. Its signal aborts at the deadline, or when `request` is hung up. */
  inTurn<Result>(
    tenant: string,
    request: Pick<Request, 'signal'>,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const { queries } = this.tenant(tenant);
    const { seconds } = this.limits;
    if (queries.waiting >= mostWaitingQueries) {
      throw new TrothError('rate-limited', `${mostWaitingQueries} queries are waiting already`);
    }
    return queries.run(async () => {
      const deadline = new AbortController();
      const timer = setTimeout(() => deadline.abort(), seconds * 1000);
      const signal = AbortSignal.any([deadline.signal, request.signal]);
      try {
        return await work(signal);
      } catch (error) {
        if (!signal.aborted) throw error;
        const why = deadline.signal.aborted ? `The query ran past the limit of ${seconds} s` : 'The caller hung up';
        throw new TrothError('query-stopped', why);
      } finally {
        clearTimeout(timer);
      }
    });
  }

  /** Nothing when none is configured. A bad setting or a missing driver is logged, and the lookup store answers. */
  redis(): Promise<RealtimeKeys | undefined> {
    this.#redis ??= RealtimeKeys.open(this.#services.settings).catch((error) => {
      this.fault(`Realtime keys are not written: ${error.message}. ${error.hint ?? ''}`);
      return undefined;
    });
    return this.#redis;
  }

  /** A fault that lasts is logged once a minute. */
  fault(error: string, tenant?: string): void {
    const key = `${tenant} ${error}`;
    if (this.#faults.has(key)) return;
    this.#faults.add(key);
    setTimeout(() => this.#faults.delete(key), repeatFaultMs).unref();
    this.#services.log('error', 'serving is behind', { tenant, error });
  }

  /** Interrupts loads. Requests in hand are still answered. */
  stop(): void {
    this.#stopping.abort();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#tenants.values()].map((serving) => serving.close()));
    (await this.#redis)?.close();
  }
}

const servings = new WeakMap<Services, Serving>();

export function servingOf(services: Services): Serving {
  const serving = servings.get(services) ?? new Serving(services);
  servings.set(services, serving);
  return serving;
}
