// The main loop of a worker process.

import { rmSync } from 'node:fs';
import { Settings, type SettingValues } from '../../config/settings.ts';
import { productContext } from '../../products/context.ts';
import { grantsOf } from '../../registry/access/grants.ts';
import { listTenants } from '../../registry/access/tenants.ts';
import { openStore, type Store } from '../../store/open-store.ts';
import { asDiskFault } from '../../support/disk-fault.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { redact } from '../../support/secrets.ts';
import { clockOf } from '../clock.ts';
import { tenantPolicy } from '../isolation/tenant-policy.ts';
import type { ForwardedRequest } from './forwarded-request.ts';
import { type TaskName, tasks } from './tasks.ts';

export interface Order {
  settings: SettingValues;
  tenant: string;
  actor: string;
  task: TaskName | 'request';
  input: unknown;
}

export type Report = { log: string } | { result: unknown } | { error: { code: string | undefined; message: string } };

/** The life of a worker process: one order at a time, all for one tenant. `scratch` is its temporary folder. */
export function work(
  scratch: string,
  answer: (settings: Settings, request: ForwardedRequest) => Promise<unknown>,
): void {
  let store: Store | undefined;
  const report = (message: Report): void => void process.send?.(message);

  async function carryOut({ settings: values, tenant, actor, task, input }: Order): Promise<unknown> {
    const settings = new Settings(values);
    if (task === 'request') return answer(settings, input as ForwardedRequest);
    store ??= await openStore({ settings });
    const grants = await grantsOf(store, tenant);
    const tenants = (await listTenants(store)).map(({ slug }) => slug);
    const policy = tenantPolicy(settings, tenant, grants, tenants);
    const log = (line: string): void => report({ log: redact(line) });
    const context = productContext({ store, tenant, actor, settings, policy, now: clockOf(settings), log });
    return tasks[task](context, grants, input as never);
  }

  process.on('message', (order: Order) =>
    carryOut(order).then(
      (result) => report({ result }),
      (thrown) => {
        const error = asDiskFault(thrown);
        report({
          error: { code: error instanceof TrothError ? error.code : undefined, message: describeError(error) },
        });
      },
    ),
  );
  // The server decides what becomes of a run when it is asked to stop, and Ctrl-C reaches the whole group.
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => {});
  // An ordinary exit would wait for the query in hand.
  process.on('disconnect', () => {
    try {
      rmSync(scratch, { recursive: true, force: true });
    } finally {
      process.kill(process.pid, 'SIGKILL');
    }
  });
}
