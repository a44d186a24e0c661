// The monitors, with forms to add, run and remove one.

import type { FC } from 'hono/jsx';
import type { ConnectionSummary } from '../../../connections/connections.ts';
import { largestPage } from '../../../registry/paging.ts';
import type { ContractSummary } from '../../../registry/registry.ts';
import type { Caller } from '../../caller.ts';
import type { MonitorSummary } from '../../monitors/monitors.ts';
import { Age, Card, Empty, Heading, Table } from '../components/blocks.tsx';
import { Form, mayEdit, ViewerNote } from '../components/form.tsx';
import { Pager } from '../components/pager.tsx';
import { Status } from '../components/status.tsx';
import { contractPage, monitorsPage, runPage } from '../links.ts';
import type { DashboardPage, PageRequest } from '../page.ts';

const MonitorRow: FC<{ monitor: MonitorSummary; caller: Caller }> = ({ monitor, caller }) => {
  const { id, contract, server, connection, schedule, timezone, last_run, activity, next_run_at } = monitor;
  return (
    <tr>
      <td>
        <a class="name" href={contractPage(contract)}>
          {contract}
        </a>
        <small>
          on {server}
          {connection && `, through ${connection}`}
        </small>
      </td>
      <td class="wide">
        <code>{schedule}</code>
        <small>{timezone}</small>
      </td>
      <td>
        {last_run ? (
          <a href={runPage(last_run.id)} title={last_run.headline ?? undefined}>
            <Status of={last_run.status} /> <Age at={last_run.at} />
          </a>
        ) : (
          <span class="muted">None yet</span>
        )}
        {activity && (
          <div>
            <Status of={activity} />
          </div>
        )}
      </td>
      <td class="number wide">
        <Age at={next_run_at} />
      </td>
      <td class="tight">
        <Form caller={caller} action="run" submit="Run now" hidden={{ id }} secondary />
      </td>
      <td class="tight wide">
        <Form caller={caller} action="remove" submit="Remove" hidden={{ id }} secondary />
      </td>
    </tr>
  );
};

async function addForm({ api, caller, field, query }: PageRequest): Promise<ReturnType<FC>> {
  const [contracts, connections] = await Promise.all([
    api.get<ContractSummary[]>('/contracts', { limit: largestPage }),
    api.get<ConnectionSummary[]>('/api/v1/connections', { limit: largestPage }),
  ]);
  return (
    <Card title="Add a monitor" aside="It replaces one of the same contract and server">
      <div class="padded">
        <Form caller={caller} action="add" submit="Add monitor">
          <label>
            Contract
            <input name="contract" list="contracts" value={field('contract') ?? query('contract')} required />
          </label>
          <datalist id="contracts">
            {contracts.map(({ name }) => (
              <option value={name} />
            ))}
          </datalist>
          <label>
            Server
            <input name="server" value={field('server')} placeholder="Its only one" />
          </label>
          <label>
            Connection
            <select name="connection">
              <option value="">None</option>
              {connections.map(({ name, type }) => (
                <option value={name} selected={name === field('connection')}>
                  {name} ({type})
                </option>
              ))}
            </select>
          </label>
          <label>
            Schedule (cron)
            <input name="schedule" value={field('schedule') ?? '0 * * * *'} required />
          </label>
          <label>
            Time zone
            <input name="timezone" value={field('timezone') ?? 'UTC'} />
          </label>
        </Form>
      </div>
    </Card>
  );
}

const pathOf = ({ field }: PageRequest): string => `/api/monitors/${Number(field('id'))}`;

export const monitors: DashboardPage = {
  path: monitorsPage(),
  section: 'Monitors',
  async render(request) {
    const { api, caller, query, queries } = request;
    const contract = query('contract');
    const { items, next } = await api.getPage<MonitorSummary>('/api/monitors', { contract, cursor: query('cursor') });
    const body = (
      <>
        <Heading
          title={contract ? `Monitors of ${contract}` : 'Monitors'}
          above={contract && <a href={monitorsPage()}>All monitors</a>}
          below="Published contracts that this server tests on a schedule"
        />
        <Card>
          {items.length > 0 ? (
            <Table
              headings={[
                'Contract',
                'Schedule|wide',
                'Last run',
                'Next run|number wide',
                'Run|tight',
                'Remove|tight wide',
              ]}
            >
              {items.map((monitor) => (
                <MonitorRow monitor={monitor} caller={caller} />
              ))}
            </Table>
          ) : (
            <Empty title="No monitors" command="troth monitor add NAME --connection CONNECTION --schedule '0 * * * *'">
              Publish a contract and store a connection to its database. The server then tests it, with no orchestrator.
            </Empty>
          )}
          <Pager cursors={queries('cursor')} next={next} href={(cursor) => monitorsPage({ contract, cursor })} />
        </Card>
        {mayEdit(caller) && (await addForm(request))}
        <ViewerNote caller={caller} to="add or run a monitor" />
      </>
    );
    // Only after "Run now", since a reload would empty a form that is being filled in.
    const isAwaited = items.some(({ id, activity }) => activity && String(id) === query('running'));
    return { title: 'Monitors', body, refreshSeconds: isAwaited ? 2 : undefined };
  },
  actions: {
    async add({ api, field, query }) {
      const fields = Object.fromEntries(
        ['contract', 'server', 'connection', 'schedule', 'timezone'].map((name) => [name, field(name)]),
      );
      await api.send('POST', '/api/monitors', { ...fields, replace: true });
      return monitorsPage({ contract: query('contract') && field('contract') });
    },
    async run(request) {
      const { api, field, query, queries } = request;
      await api.send('POST', `${pathOf(request)}/run`);
      return monitorsPage({ contract: query('contract'), cursor: queries('cursor'), running: field('id') });
    },
    async remove(request) {
      await request.api.send('DELETE', pathOf(request));
    },
  },
};
