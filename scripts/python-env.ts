import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where test servers and peers are installed. It is outside the project, so that clones share it. */
export const toolCache: string = process.env.TROTH_TOOL_CACHE ?? join(homedir(), '.cache', 'troth-dev');

/** Set for every peer and test tool. */
export const noTelemetry: Record<string, string> = {
  DO_NOT_TRACK: '1',
  DBT_SEND_ANONYMOUS_USAGE_STATS: 'false',
  RUNTIME__DLTHUB_TELEMETRY: 'false',
  SODA_CORE_TELEMETRY_ENABLED: 'false',
  OTEL_SDK_DISABLED: 'true',
  SCARF_ANALYTICS: 'false',
  AWS_EC2_METADATA_DISABLED: 'true',
};

/** Runs a shell script once per cache, however many processes ask at the same time. */
export function installOnce(folder: string, script: string, args: string[] = []): void {
  const done = `${folder}.done`;
  if (existsSync(done)) return;
  mkdirSync(toolCache, { recursive: true });
  execFileSync(
    'flock',
    [`${folder}.lock`, 'sh', '-ec', `[ -e "$0.done" ] && exit; ${script}; : > "$0.done"`, folder, ...args],
    {
      stdio: ['ignore', 'inherit', 'inherit'],
    },
  );
}

/** The `bin` folder of a virtual environment that holds these PyPI packages, installed on first use. */
export function pythonEnv(name: string, requirements: string[]): string {
  const fingerprint = createHash('sha256').update(requirements.join(' ')).digest('hex').slice(0, 8);
  const folder = join(toolCache, `${name}-${fingerprint}`);
  const uv = join(toolCache, 'uv');
  installOnce(uv, 'python3 -m venv "$0"; "$0/bin/pip" install --quiet --disable-pip-version-check uv');
  installOnce(
    folder,
    'uv="$1/bin/uv"; shift; python3 -m venv --clear --without-pip "$0"; "$uv" pip install --quiet --system-certs --compile-bytecode --python "$0/bin/python" "$@"',
    [uv, ...requirements],
  );
  return join(folder, 'bin');
}

/** Environments that several suites use. */
export const dataContractCli = (): string =>
  pythonEnv('datacontract', ['datacontract-cli[duckdb,postgres,csv,parquet,s3,trino]']);
export const soda = (): string => pythonEnv('soda', ['soda-duckdb', 'soda-postgres']);
export const pythonReaders = (): string =>
  pythonEnv('readers', ['deltalake', 'pyarrow', 'pandas', 'openpyxl', 'pydantic', 'fastavro', 'sqlglot']);
// From 1.12 on, installing dbt-core downloads a parser from outside PyPI.
export const dbt = (): string => pythonEnv('dbt', ['dbt-duckdb', 'dbt-core<1.12']);
export const pyIceberg = (): string => pythonEnv('pyiceberg', ['pyiceberg[pyarrow,sql-sqlite,pyiceberg-core]']);
