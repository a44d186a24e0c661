// The body of `diff`.

import { existsSync, statSync } from 'node:fs';
import { loadSettings } from '../config/load-settings.ts';
import { isBreaking } from '../contract/diff/change.ts';
import { type ContractDiff, compareContracts } from '../contract/diff/contract-diff.ts';
import type { Contract } from '../contract/model.ts';
import type { FolderDiff } from '../contract-files/diff-folders.ts';
import { loadContract } from '../contract-files/load-contract.ts';
import { flatChanges, renderDiffMarkdown, renderDiffText } from '../report/contract-diffs.ts';
import { wantsColour } from '../report/terminal.ts';
import { printable } from '../report/wording.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';
import { interrupted, printJson } from './define-command.ts';

export interface DiffFlags {
  old?: string;
  new?: string;
  name?: string;
  oldVersion?: string;
  newVersion?: string;
  registryUrl?: string;
  token?: string;
  against?: string;
  configFile?: string;
  output: 'text' | 'json' | 'full-json' | 'markdown';
  failOn: 'breaking' | 'version' | 'never';
  json?: boolean;
}

type Outcome = FolderDiff & { isSet: boolean };

const usage = (message: string): TrothError =>
  new TrothError('usage', message, { hint: 'Run troth diff --help for examples.' });
const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();
const pair = (old: Contract, next: Contract): Outcome => ({
  diffs: [compareContracts(old, next)],
  errors: [],
  isSet: false,
});

function load(location: string, { configFile }: DiffFlags): Promise<Contract> {
  const settings = isRemote(location) ? loadSettings({ configFile }) : undefined;
  return loadContract(location, { settings, signal: interrupted });
}

async function compareInRegistry(name: string, files: string[], flags: DiffFlags): Promise<Outcome> {
  const [file, another] = files;
  const isComplete = file === undefined ? flags.oldVersion && flags.newVersion : !flags.newVersion && !another;
  if (!isComplete || flags.old) throw usage('With --name, give --old-version and --new-version, or one new file');
  const local = file === undefined ? undefined : await load(file, flags);
  const { withRegistry } = await import('../registry/open-registry.ts');
  const access = {
    url: flags.registryUrl,
    token: flags.token,
    settings: loadSettings({ configFile: flags.configFile }),
  };
  return withRegistry(access, async (registry) =>
    pair(
      await registry.getContract(name, flags.oldVersion),
      local ?? (await registry.getContract(name, flags.newVersion)),
    ),
  );
}

async function compare(paths: string[], flags: DiffFlags): Promise<Outcome> {
  const files = [flags.old, ...paths, flags.new].filter((file) => file !== undefined);
  if (flags.name === undefined && (flags.oldVersion || flags.newVersion))
    throw usage('--old-version and --new-version need --name');
  if (flags.against !== undefined) {
    if (flags.name ?? flags.old ?? flags.new) throw usage('--against takes paths, not --name, --old or --new');
    const { diffAgainstGit } = await import('../contract-files/diff-folders.ts');
    return { ...(await diffAgainstGit(flags.against, paths.length > 0 ? paths : ['.'])), isSet: true };
  }
  if (flags.name !== undefined) return compareInRegistry(flags.name, files, flags);
  const [old, next, third] = files;
  if (old === undefined || next === undefined || third !== undefined) throw usage('Give an old and a new contract');
  if (old === '-' && next === '-') throw usage('Only one contract can come from stdin');
  if (!isFolder(old) || !isFolder(next)) return pair(await load(old, flags), await load(next, flags));
  return { ...(await (await import('../contract-files/diff-folders.ts')).diffFolders(old, next)), isSet: true };
}

function isRefused({ changes, version }: ContractDiff, failOn: DiffFlags['failOn']): boolean {
  if (failOn === 'version' && version) return !version.hasRequiredBump;
  return failOn !== 'never' && changes.some(isBreaking);
}

export async function runDiff(paths: string[], flags: DiffFlags): Promise<void> {
  const { diffs, errors, isSet } = await compare(paths, flags);
  for (const error of errors) console.error(`Error: ${error.split('\n').map(printable).join('\n')}`);
  process.exitCode = diffs.some((diff) => isRefused(diff, flags.failOn)) ? 1 : errors.length > 0 ? 2 : 0;
  const output = flags.json && flags.output !== 'full-json' ? 'json' : flags.output;
  if (output === 'json') printJson(flatChanges(diffs, isSet));
  else if (output === 'full-json') printJson({ contracts: diffs, errors });
  else if (output === 'markdown') process.stdout.write(renderDiffMarkdown(diffs, errors));
  else if (errors.length === 0 || diffs.some(({ changes }) => changes.length > 0)) {
    process.stdout.write(renderDiffText(diffs, wantsColour(process.stdout)));
  }
}
