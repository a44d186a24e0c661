// A contract's first tab: its charts, its runs, and who stands behind it.

import type { SeriesPoint } from '../../../registry/health.ts';
import type { RunSummary } from '../../../registry/registry.ts';
import { contractPath } from '../../../registry/remote/client.ts';
import { AboutContract } from '../components/about-contract.tsx';
import { Card, Empty } from '../components/blocks.tsx';
import { ContractHeading, fetchShownContract } from '../components/contract-heading.tsx';
import { ExposureGraph } from '../components/lineage-graph.tsx';
import { Pager, runPagerLabels } from '../components/pager.tsx';
import { fetchProductIfAny } from '../components/product-heading.tsx';
import { RunCharts } from '../components/run-charts.tsx';
import { RunTable } from '../components/run-table.tsx';
import { contractPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

export const contractRuns: DashboardPage = {
  path: '/ui/contracts/:name',
  section: 'Overview',
  async render({ api, param, query, queries, publicUrl, tokenCommand }) {
    const shown = await fetchShownContract(api, param('name'));
    const { health } = shown;
    const { name } = health;
    const server = query('server');
    const seriesOn = (own?: string): Promise<SeriesPoint[]> =>
      api.get(`/api${contractPath(name)}/series`, { server: own });
    const [latest, runs, product] = await Promise.all([
      seriesOn(),
      api.getPage<RunSummary>('/validation-results', {
        contract_name: name,
        server,
        limit: 10,
        cursor: query('cursor'),
      }),
      shown.contract?.dataProduct === name ? fetchProductIfAny(api, name) : undefined,
    ]);
    // One line through the runs of two servers would mean nothing, so the one that the state rests on is charted.
    const charted = server ?? (health.failing_since ? health.server : health.due_on) ?? latest.at(-1)?.server ?? null;
    const isMixed = latest.some((run) => run.server !== charted);
    const series = isMixed && charted ? await seriesOn(charted) : latest.filter((run) => run.server === charted);
    const servers = [...new Set([charted, ...latest.map((run) => run.server)].flatMap((own) => own ?? []))].sort();
    const body = (
      <>
        <ContractHeading {...shown} tab="" />
        {series.length > 0 && servers.length > 0 && (
          <div class="heading">
            <h2 class="large">{charted ? `Charts of ${charted}` : 'Charts of the runs that name no server'}</h2>
            {(isMixed || server) && (
              <nav class="switch" aria-label="Server">
                {servers.map((own) => (
                  <a href={contractPage(name, '', { server: own })} aria-current={own === charted ? 'true' : undefined}>
                    {own}
                  </a>
                ))}
              </nav>
            )}
          </div>
        )}
        <RunCharts series={series} />
        <div class="split">
          <Card
            title={server ? `Runs on ${server}` : 'Runs'}
            aside={server && <a href={contractPage(name)}>All servers</a>}
          >
            {runs.items.length > 0 ? (
              <RunTable runs={runs.items} />
            ) : (
              <Empty
                title="No runs yet"
                command={`export TROTH_TOKEN=$(${tokenCommand})\ntroth test CONTRACT.yaml --registry-url ${api.url}`}
              >
                Test the data, and its results and charts appear here.
              </Empty>
            )}
            <Pager
              cursors={queries('cursor')}
              next={runs.next}
              href={(cursor) => contractPage(name, '', { server, cursor })}
              labels={runPagerLabels}
            />
          </Card>
          <AboutContract {...shown} publicUrl={publicUrl} product={product} />
        </div>
        {shown.contract?.consumers.some(({ through }) => through) && (
          <Card title="Lineage in dbt">
            <ExposureGraph contract={shown.contract} />
          </Card>
        )}
      </>
    );
    return { title: name, body };
  },
};
