// One run: every check, those that did not hold first.

import type { FC } from 'hono/jsx';
import type { Check, Run } from '../../../checks/run.ts';
import type { RunDetail } from '../../../registry/runs.ts';
import { findingOf } from '../../../report/finding.ts';
import { sampleTable } from '../../../report/samples.ts';
import { counted, describeDataset, formatCount, problemsOf, subjectOf, summarise } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { Card, Facts, Heading, Table } from '../components/blocks.tsx';
import { fetchProductIfAny, rejectedRowsPage } from '../components/product-heading.tsx';
import { DraftTag } from '../components/run-table.tsx';
import { SampleRows } from '../components/sample-rows.tsx';
import { Status } from '../components/status.tsx';
import { formatDuration, formatEstimate, formatInstant, formatNumber } from '../format.ts';
import { contractPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const textOf = (value: unknown): string | undefined =>
  typeof value === 'number'
    ? formatNumber(value)
    : typeof value === 'string'
      ? value
      : JSON.stringify(value ?? undefined);

/** Rows may be personal data, so a run is recorded without them unless its author asks. */
const WhyNoSamples: FC = () => (
  <p class="problem muted">
    <span>
      This run has no sample rows. They are recorded only on request: test with <code>--include-failed-samples</code>,
      or set <code>samples: true</code> in the SDK. A check on a whole table has none, and sensitive columns are left
      out.
    </span>
  </p>
);

const WayToRejectedRows: FC<{ product: ProductSummary; run: Run }> = ({ product, run }) => (
  <p class="problem">
    <a href={rejectedRowsPage(`${product.name}@${Number.parseInt(String(run.dataContractVersion), 10)}`, run.runId)}>
      See the rejected rows →
    </a>
  </p>
);

function expectedRange({ diagnostics }: Check): string | undefined {
  const { expected_band: band, metric } = diagnostics ?? {};
  if (!band) return undefined;
  const ends = metric === 'row_count' ? [Math.ceil(band.low), Math.floor(band.high)] : [band.low, band.high];
  return ends.map((end) => formatEstimate(end || 0)).join(' to ');
}

const Problem: FC<{ check: Check; run: Run }> = ({ check, run }) => {
  const samples = sampleTable(check, run);
  const finding = findingOf({
    ...check,
    expected: check.expected ?? check.diagnostics?.threshold,
    observed: check.observed ?? textOf(check.diagnostics?.value),
  } as Check);
  return (
    <article class="problem">
      <h3>
        <Status of={check.result} /> {check.name}
      </h3>
      {check.reason && !finding.observed?.startsWith(check.reason) && <p>{check.reason}</p>}
      <Facts
        inline
        facts={{ On: subjectOf(check), Expected: expectedRange(check) ?? finding.expected, Observed: finding.observed }}
      />
      {samples && <SampleRows {...samples} />}
      {check.implementation && (
        <details>
          <summary>How it was checked</summary>
          <pre class="wrap">{check.implementation}</pre>
        </details>
      )}
    </article>
  );
};

export const run: DashboardPage = {
  path: '/ui/runs/:id',
  section: 'Overview',
  async render({ api, param }) {
    const { run, ...summary } = await api.get<RunDetail>(`/validation-results/${encodeURIComponent(param('id'))}`);
    const problems = problemsOf(run);
    const others = ['skipped', 'passed'].flatMap((result) => run.checks.filter((check) => check.result === result));
    const lacksSamples =
      problems.some(({ result }) => result !== 'error') && problems.every((check) => !sampleTable(check, run));
    const name = summary.contract_name;
    const product = lacksSamples && run.dataProductId === name ? await fetchProductIfAny(api, name) : undefined;
    const body = (
      <>
        <Heading
          above={
            <>
              <a href="/">Contracts</a> / <a href={contractPage(name)}>{name}</a> / Run {summary.id}
            </>
          }
          title={
            <>
              {name} <Status of={summary.overall_status} /> {summary.draft && <DraftTag />}
            </>
          }
          below={summarise([run])}
        />
        <section class="card padded">
          <Facts
            inline
            facts={{
              Started: formatInstant(summary.validated_at),
              Took: summary.duration_ms > 0 && formatDuration(summary.duration_ms),
              Rows: summary.row_count !== null && formatCount(summary.row_count),
              Version: summary.contract_version,
              Server: summary.server,
              Scope: summary.scope,
              Data:
                run.datasets.length > 1
                  ? run.datasets.map((dataset) => <div>{describeDataset(dataset)}</div>)
                  : summary.dataset_location,
            }}
          />
        </section>
        {problems.length > 0 && (
          <Card title="What did not hold" aside={counted(problems.length, 'check')}>
            {problems.map((check) => (
              <Problem check={check} run={run} />
            ))}
            {lacksSamples && (product ? <WayToRejectedRows product={product} run={run} /> : <WhyNoSamples />)}
          </Card>
        )}
        {others.length > 0 && (
          <Card title={problems.length > 0 ? 'The other checks' : 'Checks'} aside={counted(others.length, 'check')}>
            <Table headings={['Result', 'Check', 'On|wide']}>
              {others.map((check) => (
                <tr>
                  <td class="tight">
                    <Status of={check.result} />
                  </td>
                  <td>
                    {check.name}
                    {check.reason && <small>{check.reason}</small>}
                  </td>
                  <td class="wide">
                    <code>{subjectOf(check)}</code>
                  </td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
        {run.logs.length > 0 && (
          <details class="card padded">
            <summary>Log</summary>
            <pre class="wrap">{run.logs.map(({ level, message }) => `${level} ${message}`).join('\n')}</pre>
          </details>
        )}
      </>
    );
    return { title: `Run ${summary.id} of ${name}`, body };
  },
};
