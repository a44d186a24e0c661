// Runs a product for a claimed queue entry, inside a worker.

import type { ProductContext } from '../products/context.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import { afterUpstreams, planProductRun } from '../products/run/run-product.ts';
import { runStep } from '../products/run/run-step.ts';
import type { ProductRun, Step } from '../products/run/step.ts';
import { TrothError } from '../support/errors.ts';
import { attemptsAt, type Claimed, findCommit, isFirstClaim } from './claims.ts';
import { type Entry, optionsOf } from './queue.ts';

/** One attempt at a claimed entry. `beforeStart` is called once the version to run is fixed. */
export async function runClaimed(
  context: ProductContext,
  entry: Claimed,
  beforeStart?: () => Promise<void>,
): Promise<ProductRun> {
  const outcomes = new Map<Step, Pick<ProductRun, 'status'>>();

  async function stepOf({ product, major, period, is_keyed, needs }: Entry): Promise<Step> {
    const [step] = (await planProductRun(context, { product: `${product}@${major}`, partition: period })) as [Step];
    step.isKeyed = Boolean(is_keyed) || usesPartitionKey(step.product);
    for (const id of JSON.parse(needs)) {
      const need = await context.db.selectFrom('run_queue').selectAll().where('id', '=', id).executeTakeFirst();
      if (!need || need.state === 'published') continue;
      const missed = await stepOf(need);
      outcomes.set(missed, { status: need.state as ProductRun['status'] });
      step.needs.push(missed);
    }
    return step;
  }

  const step = await stepOf(entry);
  await beforeStart?.();
  // An earlier attempt that commits after this check conflicts with this one in the lake, so only one of them can.
  async function confirm(): Promise<void> {
    const held = await context.db.selectFrom('run_queue').select('claim').where('id', '=', entry.id).executeTakeFirst();
    if (
      held?.claim === entry.claim &&
      (isFirstClaim(entry) || !(await findCommit(context, step.product, attemptsAt(entry))))
    )
      return;
    throw new TrothError('run-superseded', 'Another attempt has taken the place of this one');
  }
  const { refetch, lateInputs = {} } = optionsOf(entry);
  step.forceReload = refetch === true;
  return runStep(context, step, {
    ...(step.needs.length > 0
      ? afterUpstreams(step, outcomes)
      : { upstreamFaults: new Map(Object.entries(lateInputs)) }),
    attempt: entry.attempts + 1,
    runId: entry.claim,
    entryId: entry.id,
    confirm,
  });
}
