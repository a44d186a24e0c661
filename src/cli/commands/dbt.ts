// `troth dbt`: keeps a dbt project in step with contracts.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { loadSettings } from '../../config/load-settings.ts';
import type { Contract } from '../../contract/model.ts';
import { findContracts, loadContract } from '../../contract-files/load-contract.ts';
import { readProjectFiles } from '../../convert/dbt/properties.ts';
import { syncProject, withExposures } from '../../convert/dbt/sync.ts';
import { formatNotes } from '../../convert/note.ts';
import { counted } from '../../report/wording.ts';
import { writeWhole } from '../../support/write-file.ts';
import { defineCommand, interrupted, printJson } from '../define-command.ts';

interface SyncFlags {
  projectDir: string;
  check?: boolean;
  exposures?: boolean;
  dialect?: string;
  json?: boolean;
}

const textAt = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');

async function sync(paths: string[], { projectDir, check, exposures, dialect, json }: SyncFlags): Promise<void> {
  const files = readProjectFiles(projectDir);
  const contracts = new Map<string, Contract>();
  for (const location of await findContracts(paths))
    contracts.set(location, await loadContract(location, { settings: loadSettings(), signal: interrupted }));
  const { changed, notes } = syncProject(files, [...contracts.values()], dialect);
  const texts = [...changed].map(([path, text]) => [join(projectDir, path), text] as const);
  for (const [location, contract] of exposures ? contracts : []) {
    const isEditable = contract.origin.format === 'odcs' && /\.ya?ml$/i.test(location) && existsSync(location);
    if (isEditable) texts.push([location, withExposures(textAt(location), contract, files)]);
    else notes.push({ path: contract.id, message: 'its exposures, since it is not a local ODCS file in YAML' });
  }
  const due = texts.filter(([path, text]) => textAt(path) !== text);
  if (!json && notes.length > 0) console.error(formatNotes('Not expressed in dbt', notes));
  for (const [path, text] of due) {
    if (!check) writeWhole(path, text);
    if (json) continue;
    console.log(
      check ? createTwoFilesPatch(path, path, textAt(path), text).replace(/^.*?(?=^---)/ms, '') : `Updated ${path}`,
    );
  }
  if (json) printJson({ inStep: due.length === 0, files: due.map(([path]) => path), notes });
  else if (due.length === 0) console.log(`The project is in step with ${counted(contracts.size, 'contract')}.`);
  else if (check) console.log(`${counted(due.length, 'file')} would change. Run the command without --check.`);
  if (check && due.length > 0) process.exitCode = 1;
}

export const main = defineCommand(
  'dbt',
  ['troth dbt sync contracts --project-dir transform', 'troth dbt sync contracts --check --exposures'],
  (command) =>
    command
      .command('sync')
      .description("add contracts' columns, descriptions and tests to the project's own YAML")
      .argument('[contracts...]', 'files or folders')
      .option('--project-dir <folder>', 'where dbt_project.yml is', '.')
      .option('--check', 'change nothing, show the difference, and exit 1 if there is one')
      .option('--exposures', "also write the project's exposures into the contracts, as their consumers")
      .option('--dialect <name>', "how names and values are quoted (default: the server's, or duckdb)")
      .action((paths: string[], flags: SyncFlags) => sync(paths, { ...flags, json: command.opts().json })),
);
