// Open and resolved incidents.

import type { IncidentSummary } from '../../../notify/incident-view.ts';
import { Card, Empty, Heading } from '../components/blocks.tsx';
import { IncidentTable } from '../components/incident-table.tsx';
import { Pager } from '../components/pager.tsx';
import { incidentsPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const tabs = { open: 'Open', resolved: 'Resolved', all: 'All' };

export const incidents: DashboardPage = {
  path: incidentsPage(),
  section: 'Incidents',
  async render({ api, query, queries }) {
    const [status, contract] = [query('status') ?? 'open', query('contract')];
    const { items, next } = await api.getPage<IncidentSummary>('/api/incidents', {
      status,
      contract,
      cursor: query('cursor'),
    });
    const body = (
      <>
        <Heading
          title={contract ? `Incidents of ${contract}` : 'Incidents'}
          above={contract && <a href={incidentsPage({ status })}>All incidents</a>}
          below="A failed check stays here until the same data passes it, or a person resolves it"
        />
        <nav class="tabs" aria-label="Incidents">
          {Object.entries(tabs).map(([own, label]) => (
            <a href={incidentsPage({ status: own, contract })} aria-current={own === status ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <Card>
          {items.length > 0 ? (
            <IncidentTable incidents={items} />
          ) : (
            <Empty title={`No ${status === 'all' ? '' : `${status} `}incidents`}>
              A failed or errored check opens one.
            </Empty>
          )}
          <Pager
            cursors={queries('cursor')}
            next={next}
            href={(cursor) => incidentsPage({ status, contract, cursor })}
            labels={['Newer incidents', 'Older incidents']}
          />
        </Card>
      </>
    );
    return { title: 'Incidents', body, refreshSeconds: 60 };
  },
};
