import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { noTelemetry, pythonEnv } from '../../../scripts/python-env.ts';
import { buildWheels } from '../../../scripts/python-wheels.ts';
import { packageFolder, requirements, run as runIn, wheelBuilder } from '../../python/tests/environment.ts';

export const providerFolder: string = fileURLToPath(new URL('..', import.meta.url));

export const airflow3 = (): string =>
  pythonEnv('airflow3', ['apache-airflow~=3.1', 'ruff', 'mypy', 'pytest', 'boto3', 'pyspark', ...requirements]);
export const airflow2 = (): string =>
  pythonEnv('airflow2', ['apache-airflow~=2.11.0', 'pytest', 'boto3', ...requirements]);
export const airflowWithPeer = (): string =>
  pythonEnv('airflow-peer', ['apache-airflow~=3.1', 'airflow-provider-datacontract[duckdb,postgres]', ...requirements]);

export const run = (command: string[], env: NodeJS.ProcessEnv, cwd = providerFolder): Promise<string> =>
  runIn(command, env, cwd);

/** Builds the wheels of Troth and the provider, and installs them under `folder`. */
export async function installProvider(folder: string): Promise<void> {
  const built = join(folder, 'wheels');
  buildWheels(['troth', 'airflow'], built, wheelBuilder());
  const wheels = readdirSync(built).map((name) => join(built, name));
  const flags = ['--quiet', '--no-deps', '--no-index', '--no-compile', '--target', join(folder, 'python')];
  await run([wheelBuilder(), '-m', 'pip', 'install', ...flags, ...wheels], process.env);
}

/** The environment of an Airflow that is installed in `bin`, keeps its state in `home`, and has the provider. */
export function airflowEnv(bin: string, home: string, installed: string): NodeJS.ProcessEnv {
  return {
    ...noTelemetry,
    PATH: [bin, join(installed, 'bin'), process.env.PATH].join(':'),
    PYTHONPATH: [join(installed, 'python'), join(providerFolder, 'tests'), join(packageFolder, 'tests')].join(':'),
    PYTHONDONTWRITEBYTECODE: '1',
    SPARK_LOCAL_IP: '127.0.0.1',
    HOME: home,
    AIRFLOW_HOME: home,
    TROTH_HOME: join(home, 'troth'),
    AIRFLOW__CORE__DAGS_FOLDER: join(providerFolder, 'tests', 'dags'),
    AIRFLOW__CORE__LOAD_EXAMPLES: 'false',
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: 'false',
    AIRFLOW__USAGE_DATA_COLLECTION__ENABLED: 'false',
  };
}
