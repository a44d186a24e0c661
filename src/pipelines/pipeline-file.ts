// Reads and checks pipeline.yml.

import { readFileSync } from 'node:fs';
import { Cron } from 'croner';
import * as z from 'zod';
import type { Settings } from '../config/settings.ts';
import { snakeCase } from '../ingest/naming.ts';
import { dispositionOf, resourceFaults, type Source, sourceSchema } from '../ingest/source-config.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { formatProblem, type Problem, throwIfInvalid } from '../support/problems.ts';
import type { YamlNode, YamlPath } from '../support/yaml/node.ts';
import { parseYaml, unlocatedYaml } from '../support/yaml/parse.ts';
import { validateYaml } from '../support/yaml/problems.ts';

function isCron(expression: string): boolean {
  try {
    return new Cron(expression).nextRun() !== null;
  } catch {
    return false;
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const cronSchema = () =>
  z
    .string()
    .refine(
      (text) => text.trim().split(/\s+/).length <= 5 && isCron(text),
      'write a cron expression, such as "0 2 * * *"',
    );

function scheduleSchema() {
  return z.strictObject({
    cron: cronSchema().optional(),
    timezone: z.string().refine(isTimeZone, 'write a time zone, such as Europe/Berlin').optional(),
    max_attempts: z.int().min(1).max(10).optional(),
    retry_delay_seconds: z.number().min(0).max(86_400).optional(),
    timeout_seconds: z.number().positive().max(86_400).optional(),
  });
}

/** When a server runs a deployed pipeline. With no `cron`, it does so only on request. */
export interface Schedule {
  cron?: string | undefined;
  timezone: string;
  max_attempts: number;
  retry_delay_seconds: number;
  timeout_seconds: number;
}

export function scheduleOf({ schedule }: PipelineConfig): Schedule {
  const written = typeof schedule === 'string' ? { cron: schedule } : (schedule ?? {});
  const {
    cron,
    timezone = 'UTC',
    max_attempts = 3,
    retry_delay_seconds = 60,
    timeout_seconds = 7200,
  }: z.output<ReturnType<typeof scheduleSchema>> = written;
  return { cron, timezone, max_attempts, retry_delay_seconds, timeout_seconds };
}

export function pipelineSchema() {
  const text = () => z.string().nullish();
  return z.strictObject({
    source: sourceSchema(),
    schedule: z.union([cronSchema(), scheduleSchema()]).nullish(),
    warehouse: z
      .strictObject({
        kind: text(),
        path: text(),
        url: text(),
        connection: text(),
        lock_timeout_seconds: z.number().min(0).optional(),
        memory_limit_mb: z.int().min(128).optional(),
      })
      .nullish(),
    storage: z
      .strictObject({ kind: text(), path: text(), endpoint_url: text(), retention_days: z.number().min(0).optional() })
      .nullish(),
    schema: z.strictObject({ bronze: text(), silver: text(), gold: text(), analytics: text() }).nullish(),
    transform: z
      .strictObject({
        enabled: z.boolean().nullish(),
        backend: text(),
        dbt_project_dir: text(),
        dbt_profiles_dir: text(),
        dbt_profile_name: text(),
        dbt_target: text(),
        dbt_run_tests: z.boolean().optional(),
        timeout_seconds: z.number().positive().max(604_800).optional(),
      })
      .nullish(),
  });
}

/** Everything in `pipeline.yml` but the source. */
export type PipelineConfig = Omit<z.output<ReturnType<typeof pipelineSchema>>, 'source'>;

export interface PipelineFile {
  source: Source;
  config: PipelineConfig;
  warnings: string[];
}

/** Fills in the variables of every text in place, and gives the places of those that are not set. */
export function expandVariables(
  yaml: YamlNode,
  settings: Settings,
  path: YamlPath = [],
  done = new Set<object>(),
): Problem[] {
  const holder = yaml.at(path).value;
  if (typeof holder !== 'object' || holder === null || done.has(holder)) return [];
  // Aliases share one object, and a variable's value must not be expanded again.
  done.add(holder);
  return Object.entries(holder).flatMap(([name, value]) => {
    const inner = [...path, Array.isArray(holder) ? Number(name) : name];
    if (typeof value !== 'string') return expandVariables(yaml, settings, inner, done);
    const problems: Problem[] = [];
    const expanded = settings.expand(value, ({ name: variable, written }) => {
      if (settings.names().includes(variable)) return '';
      const hint = `Set it, or give a default: \${${variable}:value}.`;
      problems.push({
        severity: 'error',
        code: 'setting-missing',
        message: `${variable} is not set`,
        place: yaml.at(inner).place,
        hint,
      });
      return written;
    });
    Object.assign(holder, { [name]: expanded });
    return problems;
  });
}

/** A connection says where its credentials go, so nothing beside it may say otherwise. */
function addressProblems(source: Source, yaml: YamlNode): Problem[] {
  const problem = (path: string[], message: string): Problem => ({
    severity: 'error',
    code: 'invalid-value',
    message,
    place: yaml.at(path).place,
  });
  if (source.connection !== undefined) {
    const keys = ['host', 'port', 'database', 'username', 'password', 'ssl_mode', 'base_url', 'endpoint_url'].filter(
      (key) => key in source,
    );
    return keys.map((key) => problem([key], `${key} comes from the connection, so it cannot be set here`));
  }
  const isLacking = (source.kind === 'postgres' || source.kind === 'mysql') && !(source.host && source.database);
  return isLacking ? [problem([], `A ${source.kind} source needs a host and a database, or a connection`)] : [];
}

function sourceProblems(source: Source, yaml: YamlNode): Problem[] {
  return [...addressProblems(source, yaml), ...resourceProblems(source, yaml)];
}

function resourceProblems(source: Source, yaml: YamlNode): Problem[] {
  const tables = source.resources.map((resource) => snakeCase(resource.name));
  return source.resources.flatMap((resource, index) => {
    const table = tables[index] ?? '';
    const other = tables.find((name, at) => (name === table ? at < index : table.startsWith(`${name}__`)));
    const isUnsentCursor = source.kind !== 'rest_api' && resource.incremental?.param !== undefined;
    const isTable = source.kind === 'postgres' || source.kind === 'mysql';
    const wouldDouble =
      isTable &&
      !resource.incremental &&
      !resource.load_hints?.write_disposition &&
      dispositionOf(resource) === 'append';
    const faults: [key: string, message: string | false | undefined][] = [
      ['name', other !== undefined && `The table ${table} would clash with those of the resource ${other}`],
      ['name', table.startsWith('_dlt_') && 'Names that start with _dlt_ are kept for bookkeeping'],
      ...resourceFaults(source.kind, resource),
      [
        'name',
        wouldDouble &&
          `Each run reads all of ${resource.name}. Give it a cursor, or set load_hints.write_disposition to replace, merge or append`,
      ],
      ['incremental', isUnsentCursor && 'Only a rest_api cursor takes a param'],
      ['on_breach', resource.on_breach && !resource.contract && 'on_breach needs a contract'],
    ];
    return faults.flatMap(([key, message]): Problem[] =>
      message
        ? [{ severity: 'error', code: 'invalid-value', message, place: yaml.at(['resources', index, key]).place }]
        : [],
    );
  });
}

const ownSections = /^(auth|pagination|incremental|storage)$/;

/** The file's content, which is absent if it has an error, and its problems. Variables are already expanded. */
export function validatePipeline(yaml: YamlNode): {
  data?: z.output<ReturnType<typeof pipelineSchema>>;
  problems: Problem[];
} {
  // axiomatic-engine ignores unknown keys, so in its sections only one that is close to a known key stops the run.
  const { data, problems } = validateYaml(yaml, pipelineSchema(), {
    onUnknownKey: ({ problem, path }) =>
      problem.code === 'misspelt-key' || ownSections.test(String(path.at(-1)))
        ? problem
        : { ...problem, severity: 'warning' },
  });
  return data ? { data, problems: [...problems, ...sourceProblems(data.source, yaml.at(['source']))] } : { problems };
}

export function readPipelineText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    throw new TrothError(
      'pipeline-unreadable',
      isMissing ? `There is no file at ${file}` : `${file} cannot be read: ${describeError(cause)}`,
      {
        hint: isMissing ? 'Name it with --config, or start one with troth init --pipeline NAME.' : undefined,
        cause,
      },
    );
  }
}

