// The record of alerts, for a sender that has the store itself.

import type { Db } from '../../store/open-store.ts';
import type { AlertLedger } from '../registry.ts';
import { claimAlert, reportDeliveries } from './alert-claims.ts';

export interface LedgerOptions {
  now?: (() => number) | undefined;
  /** The page of an incident, if there is a dashboard. */
  pageOf?: ((id: number) => string | undefined) | undefined;
}

export function storeLedger(db: Db, { now = Date.now, pageOf }: LedgerOptions = {}): AlertLedger {
  return {
    async claimAlert(request) {
      const claim = await claimAlert(db, request, now());
      return claim.alert ? { ...claim, url: pageOf?.(claim.incident.id) } : claim;
    },
    reportDeliveries: (id, report) => reportDeliveries(db, id, report, now()),
  };
}
