// The flags that `test`, `ci` and `validate` share.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CheckCategory } from '../checks/run.ts';
import { type ReportFormat, reportFormats } from '../report/report-file.ts';
import type { TestOptions } from '../sdk/test-and-report.ts';
import { TrothError } from '../support/errors.ts';
import { tokenOption } from './registry-flags.ts';

export interface TestFlags {
  name?: string;
  contractVersion?: string;
  server?: string;
  data?: string;
  dataName?: string;
  jsonSchema?: string;
  configFile?: string;
  stdinJson?: boolean;
  schemaName?: string[];
  checks?: CheckCategory[];
  dimension?: string[];
  tag?: string[];
  qualityId?: string[];
  filter?: string;
  filters?: Record<string, string>;
  metadataOnly?: boolean;
  failOn?: 'warning' | 'error' | 'never';
  json?: boolean;
  output?: string;
  outputFormat?: ReportFormat;
  includeFailedSamples?: boolean;
  samples?: boolean;
  verbose?: boolean;
  logs?: boolean;
  failedRows?: string;
  quarantine?: string;
  explain?: boolean;
  dryRun?: boolean;
  customQualityChecks?: string;
  incremental?: boolean;
  memoryLimit?: number;
  ruleTimeout?: number;
  registryUrl?: string;
  token?: string;
  record?: boolean;
  publish?: string;
  notify?: boolean;
}

const categories = new Map<string, CheckCategory>([
  ['schema', 'schema'],
  ['properties', 'schema'],
  ['quality', 'quality'],
  ['servicelevel', 'servicelevel'],
  ['slaproperties', 'servicelevel'],
  ['custom', 'custom'],
]);

