// The registry in `TROTH_HOME`.

import type { History } from '../checks/history.ts';
import type { Run } from '../checks/run.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import type { IncidentDetail, IncidentSummary } from '../notify/incident-view.ts';
import { storeExists } from '../store/locate-store.ts';
import { type Db, defaultTenant, openStore, type Store } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { actOnIncident } from './incidents/actions.ts';
import { incidentPath } from './incidents/incident.ts';
import { incidentNotFound } from './incidents/incident-store.ts';
import { storeLedger } from './incidents/ledger.ts';
import { getIncident, pageIncidents } from './incidents/queries.ts';
import { trackRun } from './incidents/track-incidents.ts';
import { checkHistory } from './measures.ts';
import { collectPages, largestPage } from './paging.ts';
import { checkPublishable, publishContract } from './publish.ts';
import { recordRun } from './record-runs.ts';
import type {
  ClaimReply,
  ClaimRequest,
  ContractSummary,
  DeliveryReport,
  HistoryScope,
  IncidentAction,
  IncidentFilter,
  Publication,
  PublishOptions,
  RecordedRun,
  Registry,
  RunFilter,
  RunSummary,
} from './registry.ts';
import { localPublisher } from './registry.ts';
import { pageRuns } from './runs.ts';
import { readPublished } from './trust.ts';
import { getVersion, pageCurrentVersions, pageVersions, readStored } from './versions.ts';

/** The registry in `TROTH_HOME`, with no server. Nothing is created until something is written. */
export class LocalRegistry implements Registry {
  readonly location: string;
  readonly #settings: Settings;
  #store: Promise<Store> | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.location = settings.home;
  }

  async getContract(name: string, version?: string): Promise<Contract> {
    const found = await this.#read((db) => getVersion(db, name, version));
    // A server on this store takes contracts from others too.
    if (found)
      return found.published_by === localPublisher ? readStored(found) : readPublished(name, found, this.#settings);
    throw new TrothError(
      'contract-not-found',
      `Contract "${name}" not found: there is no registry in ${this.location}`,
      {
        hint: 'Pass --registry-url, or set TROTH_REGISTRY_URL.',
      },
    );
  }

  async publishContract(contract: Contract, options: PublishOptions = {}): Promise<Publication> {
    checkPublishable(contract);
    const publishedBy = contract.origin.fetched ? `${localPublisher}, from a URL` : localPublisher;
    const publish = (db: Db): Promise<Publication> => publishContract(db, contract, { ...options, publishedBy });
    const published = options.dryRun ? await this.#read(publish) : await publish(await this.#open());
    return { name: contract.id, version: contract.version, outcome: published?.outcome ?? 'would-publish' };
  }

  async listContracts(): Promise<ContractSummary[]> {
    const list = (db: Db): Promise<ContractSummary[]> =>
      collectPages((cursor) => pageCurrentVersions(db, { cursor, limit: largestPage }));
    return (await this.#read(list)) ?? [];
  }

  async listVersions(name: string): Promise<ContractSummary[]> {
    const list = (db: Db): Promise<ContractSummary[]> =>
      collectPages((cursor) => pageVersions(db, name, { cursor, limit: largestPage }));
    return (await this.#read(list)) ?? [];
  }

  async recordRun(run: Run): Promise<RecordedRun> {
    return recordRun(await this.#open(), run);
  }

  /** Takes a run's failures and passes into the incidents, without storing it. Tells whether it was of a draft. */
  async trackRun(run: Run): Promise<boolean> {
    return trackRun(await this.#open(), run);
  }

  async listIncidents(filter: IncidentFilter = {}): Promise<IncidentSummary[]> {
    return (await this.#read((db) => pageIncidents(db, { ...filter, limit: filter.limit ?? 50 })))?.items ?? [];
  }

  async getIncident(id: number): Promise<IncidentDetail> {
    const incident = await this.#read((db) => getIncident(db, id));
    if (!incident) throw incidentNotFound(id);
    return incident;
  }

  async actOnIncident(id: number, action: IncidentAction): Promise<IncidentDetail> {
    const actor = this.#settings.get('USER') ?? localPublisher;
    const incident = await this.#read((db) => actOnIncident(db, id, action, { actor }));
    if (!incident) throw incidentNotFound(id);
    return incident;
  }

  async claimAlert(request: ClaimRequest): Promise<ClaimReply> {
    const dashboard = this.#settings.get('TROTH_DASHBOARD_URL')?.replace(/\/+$/, '');
    const pageOf = (id: number): string | undefined => dashboard && dashboard + incidentPath(id);
    return storeLedger(await this.#open(), { pageOf }).claimAlert(request);
  }

  async reportDeliveries(incidentId: number, report: DeliveryReport): Promise<void> {
    return storeLedger(await this.#open()).reportDeliveries(incidentId, report);
  }

  async listRuns(filter: RunFilter = {}): Promise<RunSummary[]> {
    return (await this.#read((db) => pageRuns(db, { ...filter, limit: filter.limit ?? 50 })))?.items ?? [];
  }

  history(name: string, scope?: HistoryScope): History {
    return async (key) => (await this.#read((db) => checkHistory(db, name, key, scope))) ?? [];
  }

  async close(): Promise<void> {
    const store = await this.#store?.catch(() => undefined);
    this.#store = undefined;
    await store?.close();
  }

  async #open(): Promise<Db> {
    this.#store ??= openStore({ settings: this.#settings });
    return (await this.#store).tenant(defaultTenant);
  }

  async #read<Result>(read: (db: Db) => Promise<Result>): Promise<Result | undefined> {
    return storeExists(this.#settings) ? read(await this.#open()) : undefined;
  }
}
