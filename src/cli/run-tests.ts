// The body of `test`, `ci` and `validate`.

import { readFileSync, statSync } from 'node:fs';
import { exitCodeOf } from '../checks/outcome.ts';
import type { Run } from '../checks/run.ts';
import { loadSettings } from '../config/load-settings.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import { loadContract, readOptionsFor } from '../contract-files/load-contract.ts';
import { isSameFile } from '../convert/output.ts';
import { renderReport, reportFormatFor } from '../report/report-file.ts';
import { withoutSamples } from '../report/samples.ts';
import { renderOverview, renderTerminal, type TerminalOptions, wantsColour } from '../report/terminal.ts';
import { printable } from '../report/wording.ts';
import { setAside } from '../run/evidence-files.ts';
import { RegistryLink } from '../sdk/registry-link.ts';
import { withStoredConnection } from '../sdk/stored-connection.ts';
import { type ContractSource, type Tested, testContracts, unstartedRun } from '../sdk/test-contracts.ts';
import { describeError, type Place, TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { writeWhole } from '../support/write-file.ts';
import { interrupted } from './define-command.ts';
import { splitPaths } from './products/find-products.ts';
import { ProgressBar } from './progress-bar.ts';
import type { StdinRequest } from './stdin-request.ts';
import { gateOptionsOf, type TestFlags } from './test-flags.ts';

/**
 * All that `test`, `ci` and `validate` do: runs the contracts, prints and saves the reports, sets the exit code.
 * `jsonView` is what `--json` prints. The runs come back with samples only if the flags ask for them.
 */
export async function runTests(paths: string[], flags: TestFlags, jsonView?: (runs: Run[]) => string): Promise<Run[]> {
  const started = performance.now();
  const saved = flags.output === undefined ? undefined : reportFormatFor(flags.output, flags.outputFormat);
  const printed = flags.json ? 'json' : saved ? undefined : flags.outputFormat;
  const showsRows = flags.samples !== false && (!printed || [printed, saved].includes('html'));
  const terminal: TerminalOptions = { ...flags, colour: wantsColour(process.stdout), sourceLine: sourceLines() };
  const progress = flags.explain ? undefined : ProgressBar.onTerminal();
  let many = false;
  let registry: RegistryLink | undefined;
  const show = ({ run }: Tested): void => {
    progress?.clear();
    const isQuiet = run.result === 'passed' && run.logs.every((entry) => entry.level === 'INFO');
    if (printed || (flags.explain && run.result !== 'error')) printLog(run, flags.logs);
    else if (!many || !isQuiet || flags.verbose || flags.logs) {
      process.stdout.write(renderTerminal(showsRows ? run : withoutSamples(run), terminal) + (many ? '\n\n' : ''));
    }
  };

  let tested: Tested[];
  try {
    const request = flags.stdinJson ? await (await import('./stdin-request.ts')).readStdinRequest() : undefined;
    const settings = loadSettings(flags).with({
      ...request?.settings,
      ...(flags.customQualityChecks && { DATACONTRACT_CUSTOM_QUALITY_CHECKS: flags.customQualityChecks }),
      ...(flags.token && { TROTH_TOKEN: flags.token }),
    });
    registry = new RegistryLink({ settings, url: flags.registryUrl, record: flags.explain ? false : flags.record });
    const sources = await sourcesOf(paths, flags, request, settings, registry);
    many = sources.length > 1;
    const options = {
      ...gateOptionsOf({ ...flags, ...(request?.publish && { publish: request.publish }) }),
      ...(flags.explain && { explain: printStatement, notify: false, publishUrl: undefined }),
      samples: showsRows || flags.includeFailedSamples,
      settings,
      registry,
      prepare: flags.dryRun
        ? undefined
        : (contract: Contract) => withStoredConnection(contract, flags.server, settings),
      connect: (contract: Contract, server: string | undefined) => withStoredConnection(contract, server, settings),
      signal: interrupted,
      onProgress: progress?.update,
    };
    tested = await testContracts(sources, options, show);
    if (!flags.notify && !flags.explain && !flags.dryRun) await mentionUnsentAlerts(tested, settings);
  } catch (error) {
    // A CI job still gets the report that it asked for, and never an earlier run's.
    if (interrupted.aborted || !(saved || printed)) throw error;
    tested = [{ run: unstartedRun(paths.join(' ') || 'troth', 'Start the test', error) }];
    tested.forEach(show);
  } finally {
    progress?.stop();
    await registry?.close();
  }

  const full = tested.map(({ run }) => run);
  const runs = flags.includeFailedSamples ? full : full.map(withoutSamples);
  const runsFor = (format: string): Run[] => (format === 'html' && showsRows ? full : runs);
  if (flags.json && jsonView) process.stdout.write(jsonView(runs));
  else if (printed) process.stdout.write(await renderReport(runsFor(printed), printed));
  else if (many && !flags.explain) {
    process.stdout.write(renderOverview(runs, (performance.now() - started) / 1000, terminal));
  }
  process.exitCode = exitCodeOf(runs, flags.failOn);
  if (saved && flags.output) {
    refuseToOverwriteInput(flags.output, runs);
    if (!saveReport(flags.output, await renderReport(runsFor(saved), saved))) process.exitCode ||= 2;
    else if (!printed) console.error(`Wrote ${flags.output}`);
  }
  return runs;
}

/** The verdict has been printed by now, and stands whether or not this works. */
function saveReport(path: string, report: string): boolean {
  try {
    writeWhole(path, report);
    return true;
  } catch (error) {
    console.error(`Error: ${describeError(error)}`);
    for (const { message } of setAside([path])) console.error(message);
    return false;
  }
}

function refuseToOverwriteInput(output: string, runs: Run[]): void {
  const inputs = runs.flatMap((run) => [run.contractLocation, ...run.datasets.map(({ location }) => location)]);
  if (inputs.some((input) => isSameFile(input, output)))
    throw new TrothError('output-is-input', `${output} is being checked, so it was not overwritten`);
}

async function sourcesOf(
  paths: string[],
  flags: TestFlags,
  request: StdinRequest | undefined,
  settings: Settings,
  registry: RegistryLink,
): Promise<ContractSource[]> {
  const { name, contractVersion, jsonSchema } = flags;
  const given = [paths[0], name, request?.contract, request?.location].filter((source) => source !== undefined);
  if (given.length > 1) throw new TrothError('usage', 'Name contracts in one way only: by path, by --name or on stdin');
  if (name && jsonSchema) throw new TrothError('usage', '--json-schema does not apply to a contract from the registry');
  if (name) return [{ location: name, load: () => registry.contract(name, contractVersion) }];
  if (contractVersion) throw new TrothError('usage', '--contract-version needs --name');
  const text = request?.contract;
  if (text !== undefined) {
    const load = async (): Promise<Contract> =>
      parseContract(text, await readOptionsFor('-', { settings, jsonSchema }));
    return [{ location: '<stdin>', load }];
  }
  const { products, contracts } = request?.location
    ? { products: [], contracts: [request.location] }
    : await splitPaths(paths);
  if (flags.dryRun && products.length > 0) throw new TrothError('usage', '--dry-run takes contracts, not products');
  const tests =
    products.length > 0 ? await (await import('./products/test-command.ts')).productTests(products, settings) : [];
  const sources = contracts.map((location) => ({
    location,
    load: () => loadContract(location, { settings, jsonSchema, signal: interrupted }),
  }));
  return [...tests, ...sources];
}

function printStatement(sql: string): void {
  process.stdout.write(`${redact(sql).trim().replace(/;?$/, ';')}\n\n`);
}

/** Beside a report for programs, a person still hears of what went wrong around the test. */
function printLog(run: Run, whole = false): void {
  for (const { level, message } of run.logs)
    if (whole || level !== 'INFO') console.error(`${level} ${printable(message)}`);
}

async function mentionUnsentAlerts(tested: Tested[], settings: Settings): Promise<void> {
  const broken = tested.flatMap(({ run, contract }) => (contract && exitCodeOf([run]) !== 0 ? [contract] : []));
  if (broken.length === 0) return;
  const { notifiersFor } = await import('../notify/channels.ts');
  if (broken.some((contract) => notifiersFor(contract, settings).length > 0)) {
    console.error('No alerts were sent. Add --notify to send them.');
  }
}

function sourceLines(): (place: Place) => string | undefined {
  const files = new Map<string, string[]>();
  return ({ file, line = 0 }) => {
    if (!files.has(file)) {
      try {
        // A pipe or a device has been read already, and would block.
        files.set(file, statSync(file).isFile() ? readFileSync(file, 'utf8').split('\n') : []);
      } catch {
        files.set(file, []);
      }
    }
    return redact(files.get(file)?.[line - 1] ?? '');
  };
}
