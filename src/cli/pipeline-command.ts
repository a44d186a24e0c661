// The flags and the output of a pipeline's run.

import { type Command, Option } from 'commander';
import { Pipeline } from '../pipelines/pipeline.ts';
import { formatPipelineReport, PipelineError, type PipelineEvent } from '../pipelines/pipeline-report.ts';
import { formatCount, printable } from '../report/wording.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { interrupted, printJson } from './define-command.ts';

type Texts =
  | 'replay'
  | 'baseUrl'
  | 'warehouseKind'
  | 'warehousePath'
  | 'warehouseSchema'
  | 'storageKind'
  | 'storagePath'
  | 'transformBackend'
  | 'dbtProjectDir'
  | 'dbtProfilesDir'
  | 'dbtProfileName'
  | 'dbtTarget';
type Switches = 'forceReload' | 'skipTransforms' | 'runTransforms' | 'dbtRunTests' | 'dbtSkipTests' | 'json';

export type PipelineFlags = { config: string; logLevel: string } & Partial<
  Record<Texts, string> & Record<Switches, boolean>
>;

const logLevels = ['DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

export function logLevelOption(): Option {
  return new Option('--log-level <level>', 'INFO, WARNING or ERROR').default('INFO').argParser((level) => {
    if (logLevels.includes(level.toUpperCase())) return level.toUpperCase();
    throw new TrothError('usage', `--log-level must be one of ${logLevels.join(', ')}`);
  });
}

export function addPipelineOptions(command: Command): Command {
  return command
    .optionsGroup('Pipeline options:')
    .option('--config <file>', 'the pipeline', 'pipeline.yml')
    .option('--force-reload', 'ignore cursors, and load files that have not changed')
    .option(
      '--replay <load>',
      'load the kept payloads of a load id, or of "latest"; with --force-reload, over newer rows',
    )
    .option('--skip-transforms', 'do not run dbt')
    .addOption(new Option('--run-transforms', 'run dbt').conflicts('skipTransforms'))
    .addOption(logLevelOption())
    .option('--base-url <url>', "in place of the source's base_url")
    .option('--warehouse-path <file>', 'the DuckDB file')
    .option('--warehouse-schema <name>', 'the bronze schema')
    .option('--warehouse-kind <kind>', 'duckdb or postgres')
    .option('--storage-path <path>', 'a folder or s3:// prefix for raw payloads')
    .option('--storage-kind <kind>', 'local or s3')
    .option('--transform-backend <name>', 'dbt')
    .option('--dbt-project-dir <folder>', 'the dbt project')
    .option('--dbt-profiles-dir <folder>', 'where profiles.yml is')
    .option('--dbt-profile-name <name>', 'the dbt profile')
    .option('--dbt-target <name>', 'the dbt target')
    .option('--dbt-run-tests', 'run dbt test after dbt run')
    .addOption(new Option('--dbt-skip-tests', 'do not run dbt test').conflicts('dbtRunTests'));
}

/** On a terminal the count is redrawn in place. In a log it gets a line now and then. */
function progressPrinter(logLevel: string): (event: PipelineEvent | undefined) => void {
  const { stderr } = process;
  const shows = (level: string): boolean => logLevels.indexOf(level.toUpperCase()) >= logLevels.indexOf(logLevel);
  const erase = stderr.isTTY ? '\r\x1b[K' : '';
  let lastCount = Date.now();
  return (event) => {
    if (event === undefined) stderr.write(erase);
    else if (event.type === 'log') {
      if (shows(event.level))
        stderr.write(
          `${erase}${event.level === 'warning' ? 'Warning: ' : ''}${event.message
            .split('\n')
            .map((line) => printable(redact(line)))
            .join('\n')}\n`,
        );
    } else if (shows('info') && Date.now() - lastCount > (stderr.isTTY ? 100 : 5000)) {
      lastCount = Date.now();
      stderr.write(`${erase}${event.resource}: ${formatCount(event.records)} records${stderr.isTTY ? '' : '\n'}`);
    }
  };
}

export async function runPipelineCommand(flags: PipelineFlags): Promise<void> {
  const { pipeline, source, warnings } = Pipeline.fromFile(flags.config, {
    warehouse: { kind: flags.warehouseKind, path: flags.warehousePath },
    storage: { kind: flags.storageKind, path: flags.storagePath },
    schema: { bronze: flags.warehouseSchema },
    transform: {
      enabled: flags.runTransforms,
      backend: flags.transformBackend,
      dbt_project_dir: flags.dbtProjectDir,
      dbt_profiles_dir: flags.dbtProfilesDir,
      dbt_profile_name: flags.dbtProfileName,
      dbt_target: flags.dbtTarget,
      dbt_run_tests: flags.dbtSkipTests ? false : flags.dbtRunTests,
    },
  });
  if (flags.baseUrl !== undefined) {
    if (source.kind !== 'rest_api') throw new TrothError('usage', '--base-url is for a rest_api source');
    source.base_url = flags.baseUrl;
  }
  const onEvent = progressPrinter(flags.logLevel);
  for (const message of warnings) onEvent({ type: 'log', level: 'warning', message });
  const outcome = await pipeline
    .run(source, { ...flags, onEvent, signal: interrupted })
    .catch((error) => (error instanceof PipelineError ? error : Promise.reject(error)))
    .finally(() => onEvent(undefined));

  const failure = outcome instanceof PipelineError ? outcome : undefined;
  const report = outcome instanceof PipelineError ? outcome.report : outcome;
  if (failure) console.error(`Error: ${describeError(failure)}`);
  if (flags.json) printJson({ ...report, error: failure && { code: failure.code, message: describeError(failure) } });
  else console.log(formatPipelineReport(report));
  if (failure) process.exitCode = 1;
}