export const readPipelineYaml = (file: string): YamlNode => parseYaml(readPipelineText(file), file);

export function readPipelineFile(file: string, settings: Settings): PipelineFile {
  const yaml = readPipelineYaml(file);
  throwIfInvalid('pipeline-invalid', expandVariables(yaml, settings));
  const { data, problems } = validatePipeline(yaml);
  throwIfInvalid('pipeline-invalid', problems);
  const { source, ...config } = data as NonNullable<typeof data>;
  return { source, config, warnings: problems.map(formatProblem) };
}

const hookNames = ['auth_hook', 'pagination_strategy', 'resource_normaliser'];

/** Checks a source that code has written, as `pipeline.yml` is checked. */
export function buildSource<Definition extends Source>(definition: Definition): Definition {
  const isHook = ([key, value]: [string, unknown]): boolean =>
    definition.kind === 'rest_api' && hookNames.includes(key) && (value === undefined || typeof value === 'function');
  const resources = Array.isArray(definition.resources)
    ? definition.resources.map((resource) =>
        Object.fromEntries(Object.entries(resource).filter((entry) => !isHook(entry))),
      )
    : definition.resources;
  const yaml = unlocatedYaml({ ...definition, resources }, 'buildSource');
  const { data, problems } = validateYaml(yaml, sourceSchema());
  throwIfInvalid('source-invalid', data ? sourceProblems(data, yaml) : problems);
  return definition;
}
