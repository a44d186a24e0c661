// Sends an alert to every channel.

import type { Settings } from '../config/settings.ts';
import { describeError } from '../support/errors.ts';
import type { Alert, Notifier } from './alert.ts';
import { notifiersFor } from './channels.ts';

export type { Alert, Notifier } from './alert.ts';

export interface Delivery {
  channel: string;
  /** Why it did not arrive, free of secrets. Unset when it did. */
  error?: string;
}

/** Sends to every channel side by side and never throws. Without `notifiers`, the contract and settings name them. */
export async function sendAlert(
  alert: Alert,
  { settings, notifiers }: { settings: Settings; notifiers?: readonly Notifier[] | undefined },
): Promise<Delivery[]> {
  const deliver = async (notifier: Notifier): Promise<Delivery> => {
    const channel = notifier.channel ?? 'custom notifier';
    try {
      await notifier.notify(alert);
      return { channel };
    } catch (error) {
      return { channel, error: describeError(error) };
    }
  };
  try {
    return await Promise.all((notifiers ?? notifiersFor(alert.contract, settings)).map(deliver));
  } catch (error) {
    return [{ channel: 'settings', error: describeError(error) }];
  }
}
