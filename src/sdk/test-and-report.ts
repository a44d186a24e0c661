// Tests a contract, and then records, publishes and alerts on the run.

import { resolve } from 'node:path';
import type { History } from '../checks/history.ts';
import type { Run } from '../checks/run.ts';
import { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { withoutSamples } from '../report/samples.ts';
import { withoutDigests } from '../report/withheld-digests.ts';
import type { RunOptions } from '../run/options.ts';
import { runContract } from '../run/run-contract.ts';
import { describeError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { addLog, type ReportedRun, type ReportingOptions } from './reported-run.ts';

export interface TestOptions extends RunOptions, ReportingOptions {}

/** What stands in for the server's data, in words that are the same when it is tested again. */
function givenDataOf({ data, reader, source }: RunOptions): string | undefined {
  if (typeof data === 'string') return /^[a-z][a-z0-9+.-]+:\/\//i.test(data) ? redact(data) : resolve(data);
  return data !== undefined || reader || source ? 'rows in memory' : undefined;
}

/** Tests a contract, then records, publishes and alerts as asked. Only an abort is thrown. */
export async function testAndReport(contract: Contract, options: TestOptions = {}): Promise<ReportedRun> {
  const server = contract.servers.find(({ name }) => name === options.server) ?? contract.servers[0];
  const filtered = options.filter !== undefined || Object.keys(options.filters ?? {}).length > 0;
  const history: History | undefined =
    options.history ?? options.registry?.history(contract.id, { server: server?.name, filtered });
  const run = await runContract(contract, { ...options, history });
  const givenData = givenDataOf(options);
  // A run that ended before it chose a server still belongs to the one that it would have chosen.
  return reportRun(
    contract,
    { ...run, server: run.server ?? server?.name ?? null, ...(givenData && { givenData }) },
    options,
  );
}

/** The second half of `testAndReport`, for a run made some other way. What fails here becomes an entry in the run's log. */
export async function reportRun(contract: Contract, tested: Run, options: ReportingOptions): Promise<ReportedRun> {
  if (tested.dryRun) {
    const run = { ...tested, logs: [...tested.logs] };
    if (options.registry?.records || options.publishUrl || options.notify)
      addLog(run, 'INFO', 'A dry run is not recorded or published, and sends no alert');
    return withoutDigests(run);
  }
  const { registry, publishUrl, notify, location, settings = Settings.fromEnvironment() } = options;
  const run: ReportedRun = {
    ...tested,
    logs: [...tested.logs],
    ...(location && { givenData: location, datasets: tested.datasets.map((dataset) => ({ ...dataset, location })) }),
  };
  const notifiers = typeof notify === 'object' ? notify : undefined;
  const alerts =
    notify === true || notifiers?.length
      ? new (await import('./alerts.ts')).RunAlerts(contract, run, { settings, notifiers })
      : undefined;
  if (alerts?.policy.onWarnings) run.warningsOpenIncidents = true;
  if (alerts || registry?.records || publishUrl) {
    const { documentDigest, rulesDigest } = await import('../contract/digests.ts');
    run.contractDigests = { document: documentDigest(contract.origin.document), rules: rulesDigest(contract) };
  }
  const shared = { ...(options.shareSamples ? run : withoutSamples(run)), logs: tested.logs };
  if (contract.onBreach) run.onBreach = contract.onBreach;

  const attempt = async (what: string, step: () => Promise<string | undefined>): Promise<boolean> => {
    try {
      const url = await step();
      if (url) run.resultsUrl ??= url;
      addLog(run, 'INFO', `The run was ${what}${url ? `: ${url}` : ''}`);
      return true;
    } catch (error) {
      addLog(run, 'ERROR', `The run was not ${what}: ${describeError(error)}`);
      return false;
    }
  };
  const isRecorded =
    registry?.records &&
    (await attempt('recorded', async () => {
      const { url, draft, incidentId } = await (await registry.open()).recordRun(shared);
      if (draft) run.draft = true;
      if (incidentId) run.incidentId = incidentId;
      return url;
    }));
  if (publishUrl) {
    const { publishRun } = await import('./publish-run.ts');
    await attempt('published', () => publishRun(shared, publishUrl, settings, registry?.url));
  }
  if (isRecorded) await alerts?.sendDue(await registry.open());
  else await (registry?.records ? alerts?.sendRegardless() : alerts?.sendUnrecorded());
  if (run.incidentId) {
    const key = `INC-${run.incidentId}`;
    const standing = `This run holds, and earlier failures still stand. See them with: troth incidents show ${key}`;
    addLog(run, 'INFO', run.result === 'passed' ? standing : `The incident ${key} is open`);
  }
  if (run.draft) {
    const what = `${contract.id} v${contract.version} is not published with this content`;
    addLog(run, 'WARN', `This run is a draft, and changes no health: ${what}`);
  }
  return withoutDigests(run);
}
