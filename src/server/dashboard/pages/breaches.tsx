// Runs by result, contract and date.

import type { Page, RunSummary } from '../../../registry/registry.ts';
import { Card, Empty, Heading } from '../components/blocks.tsx';
import { Pager, runPagerLabels } from '../components/pager.tsx';
import { RunTable } from '../components/run-table.tsx';
import { Status } from '../components/status.tsx';
import { breachesPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const isDay = (text: string): boolean => /^\d{4}-/.test(text) && new Date(text).toJSON()?.slice(0, 10) === text;

function faultOfDays(from: string | undefined, to: string | undefined): string | undefined {
  const wrong = [from, to].find((day) => day !== undefined && !isDay(day));
  if (wrong) return `“${wrong}” is not a date. Write one as 2026-05-31.`;
  return from && to && from > to ? `The dates run backwards: ${from} is after ${to}.` : undefined;
}

export const breaches: DashboardPage = {
  path: breachesPage(),
  section: 'Breaches',
  async render({ api, query, queries }) {
    const status = queries('status').length > 0 ? queries('status') : ['BREACH', 'ERROR'];
    const [contract, from, to] = [query('contract')?.trim(), query('from'), query('to')];
    const fault = faultOfDays(from, to);
    const { items, next }: Page<RunSummary> = fault
      ? { items: [], next: undefined }
      : await api.getPage('/validation-results', {
          status,
          contract_like: contract || undefined,
          since: from,
          until: to && `${to}T23:59:59.999Z`,
          cursor: query('cursor'),
        });
    const body = (
      <>
        <Heading title="Breach history" below="Runs that broke a contract or could not check it, newest first" />
        {fault && (
          <p class="notice bad" role="alert">
            {fault}
          </p>
        )}
        <Card>
          <form class="filters" autocomplete="off">
            <label>
              Contract
              <input name="contract" value={contract} placeholder="Any part of a name" maxlength={255} />
            </label>
            <label>
              From
              <input type="date" max="9999-12-31" name="from" value={from} />
            </label>
            <label>
              To
              <input type="date" max="9999-12-31" name="to" value={to} />
            </label>
            <fieldset>
              <legend class="unseen">Result</legend>
              {['BREACH', 'ERROR', 'COMPLIANT'].map((own) => (
                <label>
                  <input type="checkbox" name="status" value={own} checked={status.includes(own)} />
                  <Status of={own} />
                </label>
              ))}
            </fieldset>
            <button type="submit">Filter</button>
          </form>
          {items.length > 0 ? (
            <RunTable runs={items} withContract />
          ) : (
            <Empty title="No runs match">
              Widen the filters, or{' '}
              <a href={breachesPage({ status: ['BREACH', 'ERROR', 'COMPLIANT'] })}>see every run</a>.
            </Empty>
          )}
          <Pager
            cursors={queries('cursor')}
            next={next}
            href={(cursor) => breachesPage({ status, contract, from, to, cursor })}
            labels={runPagerLabels}
          />
        </Card>
      </>
    );
    return { title: 'Breach history', body };
  },
};
