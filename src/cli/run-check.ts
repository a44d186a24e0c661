// The body of `check` and `lint`.

import { type Command, Option } from 'commander';
import { loadSettings } from '../config/load-settings.ts';
import { type CheckedFile, checkContract } from '../contract-files/check-contract.ts';
import { checkExitCode, checkedFileAsRun, renderCheckedFile, renderCheckSummary } from '../report/checked-files.ts';
import { type ReportFormat, renderReport, reportFormatFor, reportFormats } from '../report/report-file.ts';
import { wantsColour } from '../report/terminal.ts';
import { printable } from '../report/wording.ts';
import { isRemote } from '../storage/object-store.ts';
import { writeWhole } from '../support/write-file.ts';
import { checkTargets } from './check-targets.ts';
import { interrupted } from './define-command.ts';
import { addProductCheckFlags, type ProductCheckFlags } from './products/check-flags.ts';

export interface CheckFlags extends ProductCheckFlags {
  contract?: string[];
  strict?: boolean;
  jsonSchema?: string;
  configFile?: string;
  json?: boolean;
  output?: string;
  outputFormat?: ReportFormat;
}

/** The arguments and action that `check` and `lint` share. */
export function configureCheck(command: Command): void {
  addProductCheckFlags(command)
    .argument('[paths...]', 'files, folders, globs, URLs, or - for stdin (default: datacontract.yaml)')
    .option('-c, --contract <path>', 'the same as a path', (path: string, earlier: string[] = []) => [...earlier, path])
    .option('--strict', 'fail on warnings too')
    .option('--json-schema <file>', 'validate against this schema in place of the built-in one')
    .option('-o, --output <file>', 'write a report: .json, .xml (JUnit), .md or .html')
    .addOption(
      new Option('--output-format <format>', 'overrides the extension; with no --output, prints the report').choices(
        reportFormats,
      ),
    )
    .option('--config-file <file>', 'credentials for a contract on S3 (default: ./datacontract-config.yaml)')
    .option('--all-errors', 'report every problem, which is the default')
    .addOption(new Option('--inline-references', 'references are never fetched').hideHelp())
    .addOption(new Option('--no-inline-references').hideHelp())
    .action((paths: string[], flags: CheckFlags) => runCheck([...paths, ...(flags.contract ?? [])], flags));
}

export async function runCheck(paths: string[], flags: CheckFlags): Promise<void> {
  // A mistake in --output is refused before any work is done.
  if (flags.output !== undefined) reportFormatFor(flags.output, flags.outputFormat);
  const { products, contracts, pipelines } = await checkTargets(paths);
  const files = await checkContracts(contracts, flags);
  for (const pipeline of pipelines) {
    const { checkPipeline } = await import('../pipelines/check-pipeline.ts');
    files.push(await checkPipeline(pipeline, loadSettings({ configFile: flags.configFile })));
  }
  if (products.length === 0) return reportChecked(files, flags);
  const wantsReport = Boolean(flags.json || flags.output || flags.outputFormat);
  const checked = await (await import('./products/validate-command.ts')).checkProducts(products, flags, !wantsReport);
  if (wantsReport || files.length > 0) await reportChecked(wantsReport ? [...checked.files, ...files] : files, flags);
  if (!checked.holds) process.exitCode = 1;
}

export async function checkContracts(
  locations: string[],
  { jsonSchema, configFile }: CheckFlags,
): Promise<CheckedFile[]> {
  const needsSettings = configFile !== undefined || [...locations, jsonSchema ?? ''].some(isRemote);
  const options = {
    jsonSchema,
    settings: needsSettings ? loadSettings({ configFile }) : undefined,
    signal: interrupted,
  };
  const files: CheckedFile[] = [];
  for (const location of locations) files.push(await checkContract(location, options));
  return files;
}

/** Prints and saves what was found, and sets the exit code. */
export async function reportChecked(files: CheckedFile[], flags: CheckFlags): Promise<void> {
  const options = { strict: flags.strict, colour: wantsColour(process.stdout) };
  const render = (format: ReportFormat): Promise<string> =>
    renderReport(
      files.map((file) => checkedFileAsRun(file, options)),
      format,
    );
  process.exitCode = checkExitCode(files, options);
  for (const { unreadable } of files) if (unreadable) console.error(`Error: ${printable(unreadable)}`);

  const printed = flags.json ? 'json' : flags.output === undefined ? flags.outputFormat : undefined;
  if (printed) process.stdout.write(await render(printed));
  else {
    const reports = files.filter(({ unreadable }) => !unreadable).map((file) => renderCheckedFile(file, options));
    process.stdout.write(reports.join('') + (files.length > 1 ? renderCheckSummary(files, options) : ''));
  }
  if (flags.output !== undefined)
    writeWhole(flags.output, await render(reportFormatFor(flags.output, flags.outputFormat)));
}
