// The threads that share work with this one. They serve every scan in the process, and end once they are idle.
import { Worker } from 'node:worker_threads';
import { packagePath } from '../../support/package.ts';
import type { Scanner } from './scanner.ts';
import { performer, type SharedWork, stopped, takeItem, type Work, type Worked } from './work.ts';

const idleMilliseconds = 2000;
const workers = new Set<Worker>();
/** By the work's id. Nothing is passed when a thread has died, and may have taken an item with it. */
const listeners = new Map<number, (worked?: Worked) => void>();
let idle: NodeJS.Timeout | undefined;
let lastId = 0;

function updateIdle(): void {
  clearTimeout(idle);
  for (const worker of workers) listeners.size > 0 ? worker.ref() : worker.unref();
  const end = (): void => {
    for (const worker of workers) void worker.terminate();
    workers.clear();
  };
  if (listeners.size === 0 && workers.size > 0) idle = setTimeout(end, idleMilliseconds).unref();
}

/** `count` includes this thread. A thread takes a while to start, so this is worth calling early. */
export function startThreads(count: number): void {
  while (workers.size < count - 1) {
    const worker = new Worker(packagePath('dist', 'scan-worker.cjs'), { execArgv: [], env: {} });
    workers.add(worker);
    worker.on('message', (worked: Worked) => listeners.get(worked.id)?.(worked));
    // This thread then does the work itself, and meets any fault that was in the work.
    worker.on('error', () => {
      if (workers.delete(worker)) for (const listener of listeners.values()) listener();
    });
  }
  updateIdle();
}

export interface Sharing<Result> {
  threads: number;
  signal: AbortSignal | undefined;
  /** This thread's, where it has the plan compiled already. */
  scanner?: Scanner | undefined;
  /** Sees each result as soon as there is one, in any order. */
  onResult?(result: Result): void;
}

/** Gives the items' results in their order. Leaving the loop stops the other threads. */
export async function* shareWork<Result>(
  work: Work,
  { threads: threadCount, signal, scanner, onResult }: Sharing<Result>,
): AsyncGenerator<Result> {
  const shared: SharedWork = { ...work, id: ++lastId, next: new Int32Array(new SharedArrayBuffer(4)) };
  const results = new Map<number, unknown>();
  let isAlone = false;
  let wake = (): void => {};
  const stop = (): void => {
    Atomics.store(shared.next, 0, stopped);
    wake();
  };
  const keep = (index: number, result: unknown): void => {
    results.set(index, result);
    onResult?.(result as Result);
  };
  listeners.set(shared.id, (worked) => {
    if (worked) keep(worked.index, worked.result);
    else isAlone = true;
    wake();
  });
  signal?.addEventListener('abort', stop);
  try {
    const threads = Math.min(threadCount, work.items.length);
    startThreads(threads);
    for (const worker of [...workers].slice(0, Math.max(threads - 1, 0))) worker.postMessage(shared);
    const perform = performer(shared, scanner);
    for (let index = 0; index < work.items.length; index++) {
      while (!results.has(index)) {
        signal?.throwIfAborted();
        const own = takeItem(shared) ?? (isAlone ? index : undefined);
        if (own !== undefined) keep(own, await perform(own));
        await new Promise<void>((resolve) => {
          if (own === undefined) wake = resolve;
          else setImmediate(resolve);
        });
      }
      signal?.throwIfAborted();
      const result = results.get(index) as Result;
      results.delete(index);
      yield result;
    }
  } finally {
    stop();
    signal?.removeEventListener('abort', stop);
    listeners.delete(shared.id);
    updateIdle();
  }
}
