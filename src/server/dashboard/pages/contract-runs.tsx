import { raw } from 'hono/html';
import type { FC } from 'hono/jsx';
import type { Party } from '../../../contract/model.ts';
import type { SeriesPoint } from '../../../registry/health.ts';
import type { RunSummary } from '../../../registry/registry.ts';
import { contractPath } from '../../../registry/remote/client.ts';
import { badgeSvg } from '../../badge-svg.ts';
import { Card, Empty, Facts, NextPage, Tags } from '../components/blocks.tsx';
import { ContractHeading, fetchShownContract, type ShownContract } from '../components/contract-heading.tsx';
import { RunCharts } from '../components/run-charts.tsx';
import { RunTable } from '../components/run-table.tsx';
import { formatDuration } from '../format.ts';
import { contractPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const Person: FC<{ party: Party }> = ({ party: { team, email } }) => (
  <div>
    {team}
    {email && (
      <small>
        <a href={`mailto:${encodeURIComponent(email).replace('%40', '@')}`}>{email}</a>
      </small>
    )}
  </div>
);

const About: FC<ShownContract & { apiUrl: string }> = ({ health, contract, apiUrl }) => (
  <Card title="About">
    <Facts
      facts={{
        Owner: contract?.owner ? <Person party={contract.owner} /> : 'None named',
        Consumers: contract?.consumers.length
          ? contract.consumers.map((party) => <Person party={party} />)
          : 'None named',
        Domain: contract?.domain,
        Status: contract?.status,
        'Expected run': contract?.expectedRunSeconds
          ? `every ${formatDuration(contract.expectedRunSeconds * 1000)}`
          : undefined,
        Tags: contract?.tags.length ? <Tags tags={contract.tags} /> : undefined,
        Badge: (
          <details>
            <summary>{raw(badgeSvg(health.state))}</summary>
            <pre class="wrap">{`![data contract](<${apiUrl}${health.badge_path}>)`}</pre>
          </details>
        ),
      }}
    />
  </Card>
);

export const contractRuns: DashboardPage = {
  path: '/ui/contracts/:name',
  section: 'Overview',
  async render({ api, param, query }) {
    const shown = await fetchShownContract(api, param('name'));
    const { name } = shown.health;
    const server = query('server');
    const [series, runs] = await Promise.all([
      api.get<SeriesPoint[]>(`/api${contractPath(name)}/series`, { server }),
      api.getPage<RunSummary>('/validation-results', {
        contract_name: name,
        server,
        limit: 10,
        cursor: query('cursor'),
      }),
    ]);
    // One line through the runs of two servers would mean nothing.
    const charted = series.at(-1)?.server;
    const servers = [...new Set(series.flatMap((run) => run.server ?? []))];
    const body = (
      <>
        <ContractHeading {...shown} tab="" />
        {(servers.length > 1 || server) && (
          <p class="muted">
            Charts show the server <strong>{charted}</strong>.{' '}
            {server ? (
              <a href={contractPage(name)}>All servers</a>
            ) : (
              servers.map((own) => (
                <a class="chip" href={contractPage(name, '', { server: own })}>
                  {own}
                </a>
              ))
            )}
          </p>
        )}
        <RunCharts series={series.filter((run) => run.server === charted)} />
        <div class="split">
          <Card title="Runs">
            {runs.items.length > 0 ? (
              <RunTable runs={runs.items} />
            ) : (
              <Empty title="No runs yet" command={`troth test CONTRACT.yaml --registry-url ${api.url}`}>
                Test the data, and its results and charts appear here.
              </Empty>
            )}
            <NextPage label="Older runs" href={runs.next && contractPage(name, '', { server, cursor: runs.next })} />
          </Card>
          <About {...shown} apiUrl={api.url} />
        </div>
      </>
    );
    return { title: name, body };
  },
};
