// The first page: contracts by state, and the latest breaches.

import type { FC } from 'hono/jsx';
import type { ContractHealth, ContractState, Overview } from '../../../registry/health.ts';
import type { RunSummary } from '../../../registry/registry.ts';
import { queryString } from '../../../registry/remote/api-connection.ts';
import { counted, formatCount } from '../../../report/wording.ts';
import { Age, Card, Empty, Heading, Table } from '../components/blocks.tsx';
import { Pager } from '../components/pager.tsx';
import { RunTable } from '../components/run-table.tsx';
import { RunStrip, Status, toneOf } from '../components/status.tsx';
import { formatDay } from '../format.ts';
import { breachesPage, contractPage, incidentPage, searchPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const tiles: [ContractState, label: string, meaning: string][] = [
  ['compliant', 'Compliant', 'kept every promise'],
  ['breach', 'In breach', 'broke a promise'],
  ['error', 'In error', 'could not be checked'],
  ['overdue', 'Overdue', 'missed an expected run'],
  ['untested', 'Untested', 'has had no run'],
];

const ContractRow: FC<{ contract: ContractHealth }> = ({ contract }) => (
  <tr>
    <td>
      <a class="name" href={contractPage(contract.name)}>
        {contract.name}
      </a>
      <small>
        {[contract.title, contract.version === null ? 'not published' : `v${contract.version}`]
          .filter(Boolean)
          .join(' · ')}
      </small>
    </td>
    <td>
      <Status of={contract.state} />
      {contract.failing_since && (
        <small>
          <a href={contract.incident_id === null ? undefined : incidentPage(contract.incident_id)}>
            failing since <time datetime={contract.failing_since}>{formatDay(contract.failing_since)}</time>
            {contract.server && ` on ${contract.server}`}
          </a>
          {contract.newest_run_holds && '; the newest run holds'}
        </small>
      )}
    </td>
    <td class="wide">{contract.owner ?? '–'}</td>
    <td class="wide">
      <RunStrip runs={contract.recent} />
    </td>
    <td class="number">{contract.last_run_at ? <Age at={contract.last_run_at} /> : 'never'}</td>
  </tr>
);

export const overview: DashboardPage = {
  path: '/',
  section: 'Overview',
  async render({ api, query, queries, tokenCommand }) {
    const state = query('state');
    const [{ counts, contracts, next_cursor }, breaches] = await Promise.all([
      api.get<Overview>('/api/overview', { state, cursor: query('cursor') }),
      api.get<RunSummary[]>('/validation-results', { status: ['BREACH', 'ERROR'], limit: 6 }),
    ]);
    const total = Object.values(counts).reduce((sum, count) => sum + count);
    const troubled = counts.breach + counts.error + counts.overdue;
    const start = [
      `export TROTH_TOKEN=$(${tokenCommand})`,
      `troth publish CONTRACT.yaml --registry-url ${api.url}`,
      `troth test CONTRACT.yaml --registry-url ${api.url}`,
    ].join('\n');
    const body = (
      <>
        <Heading
          title="Overview"
          below={
            total > 0 &&
            `${counted(total, 'contract')}, ${troubled === 0 ? 'none' : formatCount(troubled)} in need of attention`
          }
        >
          <search>
            <form action={searchPage()} autocomplete="off">
              <input
                type="search"
                name="q"
                aria-label="Search contracts"
                placeholder="Search contracts, columns, owners"
              />
            </form>
          </search>
        </Heading>
        <div class="tiles">
          {tiles.map(([own, label, meaning]) => (
            <a
              class={`card tile ${counts[own] > 0 ? toneOf(own) : 'idle'}`}
              href={own === state ? '/' : `/?state=${own}`}
              aria-current={own === state ? 'true' : undefined}
            >
              <span>{label}</span>
              <strong>{formatCount(counts[own])}</strong>
              <small>{meaning}</small>
            </a>
          ))}
        </div>
        <Card title="Contracts" aside={state && <a href="/">Show all</a>}>
          {total === 0 ? (
            <Empty title="No contracts yet" command={start}>
              Make a token where the server runs, publish a contract, then test your data against it.
            </Empty>
          ) : contracts.length === 0 ? (
            <Empty title="No contract is in this state">
              <a href="/">Show all contracts</a>
            </Empty>
          ) : (
            <Table headings={['Contract', 'State', 'Owner|wide', 'Recent runs|wide', 'Last run|number']}>
              {contracts.map((contract) => (
                <ContractRow contract={contract} />
              ))}
            </Table>
          )}
          <Pager
            cursors={queries('cursor')}
            next={next_cursor}
            href={(cursor) => `/${queryString({ state, cursor })}`}
          />
        </Card>
        <Card title="Recent breaches and errors" aside={<a href={breachesPage()}>See all</a>}>
          {breaches.length > 0 ? (
            <RunTable runs={breaches} withContract />
          ) : (
            <Empty title="Nothing has been broken">A run that breaks a contract will be listed here.</Empty>
          )}
        </Card>
      </>
    );
    return { title: 'Overview', body };
  },
};
