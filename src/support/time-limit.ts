// Runs code that may never end under a time limit.

import { type Context, createContext, Script } from 'node:vm';

let runner: { context: Context; script: Script } | undefined;

/** Runs code that may never end, such as a user's regular expression. Unset when it was stopped. */
export function withinTime<Result>(milliseconds: number, work: () => Result): { value: Result } | undefined {
  runner ??= { context: createContext({}), script: new Script('work()') };
  const { context, script } = runner;
  context.work = work;
  try {
    return { value: script.runInContext(context, { timeout: milliseconds }) };
  } catch (error) {
    if (error instanceof RangeError || (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
      return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}
