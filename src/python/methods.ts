// Everything that the Python package can ask of the worker. Each loads only what it uses.

import type { Run } from '../checks/run.ts';
import { toAkadResult } from '../report/akad.ts';
import { toJsonReport } from '../report/json.ts';
import type { ReportFormat } from '../report/report-file.ts';
import type { Call, Methods } from './channel.ts';
import { runTest } from './run-test.ts';

const contracts = (): Promise<typeof import('./contracts.ts')> => import('./contracts.ts');

export const methods: Methods = {
  test: runTest,
  infer: async (params, call) => (await contracts()).infer(params, call),
  diff: async (params, call) => (await contracts()).diff(params, call),
  check: async (params, call) => (await contracts()).check(params, call),
  client: async (params: { method: string }, call: Call) =>
    (await import('./clients.ts')).clientMethods[params.method]?.(params as never, call),
  report: ({ run }: { run: Run }) => toJsonReport(run),
  clauses: ({ run }: { run: Run }) => toAkadResult(run),
  render: async ({ run, format, verbose }: { run: Run; format: ReportFormat | 'text'; verbose?: boolean }) =>
    format === 'text'
      ? (await import('../report/terminal.ts')).renderTerminal(run, { verbose })
      : (await import('../report/report-file.ts')).renderReport([run], format),
  /** For the patterns that DuckDB's own matcher cannot say. */
  match: async ({ pattern, texts }: { pattern: string; texts: (string | null)[] }) =>
    (await import('../sql/patterns/timed-matcher.ts')).timedMatcher()(pattern, texts),
};
