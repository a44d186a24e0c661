// The heading of a contract's pages.

import type { FC } from 'hono/jsx';
import type { Contract } from '../../../contract/model.ts';
import type { ContractHealth } from '../../../registry/health.ts';
import { incidentKey } from '../../../registry/incidents/incident.ts';
import type { ContractDetail } from '../../../registry/registry.ts';
import { contractPath } from '../../../registry/remote/client.ts';
import { readStored } from '../../../registry/versions.ts';
import { formatInstant } from '../format.ts';
import { contractPage, incidentPage, incidentsPage, monitorsPage, runPage } from '../links.ts';
import type { RegistryApi } from '../registry-api.ts';
import { Age, Empty, Heading } from './blocks.tsx';
import { Status, toneOf } from './status.tsx';

export interface ShownContract {
  health: ContractHealth & { badge_path: string };
  /** Missing when runs have arrived for a contract that was never published. */
  contract?: Contract | undefined;
}

export async function fetchVersion(api: RegistryApi, name: string, version?: string): Promise<Contract> {
  return readStored(await api.get<ContractDetail>(contractPath(name, version)));
}

export async function fetchShownContract(api: RegistryApi, name = '', version?: string): Promise<ShownContract> {
  const health = await api.get<ShownContract['health']>(`/api${contractPath(name)}/health`);
  return { health, contract: health.version === null ? undefined : await fetchVersion(api, name, version) };
}

const tabs = { '': 'Runs', schema: 'Schema and rules', versions: 'Versions' };

const IncidentLink: FC<{ health: ContractHealth }> = ({ health: { name, incident_id, open_incidents } }) => {
  if (incident_id === null) return null;
  if (open_incidents > 1) return <a href={incidentsPage({ contract: name })}>See {open_incidents} open incidents →</a>;
  return <a href={incidentPage(incident_id)}>Open {incidentKey(incident_id)} →</a>;
};

export const ContractHeading: FC<ShownContract & { tab: keyof typeof tabs }> = ({ health, contract, tab }) => (
  <>
    <Heading
      above={
        <>
          <a href="/">Contracts</a> / {health.name}
        </>
      }
      title={
        <>
          {health.title ?? health.name} {contract && <span class="chip">v{contract.version}</span>}{' '}
          <Status of={health.state} />
        </>
      }
      below={contract?.description}
    />
    {health.failing_since && health.incident_id !== null && (
      <p class={`notice ${toneOf(health.state)}`}>
        <span>
          <strong>Failing since {formatInstant(health.failing_since)}</strong> (<Age at={health.failing_since} />)
          {health.server && ` on ${health.server}`}
          {health.newest_run_holds && '. The newest run holds, and earlier failures still stand.'}
        </span>
        <span>
          {health.run_id !== null && (
            <>
              <a href={runPage(health.run_id)}>See the failing run →</a>{' '}
            </>
          )}
          <IncidentLink health={health} />
        </span>
      </p>
    )}
    {health.state === 'overdue' && health.due_at && (
      <p class="notice late">
        <span>
          <strong>A run was due by {formatInstant(health.due_at)}</strong> (<Age at={health.due_at} />)
          {health.due_on && ` on ${health.due_on}`}
        </span>
        <IncidentLink health={health} />
      </p>
    )}
    <nav class="tabs" aria-label="Contract">
      {Object.entries(tabs).map(([path, label]) => (
        <a href={contractPage(health.name, path)} aria-current={path === tab ? 'page' : undefined}>
          {label}
        </a>
      ))}
      <a href={incidentsPage({ contract: health.name, status: 'all' })}>Incidents</a>
      <a href={monitorsPage({ contract: health.name })}>Monitors</a>
    </nav>
  </>
);

export const NotPublished: FC = () => (
  <Empty title="This contract has not been published" command="troth publish CONTRACT.yaml">
    Its runs are recorded. Publish it to see its schema, owner and versions here.
  </Empty>
);
