// When to alert: what a contract says, or else the settings.

import type { Settings } from '../config/settings.ts';
import type { AlertPolicy, Contract } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';

export const defaultPolicy: Required<AlertPolicy> = { afterFailures: 1, onWarnings: false, everyRun: false };

export function alertPolicy({ notifications: { policy } }: Contract, settings: Settings): Required<AlertPolicy> {
  const afterFailures = policy?.afterFailures ?? settings.number('TROTH_ALERT_AFTER_FAILURES') ?? 1;
  if (!Number.isSafeInteger(afterFailures) || afterFailures < 1) {
    throw new TrothError('setting-invalid', 'TROTH_ALERT_AFTER_FAILURES must be a whole number, 1 or more');
  }
  return {
    afterFailures,
    onWarnings: policy?.onWarnings ?? settings.flag('TROTH_ALERT_ON_WARNINGS') ?? false,
    everyRun: policy?.everyRun ?? settings.flag('TROTH_ALERT_EVERY_RUN') ?? false,
  };
}

/** For whoever records a run that another will alert on. That one reports a mistake in the settings. */
export function alertsOnWarnings(contract: Contract, settings: Settings): boolean {
  try {
    return alertPolicy(contract, settings).onWarnings;
  } catch {
    return defaultPolicy.onWarnings;
  }
}
