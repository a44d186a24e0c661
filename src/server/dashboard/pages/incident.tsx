// One incident: what fails where, what can be done about it, and what has happened.

import type { FC } from 'hono/jsx';
import { ageOf, formatAge } from '../../../notify/alert.ts';
import type { IncidentCheck, IncidentDetail, IncidentEvent } from '../../../notify/incident-view.ts';
import { counted } from '../../../report/wording.ts';
import { Age, Card, Facts, Heading, Table } from '../components/blocks.tsx';
import { Form, mayEdit, ViewerNote } from '../components/form.tsx';
import { IncidentLabels, IncidentState, IncidentSubject } from '../components/incident-table.tsx';
import { Status } from '../components/status.tsx';
import { formatInstant } from '../format.ts';
import { incidentsPage, runPage } from '../links.ts';
import type { DashboardPage, PageRequest } from '../page.ts';

const muteHours = { '1 hour': 1, '4 hours': 4, '1 day': 24, '1 week': 168 };

const eventLabels: Record<IncidentEvent['kind'], string> = {
  opened: 'Opened',
  reopened: 'Reopened',
  failed: 'Also failed',
  cleared: 'Cleared',
  resolved: 'Resolved',
  acknowledged: 'Acknowledged',
  assigned: 'Assigned',
  muted: 'Muted',
  unmuted: 'Unmuted',
  alerted: 'Alerted',
  not_alerted: 'Not alerted',
};

const pathOf = ({ param }: PageRequest): string => `/api/incidents/${encodeURIComponent(param('id'))}`;

async function act(request: PageRequest, action: string, body: object): Promise<void> {
  await request.api.send('POST', `${pathOf(request)}/${action}`, body);
}

const FailingCheck: FC<{ check: IncidentCheck }> = ({
  check: { name, model, state, failed_runs, scopes, scope_count },
}) => (
  <Card
    title={
      <>
        <Status of={state} /> {name}
      </>
    }
    aside={state !== 'overdue' && [model, counted(failed_runs, 'run')].filter(Boolean).join(', ')}
  >
    <Table headings={['Finding and scope', 'Since|number wide', 'Last failed|number']}>
      {scopes.map(({ label, reason, since, last_failed_at, run_id }) => (
        <tr>
          <td>
            <div>{reason}</div>
            <small>{label}</small>
          </td>
          <td class="number wide">
            <Age at={since} />
          </td>
          <td class="number">
            {run_id === null ? (
              <Age at={last_failed_at} />
            ) : (
              <a href={runPage(run_id)}>
                <Age at={last_failed_at} />
              </a>
            )}
          </td>
        </tr>
      ))}
    </Table>
    {scope_count > scopes.length && (
      <footer class="muted">and {counted(scope_count - scopes.length, 'earlier scope')}</footer>
    )}
  </Card>
);

const Actions: FC<{ incident: IncidentDetail; request: PageRequest }> = ({ incident, request: { caller, field } }) => (
  <Card>
    <div class="actions">
      {incident.status === 'open' && <Form caller={caller} action="acknowledge" submit="Acknowledge" />}
      <Form caller={caller} action="assign" submit="Assign" secondary>
        <label>
          Assignee
          <input
            name="assignee"
            value={field('assignee') ?? incident.assignee ?? ''}
            maxlength={255}
            placeholder="Nobody"
          />
        </label>
      </Form>
      {incident.muted_until ? (
        <Form caller={caller} action="unmute" submit="Unmute" secondary />
      ) : (
        <Form caller={caller} action="mute" submit="Mute" secondary>
          <label>
            Mute for
            <select name="hours">
              {Object.entries(muteHours).map(([label, hours]) => (
                <option value={hours}>{label}</option>
              ))}
            </select>
          </label>
          <label>
            Or until (UTC)
            <input type="datetime-local" name="until" value={field('until')} />
          </label>
        </Form>
      )}
      <Form caller={caller} action="resolve" submit="Resolve" secondary>
        <label>
          Why it is resolved
          <input name="note" value={field('note')} maxlength={2000} required />
        </label>
      </Form>
    </div>
  </Card>
);

const Timeline: FC<{ events: IncidentEvent[] }> = ({ events }) => (
  <Card title="Timeline" aside="Newest first">
    <Table headings={['Event', 'Details', 'Time (UTC)|number']}>
      {events.map(({ at, kind, actor, text, run_id }) => (
        <tr>
          <td class="tight word">{eventLabels[kind]}</td>
          <td>
            {text} {run_id !== null && <a href={runPage(run_id)}>See the run</a>}
            {actor && <small>by {actor}</small>}
          </td>
          <td class="number">
            <time datetime={at}>
              {at.slice(0, 10)}
              <small>{at.slice(11, 19)}</small>
            </time>
          </td>
        </tr>
      ))}
    </Table>
  </Card>
);

export const incident: DashboardPage = {
  path: '/ui/incidents/:id',
  section: 'Incidents',
  async render(request) {
    const shown = await request.api.get<IncidentDetail>(pathOf(request));
    const { key, status, checks, failing_checks, last_alert_at, resolved_at } = shown;
    const isOpen = status !== 'resolved';
    const body = (
      <>
        <Heading
          above={
            <>
              <a href={incidentsPage()}>Incidents</a> / <IncidentSubject incident={shown} />
            </>
          }
          title={
            <>
              {key} <IncidentState incident={shown} /> <IncidentLabels incident={shown} />
            </>
          }
          below={shown.headline}
        />
        {shown.newest_run_holds && (
          <p class="notice warn">
            <span>
              <strong>The newest run holds, and earlier failures still stand.</strong> Test the data below again, or
              resolve the incident if nobody will.
            </span>
          </p>
        )}
        <Facts
          inline
          facts={{
            'Failing since': formatInstant(shown.failing_since),
            [isOpen ? 'Age' : 'Lasted']: formatAge(ageOf(shown)),
            Resolved: resolved_at && `${formatInstant(resolved_at)}. ${shown.resolution_note}`,
            'Acknowledged by': shown.acknowledged_by,
            'Last alert': last_alert_at ? formatInstant(last_alert_at) : 'None was sent',
          }}
        />
        {isOpen && mayEdit(request.caller) && <Actions incident={shown} request={request} />}
        {isOpen && <ViewerNote caller={request.caller} to="acknowledge, assign, mute or resolve this incident" />}
        {checks.map((check) => (
          <FailingCheck check={check} />
        ))}
        {isOpen && failing_checks > checks.length && (
          <p class="muted">and {counted(failing_checks - checks.length, 'more check')}</p>
        )}
        <Timeline events={shown.timeline} />
      </>
    );
    return { title: key, body };
  },
  actions: {
    acknowledge: (request) => act(request, 'acknowledge', {}),
    assign: (request) => act(request, 'assign', { assignee: request.field('assignee') ?? null }),
    mute(request) {
      const end = new Date(Date.now() + Number(request.field('hours')) * 3_600_000);
      return act(request, 'mute', { until: request.field('until') ?? end.toJSON() ?? '' });
    },
    unmute: (request) => act(request, 'mute', { until: null }),
    resolve: (request) => act(request, 'resolve', { note: request.field('note') ?? '' }),
  },
};
