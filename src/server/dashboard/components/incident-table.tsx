// A list of incidents, and the labels that say how one stands.

import type { FC } from 'hono/jsx';
import type { IncidentSummary } from '../../../notify/incident-view.ts';
import { incidentKey } from '../../../registry/incidents/incident.ts';
import { formatInstant } from '../format.ts';
import { contractPage, incidentPage, productPage } from '../links.ts';
import { Age, Table } from './blocks.tsx';
import { Status } from './status.tsx';

export const IncidentState: FC<{ incident: IncidentSummary }> = ({ incident: { status, state } }) =>
  status === 'resolved' ? <Status of="resolved" tone="good" /> : <Status of={state} />;

export const IncidentSubject: FC<{ incident: IncidentSummary }> = ({ incident: { contract, major, server } }) => (
  <>
    {major ? (
      <a href={productPage(`${contract}@${major}`)}>{`${contract}@${major}`}</a>
    ) : (
      <a href={contractPage(contract)}>{contract}</a>
    )}
    {server && ` on ${server}`}
  </>
);

export const IncidentLabels: FC<{ incident: IncidentSummary }> = ({ incident }) => {
  const { status, assignee, muted_until, cause_id, last_alert_at, is_flapping, newest_run_holds } = incident;
  if (status === 'resolved') return null;
  return (
    <>
      {newest_run_holds && <span class="chip good">Newest run holds</span>}
      {status === 'acknowledged' && <span class="chip">Acknowledged</span>}
      {assignee && <span class="chip">Assigned to {assignee}</span>}
      {muted_until && <span class="chip">Muted until {formatInstant(muted_until)}</span>}
      {is_flapping && <span class="chip warn">Flapping</span>}
      {cause_id !== null && (
        <a class="chip" href={incidentPage(cause_id)}>
          Caused by {incidentKey(cause_id)}
        </a>
      )}
      {cause_id === null && last_alert_at === null && <span class="chip warn">Nobody alerted</span>}
    </>
  );
};

export const IncidentTable: FC<{ incidents: IncidentSummary[] }> = ({ incidents }) => (
  <Table headings={['State', 'Incident', 'Began|number']}>
    {incidents.map((incident) => (
      <tr>
        <td class="tight">
          <IncidentState incident={incident} />
        </td>
        <td>
          <div>
            <a class="name" href={incidentPage(incident.id)}>
              {incident.key}
            </a>{' '}
            <IncidentSubject incident={incident} />
          </div>
          <div>
            <a href={incidentPage(incident.id)}>{incident.headline}</a>
            {incident.failing_checks > 1 && <span class="muted"> and {incident.failing_checks - 1} more</span>}
          </div>
          <IncidentLabels incident={incident} />
        </td>
        <td class="number">
          <Age at={incident.failing_since} />
        </td>
      </tr>
    ))}
  </Table>
);
