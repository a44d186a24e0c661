// Sends one connection's queries down the query path, each with the checks of an HTTP request.
import type { Parameters } from '../../products/query/parameters.ts';
import { columnTypeOf } from '../../products/query/postgres/types.ts';
import type { Services } from '../context.ts';
import { problemOf } from '../problems.ts';
import { countRequest } from '../rate-limit.ts';
import { type QueryReply, runQuery } from '../serving/run-query.ts';
import type { Channel } from './channel.ts';
import { SqlError } from './errors.ts';
import { type Column, replies } from './messages.ts';
import type { SessionSettings } from './session-settings.ts';
import type { Login } from './sign-in.ts';

export interface Answer extends Pick<QueryReply, 'file' | 'parameterTypes'> {
  columns: Column[];
}

const longestTimerMs = 2 ** 31 - 1;

export class Queries {
  readonly #services: Services;
  readonly #channel: Channel;
  readonly #login: Login;
  readonly #settings: SessionSettings;
  readonly #warned = new Set<string>();
  #running: AbortController | undefined;

  constructor(services: Services, channel: Channel, login: Login, settings: SessionSettings) {
    this.#services = services;
    this.#channel = channel;
    this.#login = login;
    this.#settings = settings;
    channel.closed.addEventListener('abort', () => this.cancel());
  }

  cancel(why = 'user request'): void {
    this.#running?.abort(new SqlError('cancelled', `canceling statement due to ${why}`));
  }

  async ask(sql: string, parameters: Parameters, describeOnly = false): Promise<Answer> {
    const { log, metrics } = this.#services;
    const start = performance.now();
    const running = new AbortController();
    const { timeoutMs } = this.#settings;
    const timer =
      timeoutMs > 0
        ? setTimeout(() => this.cancel('statement timeout'), Math.min(timeoutMs, longestTimerMs))
        : undefined;
    let status = 200;
    this.#running = running;
    try {
      this.#channel.closed.throwIfAborted();
      return await this.#answer(sql, parameters, describeOnly, running.signal);
    } catch (error) {
      status = running.signal.aborted ? 422 : problemOf(error, () => {}).status;
      throw running.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
      this.#running = undefined;
      const [{ tenant }, ms] = [this.#login, performance.now() - start];
      metrics.observe({ tenant, method: 'SQL', route: 'sql-port', status }, ms / 1000);
      log(status >= 500 ? 'error' : 'info', 'query', { status, ms: Math.round(ms * 10) / 10, tenant });
    }
  }

  async #answer(sql: string, parameters: Parameters, describeOnly: boolean, signal: AbortSignal): Promise<Answer> {
    const services = this.#services;
    const { token, user, database, processId } = this.#login;
    // Each time, so that a pooled connection does not outlive its token.
    const caller = await services.authenticator.authenticate(token);
    const { refusal } = await countRequest(services, caller.tenant);
    if (refusal) throw refusal;
    const session = { user, database, processId, settings: this.#settings.values };
    const asOf = this.#settings.get('troth.as_of') || undefined;
    const query = { sql, parameters, describeOnly, asOf, session, format: 'postgres' as const };
    const { file, columns, parameterTypes, masked, served } = await runQuery(services, caller, query, signal);
    if (masked.length > 0) this.#warnOnce(`Masked for this token: ${masked.join(', ')}`);
    for (const { product, sunset } of served) {
      if (!sunset) continue;
      const day = sunset.retiresAt.toISOString().slice(0, 10);
      this.#warnOnce(`${product.name}@${product.major} retires on ${day}. Its successor is major ${sunset.successor}`);
    }
    return { file, parameterTypes, columns: columns.map(({ name, type }) => ({ name, type: columnTypeOf(type) })) };
  }

  #warnOnce(text: string): void {
    if (!this.#warned.has(text)) this.#channel.send(replies.warning(text));
    this.#warned.add(text);
  }
}
