// A list of runs, with where and when each ran.

import type { FC } from 'hono/jsx';
import type { RunSummary } from '../../../registry/registry.ts';
import { counted, formatCount } from '../../../report/wording.ts';
import { formatAge, formatDuration, formatInstant } from '../format.ts';
import { contractPage, runPage } from '../links.ts';
import { Table } from './blocks.tsx';
import { Status } from './status.tsx';

export const DraftTag: FC = () => (
  <span class="chip" title="Its content differs from the published version's, so it changed no health">
    Draft
  </span>
);

const Finding: FC<{ run: RunSummary }> = ({ run }) => (
  <>
    {run.headline ?? (
      <span class="muted">
        {run.overall_status === 'COMPLIANT' ? `${counted(run.checks, 'check')}, none broken` : 'No reason given'}
      </span>
    )}
    {run.failed_checks > 1 && <span class="muted"> and {run.failed_checks - 1} more</span>}
  </>
);

/** The end of a long path is what tells one file from another. */
const tailOf = (location: string): string => (location.length > 60 ? `…${location.slice(-59)}` : location);

const Scope: FC<{ run: RunSummary }> = ({ run: { server, scope, dataset_location } }) => (
  <small class="scope" title={scope ?? dataset_location}>
    {server && <strong>{server}</strong>} {scope ?? tailOf(dataset_location)}
  </small>
);

export const RunTable: FC<{ runs: RunSummary[]; withContract?: boolean }> = ({ runs, withContract }) => (
  <Table headings={['Result', 'Finding, server and scope', 'Rows|number wide', 'Took|number wide', 'Run (UTC)|number']}>
    {runs.map((run) => (
      <tr>
        <td class="tight">
          <Status of={run.overall_status} />
          {run.draft && <DraftTag />}
        </td>
        <td>
          {withContract && (
            <div>
              <a class="name" href={contractPage(run.contract_name)}>
                {run.contract_name}
              </a>
            </div>
          )}
          <Finding run={run} />
          <Scope run={run} />
        </td>
        <td class="number wide">{run.row_count === null ? '–' : formatCount(run.row_count)}</td>
        <td class="number wide">{run.duration_ms > 0 ? formatDuration(run.duration_ms) : '–'}</td>
        <td class="number">
          <a href={runPage(run.id)} aria-label={`Run of ${formatInstant(run.validated_at)}`}>
            <time datetime={run.validated_at} title={formatAge(run.validated_at)}>
              {run.validated_at.slice(0, 10)}
              <small>{run.validated_at.slice(11, 16)}</small>
            </time>
          </a>
        </td>
      </tr>
    ))}
  </Table>
);
