// The server's pool of worker processes.

import type { Settings, SettingValues } from '../../config/settings.ts';
import { locateStore } from '../../store/locate-store.ts';
import type { ForwardedReply, ForwardedRequest } from './forwarded-request.ts';
import type { TaskInput, TaskName, TaskResult } from './tasks.ts';
import type { Order } from './work.ts';
import { type Limits, Worker } from './worker.ts';

export interface Author {
  tenant: string;
  actor: string;
}

const idleMs = 30_000;
const mostIdle = 8;
const requestLimits: Limits = { timeoutMs: 120_000, memory: 2 ** 30 };

/** A server's child processes. Starting one costs more than a small run, so it stays a while for the same tenant. */
export class Workers {
  readonly #settings: SettingValues;
  readonly #idle = new Map<Worker, { tenant: string; timer: NodeJS.Timeout }>();
  readonly #busy = new Set<Worker>();
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(settings: Settings) {
    const { kind, address } = locateStore(settings, true);
    const TROTH_DATABASE_URL = kind === 'sqlite' ? `sqlite:///${address}` : address;
    this.#settings = { ...settings.values(), TROTH_HOME: settings.home, TROTH_DATABASE_URL };
  }

  carryOut<Name extends TaskName>(
    author: Author,
    task: Name,
    input: TaskInput<Name>,
    limits: Limits,
  ): Promise<TaskResult<Name>> {
    return this.#send(author, task, input, limits);
  }

  /** For an API request. */
  answer<Name extends TaskName>(
    author: Author,
    task: Name,
    input: TaskInput<Name>,
    limits = requestLimits,
  ): Promise<TaskResult<Name>> {
    return this.#inTurn(author.tenant, () => this.#send(author, task, input, limits));
  }

  /** Has a worker answer a whole request. */
  forward(author: Author, request: ForwardedRequest): Promise<ForwardedReply> {
    return this.#inTurn(author.tenant, () => this.#send(author, 'request', request, requestLimits));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#idle.keys(), ...this.#busy].map((worker) => this.#wake(worker).end()));
  }

  async #send<Result>(author: Author, task: Order['task'], input: unknown, limits: Limits): Promise<Result> {
    const worker = this.#take(author.tenant);
    this.#busy.add(worker);
    try {
      return (await worker.carryOut({ ...author, settings: this.#settings, task, input }, limits)) as Result;
    } finally {
      this.#busy.delete(worker);
      this.#keep(worker, author.tenant);
    }
  }

  /** A tenant's requests take turns, so that they cannot start processes without end. */
  #inTurn<Result>(tenant: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#turns.get(tenant) ?? Promise.resolve()).then(work);
    const ignore = (): void => {};
    this.#turns.set(tenant, result.then(ignore, ignore));
    return result;
  }

  #take(tenant: string): Worker {
    const [worker] = [...this.#idle].findLast(([each, idle]) => idle.tenant === tenant && each.isReusable) ?? [];
    return worker ? this.#wake(worker) : new Worker();
  }

  #keep(worker: Worker, tenant: string): void {
    if (!worker.isReusable) return void worker.end();
    this.#idle.set(worker, { tenant, timer: setTimeout(() => this.#wake(worker).end(), idleMs) });
    const [oldest] = this.#idle.keys();
    if (oldest && this.#idle.size > mostIdle) void this.#wake(oldest).end();
  }

  #wake(worker: Worker): Worker {
    clearTimeout(this.#idle.get(worker)?.timer);
    this.#idle.delete(worker);
    return worker;
  }
}
