// Alerts on a run from where it ran, and says in its log who was told, or why nobody was.

import type { Settings } from '../config/settings.ts';
import type { AlertPolicy, Contract } from '../contract/model.ts';
import { notifiersFor } from '../notify/channels.ts';
import { type Alert, type Delivery, type Notifier, sendAlert } from '../notify/notify.ts';
import { alertPolicy, defaultPolicy } from '../notify/policy.ts';
import type { LocalRegistry } from '../registry/local-registry.ts';
import type { AlertLedger } from '../registry/registry.ts';
import { akadStatus } from '../report/akad.ts';
import { withoutSamples } from '../report/samples.ts';
import { withoutDigests } from '../report/withheld-digests.ts';
import { locateStore, storeExists } from '../store/locate-store.ts';
import { describeError } from '../support/errors.ts';
import { sendDueAlerts } from './due-alerts.ts';
import { addLog, type ReportedRun } from './reported-run.ts';

export interface RunAlertOptions {
  settings: Settings;
  /** In place of the channels that the contract and the settings name. */
  notifiers?: readonly Notifier[] | undefined;
}

const inUse = new Map<string, { registry: LocalRegistry; users: number }>();

/** Runs side by side share one connection. With two, SQLite would block the thread that holds its lock. */
async function withLocalRegistry(settings: Settings, work: (local: LocalRegistry) => Promise<void>): Promise<void> {
  const { LocalRegistry } = await import('../registry/local-registry.ts');
  const { address } = locateStore(settings);
  const shared = inUse.get(address) ?? { registry: new LocalRegistry(settings), users: 0 };
  inUse.set(address, shared);
  shared.users++;
  try {
    await work(shared.registry);
  } finally {
    if (--shared.users === 0) {
      inUse.delete(address);
      await shared.registry.close();
    }
  }
}

/** Nothing here throws: a fault becomes an entry in the run's log. */
export class RunAlerts {
  readonly policy: Required<AlertPolicy> = defaultPolicy;
  readonly #contract: Contract;
  readonly #run: ReportedRun;
  readonly #options: RunAlertOptions;
  readonly #isFailing: boolean;
  #hasSent = false;

  constructor(contract: Contract, run: ReportedRun, options: RunAlertOptions) {
    this.#contract = contract;
    this.#run = run;
    this.#options = options;
    this.#isFailing = akadStatus(run) !== 'COMPLIANT';
    try {
      this.policy = alertPolicy(contract, options.settings);
    } catch (error) {
      addLog(run, 'ERROR', `Alerts follow their defaults: ${describeError(error)}`);
    }
  }

  /** For a run whose failures `ledger` has taken in. */
  async sendDue(ledger: AlertLedger): Promise<void> {
    const run = this.#run;
    if (run.draft) return this.#sendForDraft();
    if (!this.#hasChannels()) return;
    const subject = { contract: this.#contract.id, server: run.server ?? '', major: run.product?.major ?? null };
    const send = (alert: Alert): Promise<Delivery[]> => this.#send(alert);
    try {
      const reason = await sendDueAlerts(ledger, { subject, contract: this.#contract, policy: this.policy, run, send });
      if (reason && this.#isFailing) addLog(run, 'INFO', `No alert was sent: ${reason}`);
    } catch (error) {
      await this.#sendWithoutIncident(error);
    }
  }

  /** For a run that no registry records. The store in `TROTH_HOME` keeps its incident, and not the run. */
  async sendUnrecorded(): Promise<void> {
    if (!this.#hasChannels()) return;
    const { settings } = this.#options;
    const run = this.#run;
    try {
      const opensIncident = this.#isFailing || (this.policy.onWarnings && run.result === 'warning');
      if (!opensIncident && !storeExists(settings)) return;
      await withLocalRegistry(settings, async (local) => {
        if (await local.trackRun(run)) run.draft = true;
        await this.sendDue(local);
      });
    } catch (error) {
      await this.#sendWithoutIncident(error);
    }
  }

  /** For a run that could not be recorded. An alert too many is better than none. */
  async sendRegardless(): Promise<void> {
    if (!this.#isFailing || this.#hasSent || !this.#hasChannels()) return;
    const run = this.#run;
    const kind = akadStatus(run) === 'BREACH' ? 'breach' : 'error';
    await this.#send({ kind, contract: this.#contract, run: withoutDigests(withoutSamples(run)), url: run.resultsUrl });
  }

  async #sendForDraft(): Promise<void> {
    if (this.policy.everyRun) return this.sendRegardless();
    if (this.#isFailing) addLog(this.#run, 'ERROR', 'No alert was sent, since the contract is a draft');
  }

  async #sendWithoutIncident(error: unknown): Promise<void> {
    addLog(this.#run, 'WARN', `Could not tell which alerts have been sent: ${describeError(error)}`);
    await this.sendRegardless();
  }

  #hasChannels(): boolean {
    const { notifiers, settings } = this.#options;
    if ((notifiers ?? notifiersFor(this.#contract, settings)).length > 0) return true;
    if (this.#isFailing)
      addLog(this.#run, 'WARN', 'No alert was sent: neither the contract nor the settings name a channel');
    return false;
  }

  async #send(alert: Alert): Promise<Delivery[]> {
    const deliveries = await sendAlert(alert, this.#options);
    const what = alert.isReminder ? 'reminder' : `${alert.kind} alert`;
    const about = alert.incident ? ` (${alert.incident.key})` : '';
    for (const { channel, error } of deliveries) {
      if (error) addLog(this.#run, 'ERROR', `The ${what} was not sent by ${channel}: ${error}`);
      else addLog(this.#run, 'INFO', `The ${what} was sent by ${channel}${about}`);
    }
    this.#hasSent ||= alert.kind !== 'recovery';
    return deliveries;
  }
}
