// One worker process, as the server sees it.

import { type ChildProcess, fork } from 'node:child_process';
import { residentBytes } from '../../products/logic/child-process.ts';
import { TrothError } from '../../support/errors.ts';
import { packagePath } from '../../support/package.ts';
import { Scratch } from '../../support/scratch.ts';
import type { Order, Report } from './work.ts';

export interface Limits {
  timeoutMs: number;
  /** Bytes, on top of what the worker needs to exist. */
  memory: number;
  signal?: AbortSignal | undefined;
  log?(line: string): void;
}

const ownBytes = 256 * 2 ** 20;
const largestKept = 400 * 2 ** 20;
const memoryPollMs = 50;

/** A child process, as the server sees it. */
export class Worker {
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  #complaint = '';
  #isEnding = false;

  constructor() {
    const scratch = new Scratch();
    const { folder } = scratch;
    this.#child = fork(packagePath('dist', 'cli', 'worker.cjs'), [folder], {
      env: { UV_THREADPOOL_SIZE: '16', ...process.env, TMPDIR: folder, TEMP: folder },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.#complaint = (this.#complaint + text).slice(-2000);
    });
    this.#ended = new Promise<unknown>((end) => this.#child.on('exit', end).on('error', end)).then(() => {
      this.#isEnding = true;
      this.#child.kill('SIGKILL');
      scratch.remove();
    });
  }

  get isReusable(): boolean {
    return !this.#isEnding && residentBytes(this.#child.pid) < largestKept;
  }

  end(): Promise<void> {
    this.#isEnding = true;
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  /** When a limit is passed, the process is gone by the time this throws. */
  async carryOut(order: Order, { timeoutMs, memory, signal, log }: Limits): Promise<unknown> {
    const child = this.#child;
    let cause: unknown;
    const stop = (reason: unknown): void => {
      cause ??= reason;
      void this.end();
    };
    const ceiling = Math.max(residentBytes(child.pid), ownBytes) + memory;
    const watch = setInterval(() => {
      if (residentBytes(child.pid) > ceiling)
        stop(new TrothError('memory-limit', 'The work needs more memory than it may have'));
    }, memoryPollMs);
    const deadline = setTimeout(() => stop(new TrothError('run-timeout', 'The work ran past its deadline')), timeoutMs);
    const abort = (): void => stop(signal?.reason);
    signal?.addEventListener('abort', abort);
    try {
      signal?.throwIfAborted();
      return await new Promise((resolve, reject) => {
        const onExit = (): void =>
          reject(cause ?? new Error(`The worker process ended: ${this.#complaint.trim() || child.signalCode}`));
        child.once('close', onExit).on('message', (report: Report) => {
          if ('log' in report) return log?.(report.log);
          child.off('close', onExit);
          if ('result' in report) return resolve(report.result);
          const { code, message } = report.error;
          reject(code === undefined ? new Error(message) : new TrothError(code, message));
        });
        child.send(order);
      });
    } finally {
      child.removeAllListeners('message');
      clearInterval(watch);
      clearTimeout(deadline);
      signal?.removeEventListener('abort', abort);
    }
  }
}
