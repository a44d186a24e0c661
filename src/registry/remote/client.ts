// The client of a remote registry.

import type { History, HistoryPoint } from '../../checks/history.ts';
import type { Run } from '../../checks/run.ts';
import { Settings } from '../../config/settings.ts';
import type { Contract } from '../../contract/model.ts';
import type { IncidentDetail, IncidentSummary } from '../../notify/incident-view.ts';
import { refuseLiteralSecrets } from '../literal-secrets.ts';
import { collectPages, largestPage } from '../paging.ts';
import type {
  ClaimReply,
  ClaimRequest,
  ContractDetail,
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
} from '../registry.ts';
import { readPublished } from '../trust.ts';
import { ApiConnection, type ConnectionOptions } from './api-connection.ts';

export function contractPath(name: string, version?: string): string {
  return `/contracts/${encodeURIComponent(name)}${version === undefined ? '' : `/versions/${encodeURIComponent(version)}`}`;
}

/**
 * A registry behind a URL. The token defaults to `TROTH_TOKEN`.
 *
 * @example
 * const registry = new RegistryClient('https://troth.example.com', { token });
 */
export class RegistryClient implements Registry {
  readonly location: string;
  readonly #api: ApiConnection;
  readonly #settings: Settings;

  constructor(url: string, options: ConnectionOptions = {}) {
    this.#api = new ApiConnection(url, options);
    this.#settings = options.settings ?? Settings.fromEnvironment();
    this.location = this.#api.url;
  }

  async getContract(name: string, version?: string): Promise<Contract> {
    return readPublished(name, await this.#api.get<ContractDetail>(contractPath(name, version)), this.#settings);
  }

  async publishContract(contract: Contract, { force, dryRun }: PublishOptions = {}): Promise<Publication> {
    const { id: name, version, origin } = contract;
    // The server would refuse it too, but by then the secret would have left this machine.
    refuseLiteralSecrets(origin.document);
    const request = { name, version, content: origin.document, force, dry_run: dryRun };
    const { body } = await this.#api.send<Publication>('POST', '/contracts/', request);
    return { name, version, outcome: body.outcome };
  }

  listContracts(): Promise<ContractSummary[]> {
    return collectPages((cursor) => this.#api.getPage('/contracts/', { cursor, limit: largestPage }));
  }

  listVersions(name: string): Promise<ContractSummary[]> {
    return collectPages((cursor) =>
      this.#api.getPage(`${contractPath(name)}/versions`, { cursor, limit: largestPage }),
    );
  }

  async recordRun(run: Run): Promise<RecordedRun> {
    const { body, headers } = await this.#api.send<RunSummary & { incident_id?: number }>(
      'POST',
      '/api/test-results',
      run,
    );
    return {
      id: body.id,
      draft: body.draft === true,
      incidentId: body.incident_id,
      url: headers.get('location-html') ?? undefined,
    };
  }

  listRuns({ contract, statuses, server, limit = 50 }: RunFilter = {}): Promise<RunSummary[]> {
    const query = { contract_name: contract, status: statuses, server, limit: Math.min(limit, largestPage) };
    return collectPages((cursor) => this.#api.getPage('/validation-results/', { ...query, cursor }), limit);
  }

  history(name: string, { server, filtered = false }: HistoryScope = {}): History {
    return async (check) => {
      const points = await this.#api.get<(Omit<HistoryPoint, 'at'> & { at: string })[]>(
        `/api${contractPath(name)}/history`,
        {
          check,
          server,
          filtered: String(filtered),
        },
      );
      return points.map((point) => ({ ...point, at: new Date(point.at) }));
    };
  }

  listIncidents({ limit = 50, ...filter }: IncidentFilter = {}): Promise<IncidentSummary[]> {
    const query = { ...filter, limit: Math.min(limit, largestPage) };
    return collectPages((cursor) => this.#api.getPage('/api/incidents', { ...query, cursor }), limit);
  }

  getIncident(id: number): Promise<IncidentDetail> {
    return this.#api.get(`/api/incidents/${id}`);
  }

  async actOnIncident(id: number, { action, ...request }: IncidentAction): Promise<IncidentDetail> {
    return (await this.#api.send<IncidentDetail>('POST', `/api/incidents/${id}/${action}`, request)).body;
  }

  async claimAlert(request: ClaimRequest): Promise<ClaimReply> {
    return (await this.#api.send<ClaimReply>('POST', '/api/alert-claims', request)).body;
  }

  async reportDeliveries(incidentId: number, report: DeliveryReport): Promise<void> {
    await this.#api.send('POST', `/api/incidents/${incidentId}/deliveries`, report);
  }

  async close(): Promise<void> {}
}
