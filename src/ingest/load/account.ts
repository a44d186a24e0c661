// What became of each extracted row. A load whose rows do not add up is not committed.

import { counted, formatCount } from '../../report/wording.ts';
import { TrothError } from '../../support/errors.ts';
import type { DropReason } from '../stage/staged.ts';

/** Top-level records. `extracted` is the sum of the others. */
export interface Account extends Record<DropReason, number> {
  extracted: number;
  /** As the destination counted them. */
  loaded: number;
  /** Left out for a newer row with the same key, in this load or in the table. */
  replaced: number;
  quarantined: number;
  /** Found in the table, or in its ledger of loaded rows. */
  alreadyLoaded: number;
  /** Records that said to delete their key, and were applied. */
  deleted: number;
  /** Below the cursor's `initial_value`. */
  beforeStart: number;
}

const wordings: [DropReason, string][] = [
  ['deleted', 'applied as deletes'],
  ['replaced', 'replaced by a newer row'],
  ['quarantined', 'quarantined'],
  ['alreadyLoaded', 'already loaded'],
  ['beforeStart', 'before initial_value'],
];

export const emptyAccount = (): Account => ({
  extracted: 0,
  loaded: 0,
  replaced: 0,
  quarantined: 0,
  alreadyLoaded: 0,
  deleted: 0,
  beforeStart: 0,
});

export function describeAccount(account: Account): string {
  const others = wordings.filter(([reason]) => account[reason] > 0);
  const loaded = `loaded ${counted(account.loaded, 'row')}`;
  if (account.extracted === account.loaded) return loaded;
  const parts = others.map(([reason, words]) => `${formatCount(account[reason])} ${words}`);
  return [`${loaded} of ${formatCount(account.extracted)}`, ...parts].join(', ');
}

export function assertBalanced(account: Account): void {
  if (wordings.reduce((sum, [reason]) => sum + account[reason], account.loaded) === account.extracted) return;
  throw new TrothError('rows-unaccounted', `Not every row is accounted for: ${describeAccount(account)}`, {
    hint: 'Nothing was committed. Does a trigger or rule on the table turn rows away?',
  });
}
