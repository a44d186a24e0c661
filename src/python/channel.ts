// The worker's side of the protocol: one JSON message a line, with any number of calls in flight.
//
//   Python:  {id, method, params, cwd, env?}   {id, abort: true}   {answer, result | error}
//   Worker:  {id, result | error}              {id, ask, method, params}   {id, cancel}

import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { describeError, TrothError } from '../support/errors.ts';

/** One call from Python, whose thread waits for the result and meanwhile answers what it is asked. */
export interface Call {
  signal: AbortSignal;
  /** Rejects with the message of the exception that Python raised. Aborting `signal` interrupts the work. */
  ask<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result>;
}

export type Methods = Record<string, (params: never, call: Call) => unknown>;

interface Request {
  id: number;
  method: string;
  params: never;
  cwd: string;
  /** Sent when it has changed. */
  env?: Record<string, string>;
}

type Message = Request | { id: number; abort: true } | { answer: number; result?: unknown; error?: string };

interface Question {
  resolve(result: never): void;
  reject(error: unknown): void;
}

/** Paths and settings mean here what they mean in the caller's process. */
function followCaller({ cwd, env }: Request): void {
  if (env) {
    for (const name of Object.keys(process.env)) if (!Object.hasOwn(env, name)) delete process.env[name];
    Object.assign(process.env, env);
  }
  // Never skipped, since a folder may have been removed and made again under its name.
  process.chdir(cwd);
}

function parse(line: string): Message | undefined {
  try {
    return line ? JSON.parse(line) : undefined;
  } catch {
    // Ctrl-C cut the message short, and nobody waits for its reply.
    return undefined;
  }
}

/** Serves calls until `input` ends. It then aborts those in flight, and resolves when they have stopped. */
export async function serve(methods: Methods, input: Readable, output: Writable): Promise<void> {
  const calls = new Map<number, { stop: AbortController; done: Promise<void> }>();
  const questions = new Map<number, Question>();
  let asked = 0;
  const send = (message: object): void => void output.write(`${JSON.stringify(message)}\n`);

  const callOf = (id: number, callSignal: AbortSignal): Call => ({
    signal: callSignal,
    ask(method, params, signal) {
      const ask = asked++;
      const cancel = (): void => send({ id, cancel: ask });
      const abandon = (): void => questions.get(ask)?.reject(callSignal.reason);
      return new Promise<never>((resolve, reject) => {
        callSignal.throwIfAborted();
        questions.set(ask, { resolve, reject });
        signal?.addEventListener('abort', cancel);
        callSignal.addEventListener('abort', abandon);
        send({ id, ask, method, params });
      }).finally(() => {
        questions.delete(ask);
        signal?.removeEventListener('abort', cancel);
        callSignal.removeEventListener('abort', abandon);
      });
    },
  });

  const run = async (request: Request, signal: AbortSignal): Promise<void> => {
    const { id, method, params } = request;
    try {
      followCaller(request);
      const handler = methods[method];
      if (!handler) throw new TrothError('usage', `The worker has no method ${method}`);
      send({ id, result: (await handler(params, callOf(id, signal))) ?? null });
    } catch (error) {
      // Nobody waits for it, or the worker is ending and Python must hear that.
      if (signal.aborted) return;
      const code = error instanceof TrothError ? error.code : 'internal';
      send({ id, error: { code, message: describeError(error) } });
    }
  };

  for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
    const message = parse(line);
    if (!message) continue;
    if ('answer' in message) {
      const question = questions.get(message.answer);
      if (message.error === undefined) question?.resolve(message.result as never);
      else question?.reject(new Error(message.error));
    } else if ('abort' in message) {
      calls.get(message.id)?.stop.abort();
    } else {
      const stop = new AbortController();
      calls.set(message.id, { stop, done: run(message, stop.signal).finally(() => calls.delete(message.id)) });
    }
  }
  for (const { stop } of calls.values()) stop.abort();
  await Promise.all([...calls.values()].map(({ done }) => done));
}