/** An unset shell variable must not quietly turn into a test of something else. */
export function filled(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

export function list(text: string, earlier: string[] = []): string[] {
  const items = filled(text.replace(/^[,\s]+$/, '')).split(',');
  return [...earlier, ...items.map((item) => item.trim()).filter(Boolean)];
}

function categoryList(text: string, earlier: CheckCategory[] = []): CheckCategory[] {
  return list(text, earlier).map((name) => {
    const category = categories.get(name.toLowerCase());
    if (!category) throw new InvalidArgumentError('Choose from schema, quality, servicelevel and custom.');
    return category;
  });
}

function filterMap(text: string): Record<string, string> {
  try {
    const filters = JSON.parse(text);
    const isMap = Object.getPrototypeOf(filters) === Object.prototype;
    if (isMap && Object.values(filters).every((condition) => typeof condition === 'string')) return filters;
  } catch {
    // The message below covers this too.
  }
  throw new InvalidArgumentError(`Write a JSON object of table to condition, such as '{"orders": "total > 0"}'.`);
}

export function bytes(text: string): number {
  const [, amount, prefix = '', binary] = /^(\d+(?:\.\d+)?) ?([kmgt])(i)?b?$/i.exec(text.trim()) ?? [];
  if (!Number(amount)) throw new InvalidArgumentError('Write a size such as 512MB or 2GiB.');
  return Number(amount) * (binary ? 1024 : 1000) ** ('kmgt'.indexOf(prefix.toLowerCase()) + 1);
}

function seconds(text: string): number {
  const value = Number(text.replace(/s$/, ''));
  if (!(value > 0 && value <= 86_400)) throw new InvalidArgumentError('Write a number of seconds, up to 86400.');
  return value;
}

/** The flags that `test`, `ci` and `validate` share. */
export function addTestFlags(command: Command): Command {
  return command
    .optionsGroup('What to test:')
    .option('--server <name>', "one of the contract's servers (default: the first)", filled)
    .option(
      '--data <path>',
      "a file, folder, glob, URL, database or - (stdin) to test in place of the server's data",
      filled,
    )
    .option('-n, --name <contract>', 'take the contract from the registry', filled)
    .option('--contract-version <version>', 'with --name (default: the current one)', filled)
    .option('--filter <sql>', 'test only the rows that meet this condition', filled)
    .option('--filters <json>', 'a condition for each table: {"orders": "total > 0"}', filterMap)
    .option('--incremental', 'read only the files that changed; the rest are remembered in TROTH_HOME')
    .optionsGroup('Which checks (comma lists; a check must match every flag given):')
    .option('--schema-name <tables>', 'of these tables', list)
    .option('--checks <categories>', 'schema, quality, servicelevel, custom', categoryList)
    .option('--dimension <dimensions>', 'such as completeness or uniqueness', list)
    .option('--tag <tags>', 'rules with one of these tags', list)
    .option('--quality-id <ids>', 'rules with one of these ids', list)
    .option('--metadata-only', 'columns and types only, reading no rows')
    .optionsGroup('Evidence:')
    .option(
      '--include-failed-samples',
      'put up to 5 offending rows in saved, recorded and published reports, and in the log of ci',
    )
    .option('--no-samples', 'show no offending rows in the terminal or HTML report')
    .option('--failed-rows <file>', 'write every offending row to a .csv, .parquet or .ndjson file', filled)
    .option('--quarantine <folder>', 'split each table into accepted and rejected rows', filled)
    .option('-v, --verbose', 'list every check')
    .option('--logs', "print every run's log, also beside --json")
    .option('--explain', 'print the plan and its SQL, and do not run them')
    .optionsGroup('After the test:')
    .addOption(
      new Option('--fail-on <result>', 'the mildest result that exits non-zero')
        .choices(['warning', 'error', 'never'])
        .default('error'),
    )
    .option('-r, --registry-url <url>', 'record the run in this registry (default: TROTH_REGISTRY_URL)', filled)
    .option('--record', 'with no registry URL, record the run in TROTH_HOME')
    .option('--no-record', 'record nothing, even with a registry URL')
    .option('--publish <url>', 'post the report to a test-results API', filled)
    .option('--notify', 'send alerts on a breach, an error or a recovery')
    .option('--data-name <name>', 'a lasting name for the data, if its path changes between runs', filled)
    .optionsGroup('Settings and limits:')
    .option('--config-file <file>', 'connection settings (default: ./datacontract-config.yaml)', filled)
    .option('--custom-quality-checks <folder>', 'the SQL checks that rules with engine: datacontract-cli name', filled)
    .option('--stdin-json', 'read {"settings": {…}, "contract": "…"} from stdin, to keep secrets out of sight')
    .option('--json-schema <file>', 'validate the contract against this schema in place of the built-in one', filled)
    .option('--memory-limit <size>', 'such as 1GB; past it the engine spills to disk', bytes)
    .option('--rule-timeout <seconds>', "for each of the contract's SQL rules and patterns", seconds)
    .addOption(tokenOption())
    .addOption(new Option('--ssl-verification', 'always on').hideHelp())
    .addOption(new Option('--inline-references', 'references are never fetched').hideHelp())
    .addOption(new Option('--no-inline-references').hideHelp())
    .addOption(refused('--no-ssl-verification', 'To trust another certificate, set NODE_EXTRA_CA_CERTS.'))
    .addOption(refused('--publish-test-results', 'Give the address with --publish URL.'));
}

/** A flag of the Data Contract CLI that Troth does not honour. */
function refused(flag: string, hint: string): Option {
  return new Option(flag).hideHelp().argParser(() => {
    throw new TrothError('usage', `${flag} is not supported`, { hint });
  });
}

export function addReportFlags(command: Command): Command {
  return command
    .optionsGroup('Saved report:')
    .option('-o, --output <file>', 'write a report: .json, .xml (JUnit), .md or .html', filled)
    .addOption(
      new Option('--output-format <format>', 'overrides the extension; with no --output, prints the report').choices(
        reportFormats,
      ),
    );
}

export function gateOptionsOf(flags: TestFlags): TestOptions {
  const { schemaName: tables, checks, dimension, tag, qualityId } = flags;
  return {
    server: flags.server,
    data: flags.data,
    selection: { tables, categories: checks, dimensions: dimension, tags: tag, qualityIds: qualityId },
    filter: flags.filter,
    filters: flags.filters,
    metadataOnly: flags.metadataOnly,
    dryRun: flags.dryRun,
    failedRows: flags.failedRows,
    quarantine: flags.quarantine,
    incremental: flags.incremental,
    memoryLimit: flags.memoryLimit,
    ruleTimeoutSeconds: flags.ruleTimeout,
    publishUrl: flags.publish,
    notify: flags.notify,
    location: flags.dataName,
    shareSamples: flags.includeFailedSamples,
  };
}
