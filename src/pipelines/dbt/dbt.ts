// Runs dbt on the warehouse that was just loaded.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import type { Settings } from '../../config/settings.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { redact } from '../../support/secrets.ts';
import type { TransformReport } from '../pipeline-report.ts';
import type { DbtSettings, PipelineSettings } from '../pipeline-settings.ts';

export interface DbtOptions {
  settings: Settings;
  signal?: AbortSignal | undefined;
  /** Receives each line that dbt prints, free of secrets. */
  onLine: (line: string) => void;
}

const allowedNames =
  /^((AXIOMATIC|DBT|MOTHERDUCK|GOOGLE|AWS|DUCKDB)_.*|PATH|PATHEXT|SYSTEMROOT|COMSPEC|HOME|USERPROFILE|TMP|TEMP|TMPDIR|PYTHONPATH|VIRTUAL_ENV|WINDIR|DO_NOT_TRACK)$/i;
const programs = [['dbt'], ['python3', '-m', 'dbt.cli.main'], ['python', '-m', 'dbt.cli.main']];
const keptLines = 30;

/** dbt sees the values in force, wherever they were set, so that it opens the warehouse that was just loaded. */
function environmentFor(
  { warehouse, schemas }: PipelineSettings,
  settings: Settings,
): Record<string, string | undefined> {
  const inherited = settings.names().filter((name) => allowedNames.test(name));
  const { address } = warehouse;
  const kind = address ? 'postgres' : 'duckdb';
  return {
    PATH: process.env.PATH,
    ...Object.fromEntries(inherited.map((name) => [name, settings.get(name) ?? ''])),
    ...Object.fromEntries(
      Object.entries(schemas).map(([layer, name]) => [`AXIOMATIC_SCHEMA_${layer.toUpperCase()}`, name]),
    ),
    AXIOMATIC_WAREHOUSE_SCHEMA: schemas.bronze,
    AXIOMATIC_WAREHOUSE_KIND: kind,
    AXIOMATIC_WAREHOUSE_PATH: warehouse.path,
    AXIOMATIC_DBT_ADAPTER_PACKAGE: `dbt-${kind}`,
    AXIOMATIC_DBT_EXPECTED_PROFILE_TYPE: kind,
    ...(address && {
      AXIOMATIC_WAREHOUSE_HOST: address.host,
      AXIOMATIC_WAREHOUSE_PORT: String(address.port),
      AXIOMATIC_WAREHOUSE_DATABASE: address.database,
      AXIOMATIC_WAREHOUSE_USER: address.user ?? '',
      AXIOMATIC_WAREHOUSE_SSLMODE: address.tls?.sslmode ?? 'prefer',
      // dbt keeps a variable with this prefix out of its logs and compiled files.
      DBT_ENV_SECRET_WAREHOUSE_PASSWORD: address.password ?? settings.get('PGPASSWORD') ?? '',
    }),
  };
}

function redactLine(line: string): string {
  return redact(stripVTControlCharacters(line)).replace(
    /((?:token|password|secret)=|Authorization: (?:Bearer|Basic) )[^\s&]+/gi,
    '$1***',
  );
}

/** Resolves to the exit code, or to undefined when there is no such program. */
function runProgram(
  [program = '', ...args]: string[],
  dbt: DbtSettings,
  env: NodeJS.ProcessEnv,
  deadline: number,
  { signal, onLine }: DbtOptions,
): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: dbt.projectDir, env, signal, stdio: ['ignore', 'pipe', 'pipe'] });
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      child.kill('SIGKILL');
      // A program that dbt started may hold the pipes open.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    }, deadline - Date.now());
    for (const input of [child.stdout, child.stderr])
      createInterface({ input }).on('line', (line) => onLine(redactLine(line)));
    child.on('error', (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      if (error.code === 'ENOENT') resolve(undefined);
      else reject(new TrothError('dbt-unavailable', `dbt did not run: ${describeError(error)}`));
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      if (!isLate) return resolve(code ?? 2);
      const hint = 'Raise transform.timeout_seconds.';
      reject(new TrothError('dbt-timeout', `dbt was stopped after ${dbt.timeoutSeconds} s`, { hint }));
    });
  });
}

/** `dbt run`, then `dbt test`, up to the first that fails. */
export async function runDbt(
  pipeline: PipelineSettings,
  dbt: DbtSettings,
  options: DbtOptions,
): Promise<TransformReport> {
  const started = Date.now();
  const env = environmentFor(pipeline, options.settings);
  const flags = Object.entries({
    'project-dir': dbt.projectDir,
    'profiles-dir': dbt.profilesDir,
    profile: dbt.profileName,
    target: dbt.target,
  }).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, value]));
  let lastLines: string[] = [];
  const onLine = (line: string): void => {
    lastLines = [...lastLines.slice(1 - keptLines), line];
    options.onLine(line);
  };
  const commands: string[] = [];
  let exitCode: number | undefined;
  for (const command of dbt.runsTests ? ['run', 'test'] : ['run']) {
    commands.push(`dbt ${command}`);
    for (const program of programs) {
      lastLines = [];
      exitCode = await runProgram([...program, command, ...flags], dbt, env, started + dbt.timeoutSeconds * 1000, {
        ...options,
        onLine,
      });
      if (lastLines.length === 1 && /No module named '?dbt/.test(lastLines.join())) exitCode = undefined;
      if (exitCode !== undefined) break;
    }
    if (exitCode === undefined) {
      throw new TrothError('dbt-unavailable', 'The data is loaded, but dbt is not installed', {
        hint: `Install it with pip install ${env.AXIOMATIC_DBT_ADAPTER_PACKAGE}, or pass --skip-transforms.`,
      });
    }
    if (exitCode !== 0) break;
  }
  const report = { backend: 'dbt', commands, durationSeconds: (Date.now() - started) / 1000 } as const;
  return exitCode === 0
    ? { ...report, status: 'succeeded' }
    : { ...report, status: 'failed', exitCode, output: lastLines.join('\n') };
}
