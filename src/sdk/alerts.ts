import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Run } from '../checks/run.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { type Alert, sendAlert } from '../notify/notify.ts';
import { akadStatus } from '../report/akad.ts';
import { withoutSamples } from '../report/samples.ts';
import { describeError } from '../support/errors.ts';
import type { RegistryLink } from './registry-link.ts';
import { addLog, type ReportedRun, type ReportingOptions } from './reported-run.ts';

/** The run before this one did not hold. */
export interface PreviousProblem {
  at: string;
  checks: number;
}

/** With no registry to remember a breach, this file does, until the recovery is sent. */
function markerPath(contract: Contract, run: Run, settings: Settings): string {
  const name = createHash('sha256')
    .update(JSON.stringify([contract.id, run.server]))
    .digest('hex');
  return join(settings.home, 'alerts', `${name.slice(0, 24)}.json`);
}

export async function previousProblem(
  contract: Contract,
  run: Run,
  registry: RegistryLink | undefined,
  settings: Settings,
): Promise<PreviousProblem | undefined> {
  if (akadStatus(run) !== 'COMPLIANT') return undefined;
  try {
    if (!registry?.records) return JSON.parse(readFileSync(markerPath(contract, run, settings), 'utf8'));
    const filter = { contract: contract.id, server: run.server ?? undefined, limit: 1 };
    const [last] = await (await registry.open()).listRuns(filter);
    return last && last.overall_status !== 'COMPLIANT' ? { at: last.validated_at, checks: last.checks } : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') {
      addLog(run, 'WARN', `Could not tell whether this run is a recovery: ${describeError(error)}`);
    }
    return undefined;
  }
}

function kindOf(run: Run, previous: PreviousProblem | undefined): Alert['kind'] | undefined {
  const status = akadStatus(run);
  if (status !== 'COMPLIANT') return status === 'BREACH' ? 'breach' : 'error';
  if (!previous || run.metadataOnly) return undefined;
  // A run of fewer checks may have left out the one that failed.
  return run.unselectedChecks === 0 || run.checks.length >= previous.checks ? 'recovery' : undefined;
}

/** Alerts on every run that does not hold, and once on the first that holds again. */
export async function alertOn(
  contract: Contract,
  run: ReportedRun,
  previous: PreviousProblem | undefined,
  { settings, notify, registry }: ReportingOptions & { settings: Settings },
): Promise<void> {
  const kind = kindOf(run, previous);
  if (kind === undefined) return;
  const message = previous && `The contract holds again. It did not at ${previous.at}.`;
  const deliveries = await sendAlert(
    { kind, contract, run: withoutSamples(run), message, url: run.resultsUrl },
    { settings, notifiers: typeof notify === 'object' ? notify : undefined },
  );
  for (const { channel, error } of deliveries) {
    if (error) addLog(run, 'ERROR', `The ${kind} alert was not sent by ${channel}: ${error}`);
    else addLog(run, 'INFO', `The ${kind} alert was sent by ${channel}`);
  }
  if (registry?.records || deliveries.every((delivery) => delivery.error)) return;
  const marker = markerPath(contract, run, settings);
  try {
    if (kind === 'recovery') return rmSync(marker, { force: true });
    mkdirSync(dirname(marker), { recursive: true });
    writeFileSync(marker, JSON.stringify({ formatVersion: 1, at: run.timestampStart, checks: run.checks.length }));
  } catch (error) {
    addLog(run, 'WARN', `Could not keep the state that recovery alerts need: ${describeError(error)}`);
  }
}
