import type { History } from '../checks/history.ts';
import type { Run } from '../checks/run.ts';
import { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { withoutSamples } from '../report/samples.ts';
import type { RunOptions } from '../run/options.ts';
import { runContract } from '../run/run-contract.ts';
import { describeError } from '../support/errors.ts';
import { addLog, type ReportedRun, type ReportingOptions } from './reported-run.ts';

export interface TestOptions extends RunOptions, ReportingOptions {}

/** Tests a contract, then records, publishes and alerts as asked. Only an abort is thrown. */
export async function testAndReport(contract: Contract, options: TestOptions = {}): Promise<ReportedRun> {
  const server = contract.servers.find(({ name }) => name === options.server) ?? contract.servers[0];
  const filtered = options.filter !== undefined || Object.keys(options.filters ?? {}).length > 0;
  const history: History | undefined =
    options.history ?? options.registry?.history(contract.id, { server: server?.name, filtered });
  return reportRun(contract, await runContract(contract, { ...options, history }), options);
}

/** The second half of `testAndReport`, for a run made some other way. What fails here becomes an entry in the run's log. */
export async function reportRun(contract: Contract, tested: Run, options: ReportingOptions): Promise<ReportedRun> {
  const { registry, publishUrl, notify, settings = Settings.fromEnvironment() } = options;
  const run: ReportedRun = {
    ...tested,
    logs: [...tested.logs],
    ...(contract.onBreach && { onBreach: contract.onBreach }),
  };
  const shared = options.shareSamples ? tested : withoutSamples(tested);
  const attempt = async (what: string, step: () => Promise<string | undefined>): Promise<void> => {
    try {
      const url = await step();
      if (url) run.resultsUrl ??= url;
      addLog(run, 'INFO', `The run was ${what}${url ? `: ${url}` : ''}`);
    } catch (error) {
      addLog(run, 'ERROR', `The run was not ${what}: ${describeError(error)}`);
    }
  };

  const alerts = notify === true || (notify && notify.length > 0) ? await import('./alerts.ts') : undefined;
  // Asked before this run is recorded, or it would find this run.
  const previous = await alerts?.previousProblem(contract, run, registry, settings);
  if (registry?.records) await attempt('recorded', async () => (await (await registry.open()).recordRun(shared)).url);
  if (publishUrl) {
    const { publishRun } = await import('./publish-run.ts');
    await attempt('published', () => publishRun(shared, publishUrl, settings, registry?.url));
  }
  await alerts?.alertOn(contract, run, previous, { ...options, settings });
  return run;
}
