// Checks a pipeline file without running it.

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { type CheckedFile, checkContract } from '../contract-files/check-contract.ts';
import { type Source, sourceName } from '../ingest/source-config.ts';
import { candidatePaths } from '../storage/local-files.ts';
import { isRemote } from '../storage/object-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { inFileOrder, type Problem, problemOf } from '../support/problems.ts';
import type { YamlNode } from '../support/yaml/node.ts';
import { expandVariables, readPipelineYaml, validatePipeline } from './pipeline-file.ts';
import { asVariables, dbtToRun, resolveSettings } from './pipeline-settings.ts';

const hasVariable = (value: unknown): boolean => JSON.stringify(value).includes('${');

async function contractProblems(source: Source, yaml: YamlNode, folder: string): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [index, { contract }] of source.resources.entries()) {
    if (contract === undefined || isRemote(contract) || hasVariable(contract)) continue;
    const path = candidatePaths(contract, [process.cwd(), folder]).find(existsSync) ?? contract;
    const { problems: own, unreadable } = await checkContract(path);
    const { place } = yaml.at(['source', 'resources', index, 'contract']);
    problems.push(...own);
    if (unreadable) problems.push({ severity: 'error', code: 'contract-unreadable', message: unreadable, place });
  }
  return problems;
}

/** Finds what would stop a run before its first request. A variable need not be set where this is run. */
export async function checkPipeline(location: string, settings: Settings): Promise<CheckedFile> {
  const checked: CheckedFile = { location, problems: [] };
  const folder = dirname(resolve(location));
  try {
    const yaml = readPipelineYaml(location);
    expandVariables(yaml, settings);
    const { data, problems } = validatePipeline(yaml);
    checked.problems.push(...inFileOrder(problems));
    if (!data) return checked;
    checked.id = sourceName(data.source);
    checked.problems.push(...(await contractProblems(data.source, yaml, folder)));
    const known = Object.entries(asVariables(data, folder)).filter(([, value]) => value && !hasVariable(value));
    const resolved = resolveSettings({}, settings, Object.fromEntries(known), process.cwd());
    if (!hasVariable(data.transform ?? {})) dbtToRun(resolved);
  } catch (error) {
    if (error instanceof TrothError && error.code === 'pipeline-unreadable') checked.unreadable = describeError(error);
    else checked.problems.push(problemOf(error, location));
  }
  return checked;
}
