// What most calls share: their settings, and the contract that they name.

import { loadSettings, settingName } from '../config/load-settings.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import { readOptionsFor } from '../contract-files/load-contract.ts';
import { readDocument } from '../contract-files/read-document.ts';
import { TrothError } from '../support/errors.ts';

export interface Access {
  /** By config field or by full name. They are taken as they are, with no `${VAR}` expansion. */
  settings?: Record<string, string>;
  configFile?: string;
  registryUrl?: string;
  token?: string;
}

export type ContractReference =
  { location: string } | { text: string; fetched?: boolean } | { name: string; version?: string };

export interface ContractAccess {
  settings: Settings;
  signal: AbortSignal;
  jsonSchema?: string | undefined;
  fromRegistry(name: string, version: string | undefined): Promise<Contract>;
}

export const textLabel = '<text>';
const mostKept = 64;
const parsed = new Map<string, Contract>();

/** For Python's `Contract`. */
export const describeContract = ({ id, version, origin: { document, fetched } }: Contract): object => ({
  id,
  version,
  document,
  fetched,
});

export function settingsOf({ settings = {}, configFile, token }: Access): Settings {
  const given = Object.entries(settings).map(([field, value]) => [settingName(field), value]);
  return loadSettings({ configFile }).with({ ...Object.fromEntries(given), ...(token && { TROTH_TOKEN: token }) });
}

/** The text is read anew each time, and parsed only when it has changed. */
export async function contractOf(reference: ContractReference, access: ContractAccess): Promise<Contract> {
  if ('name' in reference) return access.fromRegistry(reference.name, reference.version);
  const location = 'text' in reference ? textLabel : reference.location;
  if (location === '-') throw new TrothError('usage', 'From Python, pass the contract itself in place of "-"');
  const text = 'text' in reference ? reference.text : await readDocument(location, access);
  const isFetchedText = 'text' in reference && reference.fetched === true;
  const key = `${isFetchedText} ${location}\n${text}`;
  const known = access.jsonSchema ? undefined : parsed.get(key);
  if (known) return known;

  const { readLinkedFile, ...options } = await readOptionsFor(location, access);
  let standsAlone = !access.jsonSchema;
  const contract = parseContract(text, {
    ...options,
    readLinkedFile:
      readLinkedFile &&
      ((linked, from) => {
        standsAlone = false;
        return readLinkedFile(linked, from);
      }),
    ...(isFetchedText && { fetched: true, readLinkedFile: undefined }),
  });
  if (parsed.size >= mostKept) parsed.clear();
  if (standsAlone) parsed.set(key, contract);
  return contract;
}
