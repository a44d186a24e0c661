// The files that a deployment of a pipeline keeps, and what they must say to be deployed.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Settings } from '../../config/settings.ts';
import { isLiteralSecret } from '../../connections/connection-types.ts';
import type { Contract } from '../../contract/model.ts';
import { parseContract } from '../../contract/read-contract.ts';
import { readLocalDocument } from '../../contract-files/read-document.ts';
import type { Source } from '../../ingest/source-config.ts';
import { candidatePaths } from '../../storage/local-files.ts';
import { isRemote } from '../../storage/object-store.ts';
import { walkFolder } from '../../storage/walk-folder.ts';
import { TrothError } from '../../support/errors.ts';
import { throwIfInvalid } from '../../support/problems.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { expandVariables, type PipelineConfig, readPipelineText, validatePipeline } from '../pipeline-file.ts';

export interface PipelineBundle {
  /** `pipeline.yml`, with its variables unexpanded. */
  pipeline: string;
  /** By each resource's `contract`, as it is written. */
  contracts: Record<string, string>;
  /** The dbt project with its `profiles.yml`, by path. */
  dbt: Record<string, string>;
}

export interface OpenBundle {
  name: string;
  source: Source;
  config: PipelineConfig;
}

export const undeployable = (cause: string, hint?: string): TrothError =>
  new TrothError('pipeline-undeployable', `The pipeline cannot be deployed: ${cause}`, { hint });

/** Without `settings`, a variable takes its default or stays as it is written. */
export function openBundle({ pipeline }: Pick<PipelineBundle, 'pipeline'>, settings?: Settings): OpenBundle {
  const yaml = parseYaml(pipeline, 'pipeline.yml');
  const unset = expandVariables(yaml, settings ?? new Settings());
  if (settings) throwIfInvalid('pipeline-invalid', unset);
  const { data, problems } = validatePipeline(yaml);
  throwIfInvalid('pipeline-invalid', problems);
  const { source, ...config } = data as NonNullable<typeof data>;
  const { name = '', kind, connection, resources } = source;
  if (!/^[a-z][a-z0-9]*([_-][a-z0-9]+)*$/.test(name) || name.length > 63) {
    throw undeployable(
      'source.name must be lower-case letters and digits, with single hyphens or underscores between them',
    );
  }
  // A driver with no credentials of its own would look for those of the server.
  const needsOne =
    ['s3', 'postgres', 'mysql'].includes(kind) ||
    resources.some((resource) => 'path' in resource && isRemote(resource.path));
  if (needsOne && connection === undefined)
    throw undeployable('its source must name a stored connection', 'See troth connection create.');
  if (config.warehouse?.url)
    throw undeployable('a PostgreSQL warehouse must name a stored connection in place of its url');
  return { name, source, config };
}

/** As fetched ones, they can refer to no file and take no credentials. */
export function contractsOf({ contracts }: PipelineBundle, source: Source): Map<string, Contract> {
  const written = source.resources.flatMap(({ contract }) => contract ?? []);
  return new Map(
    written.map((location) => {
      const text = Object.hasOwn(contracts, location) ? contracts[location] : undefined;
      if (text === undefined) throw undeployable(`the contract ${location} was not deployed with it`);
      return [location, parseContract(text, { location, fetched: true })];
    }),
  );
}

export function assertHoldsNoSecret({ pipeline, dbt }: PipelineBundle): void {
  const withoutTemplates = (text: string): string => text.replace(/\{\{.*?\}\}/g, '${TEMPLATE}');
  const texts = { 'pipeline.yml': pipeline, 'profiles.yml': withoutTemplates(dbt['profiles.yml'] ?? '{}') };
  const [file] = Object.entries(texts).find(([name, text]) => isLiteralSecret(parseYaml(text, name).value)) ?? [];
  if (file)
    throw undeployable(
      `${file} holds a credential, which would be stored as it is`,
      'Keep it in a connection or a variable.',
    );
}

function dbtFiles({ transform }: PipelineConfig, folder: string): Record<string, string> {
  if (!transform?.enabled || !transform.dbt_project_dir) return {};
  const project = resolve(folder, transform.dbt_project_dir);
  const paths = walkFolder(project).filter(
    (path) => /\.(sql|ya?ml|csv|md|py)$/.test(path) && !/^(target|logs)\/|(^|\/)\./.test(path),
  );
  const files = paths.map((path) => [path, readFileSync(join(project, path), 'utf8')]);
  const profiles = join(resolve(folder, transform.dbt_profiles_dir ?? project), 'profiles.yml');
  return { ...Object.fromEntries(files), 'profiles.yml': readLocalDocument(profiles) };
}

export function readBundle(file: string): PipelineBundle {
  const [pipeline, folder] = [readPipelineText(file), dirname(resolve(file))];
  const { source, config } = openBundle({ pipeline });
  const contracts = source.resources.flatMap(({ contract }) => {
    if (contract === undefined) return [];
    if (isRemote(contract)) throw undeployable(`the contract ${contract} is not a local file`);
    return [
      [contract, readLocalDocument(candidatePaths(contract, [process.cwd(), folder]).find(existsSync) ?? contract)],
    ];
  });
  return { pipeline, contracts: Object.fromEntries(contracts), dbt: dbtFiles(config, folder) };
}
