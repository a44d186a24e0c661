// What a run of a pipeline reports.

import type { Run } from '../checks/run.ts';
import { type Account, describeAccount } from '../ingest/load/account.ts';
import { counted, formatCount } from '../report/wording.ts';
import { TrothError } from '../support/errors.ts';

/** What a run of a pipeline did with one resource. */
export interface ResourceReport {
  name: string;
  /** With its schema. */
  table: string;
  /** `rolled-back` when it or a later resource broke a promise, so that nothing was committed. */
  status: 'loaded' | 'skipped' | 'rolled-back';
  /** Top-level rows written. */
  rows: number;
  /** Records that came, before repeats and rows already loaded were dropped. */
  received: number;
  /** What became of each record. */
  account: Account;
  /** Under change data capture, the bytes of log that the slot held back when it was read. */
  replicationLagBytes?: number | undefined;
  /** Rows written, by child table. */
  childRows: Record<string, number>;
  /** Values by `table.column`, and rows by table, that `discard` dropped. */
  discarded: Record<string, number>;
  quarantined: number;
  /** The contract's verdict on the staged rows. */
  gate?: Run | undefined;
  warnings: string[];
}

export interface TransformReport {
  backend: 'dbt';
  status: 'succeeded' | 'failed';
  commands: string[];
  durationSeconds: number;
  exitCode?: number | undefined;
  /** The last lines of the command that failed. */
  output?: string | undefined;
}

/** What one run of a pipeline did. */
export interface PipelineReport {
  status: 'succeeded' | 'failed';
  source: string;
  loadId: string;
  warehouse: string;
  resources: ResourceReport[];
  transform?: TransformReport | undefined;
  durationSeconds: number;
}

/** Progress or a log line from a running pipeline. */
export type PipelineEvent =
  { type: 'progress'; resource: string; records: number } | { type: 'log'; level: 'info' | 'warning'; message: string };

/** A run that stopped because of the data or a dbt model or test. `report` says how far it got. */
export class PipelineError extends TrothError {
  readonly report: PipelineReport;

  constructor(reason: TrothError, report: PipelineReport) {
    super(reason.code, reason.message, { hint: reason.hint, place: reason.place });
    this.report = report;
  }
}

function describeResource(resource: ResourceReport): string[] {
  if (resource.status === 'skipped') return ['skipped (unchanged)'];
  if (resource.status === 'rolled-back') return ['not loaded'];
  const lag = resource.replicationLagBytes;
  const remarks = [
    describeAccount(resource.account),
    lag !== undefined && `slot lag ${formatCount(lag)} bytes`,
    resource.gate && `contract ${resource.gate.result}`,
  ];
  return [
    remarks.filter(Boolean).join(', '),
    ...Object.entries(resource.childRows).map(([table, rows]) => `${table}: ${counted(rows, 'row')}`),
    ...Object.entries(resource.discarded).map(
      ([name, count]) => `discarded ${counted(count, name.includes('.') ? 'value' : 'row')} of ${name}`,
    ),
  ];
}

export function formatPipelineReport(report: PipelineReport): string {
  const { transform } = report;
  const rows: [string, string[]][] = report.resources.map((resource) => [resource.table, describeResource(resource)]);
  if (transform) {
    const outcome = transform.status === 'failed' ? `${transform.commands.at(-1)} failed` : 'succeeded';
    rows.push(['dbt', [`${outcome} in ${transform.durationSeconds.toFixed(1)} s`]]);
  }
  const width = Math.max(0, ...rows.map(([label]) => label.length));
  return [
    `Pipeline ${report.source} ${report.status} in ${report.durationSeconds.toFixed(1)} s`,
    ...rows.flatMap(([label, lines]) =>
      lines.map((line, index) => `  ${(index === 0 ? label : '').padEnd(width)}  ${line}`),
    ),
    `Load ${report.loadId}, warehouse ${report.warehouse}`,
  ].join('\n');
}
