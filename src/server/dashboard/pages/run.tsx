import type { FC } from 'hono/jsx';
import type { Check, Run } from '../../../checks/run.ts';
import type { RunDetail } from '../../../registry/runs.ts';
import { sampleTable } from '../../../report/samples.ts';
import { counted, describeDataset, formatCount, problemsOf, subjectOf, summarise } from '../../../report/wording.ts';
import { Card, Facts, Heading, Table } from '../components/blocks.tsx';
import { Status } from '../components/status.tsx';
import { formatDuration, formatInstant, formatNumber } from '../format.ts';
import { contractPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const Samples: FC<{ check: Check; run: Run }> = ({ check, run }) => {
  const samples = sampleTable(check, run);
  if (!samples) return null;
  return (
    <div class="scroll samples">
      <table>
        <caption>Sample rows</caption>
        <thead>
          <tr>
            {samples.headings.map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {samples.rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td>{cell ?? <i class="muted">null</i>}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
};

const textOf = (value: unknown): string | undefined =>
  typeof value === 'number'
    ? formatNumber(value)
    : typeof value === 'string'
      ? value
      : JSON.stringify(value ?? undefined);

const Problem: FC<{ check: Check; run: Run }> = ({ check, run }) => {
  const band = check.diagnostics?.expected_band;
  return (
    <article class="problem">
      <h3>
        <Status of={check.result} /> {check.name}
      </h3>
      {check.reason && <p>{check.reason}</p>}
      <Facts
        inline
        facts={{
          On: subjectOf(check),
          Expected: band
            ? `${formatNumber(band.low)} to ${formatNumber(band.high)}`
            : (check.expected ?? check.diagnostics?.threshold),
          Observed: check.observed ?? textOf(check.diagnostics?.value),
        }}
      />
      <Samples check={check} run={run} />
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
    const name = summary.contract_name;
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
              {name} <Status of={summary.overall_status} />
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
              Filter: Object.values(run.filters ?? {}).join('; '),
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
