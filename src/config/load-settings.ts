// Gathers settings from the config file, the environment and `.env`.

import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { FAILSAFE_SCHEMA, load, mergeTag, nullCoreTag, YAMLException } from 'js-yaml';
import { describeError, TrothError } from '../support/errors.ts';
import { Settings, type SettingValues } from './settings.ts';

export interface SettingsSources {
  /** In place of `./datacontract-config.yaml` or `~/.datacontract/config.yaml`. */
  configFile?: string | undefined;
  cwd?: string | undefined;
  env?: SettingValues | undefined;
}

const largestFile = 1024 * 1024;
const deepestKey = 4;

/** The config file wins over the environment, which wins over the nearest `.env`. `process.env` is left as it is. */
export function loadSettings({ configFile, cwd = process.cwd(), env = process.env }: SettingsSources = {}): Settings {
  const dotEnv = foldersUpFrom(resolve(cwd))
    .map((folder) => join(folder, '.env'))
    .find(isFile);
  const environment = new Settings(env, dotEnv ? readDotEnv(dotEnv) : {});
  const config = configFile
    ? resolve(cwd, configFile)
    : [join(cwd, 'datacontract-config.yaml'), join(env.HOME ?? homedir(), '.datacontract', 'config.yaml')].find(isFile);
  return config ? environment.with(readConfig(config, environment)) : environment;
}

/** The setting that a config field stands for: `postgres_username` is `DATACONTRACT_POSTGRES_USERNAME`. */
export function settingName(field: string): string {
  const name = field.toUpperCase().replace(/[^A-Z0-9]/g, '_');
  return /^(DATACONTRACT|TROTH|AXIOMATIC|ENTROPY_DATA)_/.test(name) ? name : `DATACONTRACT_${name}`;
}

function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

// A folder named `.env` is usually a Python environment, and a folder above ours may be closed to us.
function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

function readText(file: string): string {
  try {
    if (statSync(file).size > largestFile) throw new Error('it is larger than 1 MiB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw new TrothError('settings-unreadable', `Cannot read these settings: ${describeError(error)}`, {
      place: { file },
    });
  }
}

/** Node's own `parseEnv` loses settings after a stray space. The library is loaded only where there is a file. */
function readDotEnv(file: string): SettingValues {
  const { parse }: typeof import('dotenv') = createRequire(import.meta.url)('dotenv');
  return parse(readText(file));
}

function parseConfig(file: string): unknown {
  const text = readText(file);
  if (text.split('\n').every((line) => /^\s*(#|$)/.test(line))) return null;
  try {
    // Every scalar stays text, so the password 007 keeps its zeros.
    return load(text, { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag) });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The exception's own message quotes the file, which holds passwords.
    throw new TrothError('settings-invalid', `This is not valid YAML: ${error.reason}`, {
      place: { file, ...(error.mark && { line: error.mark.line + 1 }) },
    });
  }
}

function readConfig(file: string, environment: Settings): SettingValues {
  const values: Record<string, string> = {};
  const pending: [path: string[], node: unknown][] = [[[], parseConfig(file)]];
  for (const [path, node] of pending) {
    if (node === null) continue;
    if (typeof node === 'string' && path.length > 0) {
      // Expanded on use, so that a variable for one server need not be set to test another.
      const get = (): string => environment.expand(node);
      Object.defineProperty(values, settingName(path.join('_')), { get, configurable: true });
    } else if (typeof node === 'object' && !Array.isArray(node) && path.length < deepestKey && pending.length < 1e5) {
      for (const [key, child] of Object.entries(node)) pending.push([[...path, key], child]);
    } else {
      throw new TrothError('settings-invalid', `${path.join('.') || 'The file'} does not hold settings`, {
        place: { file },
        hint: 'Write sections of single values, such as postgres: {username: reader}',
      });
    }
  }
  return values;
}
