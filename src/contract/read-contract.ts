// Reads a contract in any format, and lists its problems.

import type { $ZodType } from 'zod/v4/core';
import { TrothError } from '../support/errors.ts';
import {
  formatProblem,
  inFileOrder,
  type Problem,
  problemOf,
  stopsLoading,
  throwIfInvalid,
} from '../support/problems.ts';
import { isRecord } from '../support/records.ts';
import { closest } from '../support/suggest.ts';
import type { YamlNode } from '../support/yaml/node.ts';
import { parseYaml, unlocatedYaml } from '../support/yaml/parse.ts';
import { findProblems, type UnknownKey } from '../support/yaml/problems.ts';
import { readAkad } from './akad/read-akad.ts';
import { akadSchema } from './akad/schema.ts';
import { findContradictions } from './contradictions.ts';
import { readDcs } from './dcs/read-dcs.ts';
import type { ReadLinkedFile } from './dcs/references.ts';
import { dcsSchema } from './dcs/schema.ts';
import { type ContractBody, Findings } from './findings.ts';
import type { Contract } from './model.ts';
import { odcsLegacyKeys } from './odcs/legacy-keys.ts';
import { readOdcs } from './odcs/read-odcs.ts';
import { optionNames } from './odcs/read-property.ts';
import { odcsSchema } from './odcs/schema.ts';

export interface ReadOptions {
  /** A path, a URL or a label, for messages. */
  location: string;
  fetched?: boolean | undefined;
  /** Stands in for the built-in schema's rules on which keys and values may appear. */
  customSchema?: ((document: YamlNode) => Problem[]) | undefined;
  /** For a DCS `$ref` to another file. */
  readLinkedFile?: ReadLinkedFile | undefined;
}

/** `contract` is there unless a problem stops it from loading. */
export interface ReadResult {
  contract?: Contract;
  problems: Problem[];
}

type Format = 'odcs' | 'akad' | 'dcs';
type Reader = (root: YamlNode<never>, findings: Findings, readLinkedFile?: ReadLinkedFile) => ContractBody;

const formats: Record<Format, { schema: $ZodType; read: Reader }> = {
  odcs: { schema: odcsSchema, read: readOdcs },
  akad: { schema: akadSchema, read: readAkad },
  dcs: { schema: dcsSchema, read: readDcs },
};

/** Every problem in a contract's text, and the contract if it can be used. Never throws for bad input. */
export function readContract(text: string, options: ReadOptions): ReadResult {
  return readRoot(() => parseYaml(text, options.location), options);
}

/**
 * Reads a contract from YAML or JSON text. Throws an `InvalidFileError` that lists what stops it from loading.
 *
 * @example
 * const contract = parseContract(text, { location: 'orders.odcs.yaml', fetched: false });
 */
export function parseContract(text: string, options: ReadOptions): Contract {
  return orThrow(readContract(text, options));
}

/** `readContract` for a document that is already parsed, such as a JSON request body. */
export function readContractDocument(document: unknown, options: ReadOptions): ReadResult {
  return readRoot(() => unlocatedYaml(document, options.location), options);
}

/** `parseContract` for a document that is already parsed. */
export function contractFromDocument(document: unknown, options: ReadOptions): Contract {
  return orThrow(readContractDocument(document, options));
}

function orThrow({ contract, problems }: ReadResult): Contract {
  throwIfInvalid('contract-invalid', problems);
  return contract as Contract;
}

function formatOf(root: YamlNode): Format {
  const document = root.value as Record<string, unknown> | null;
  const keys = isRecord(document) ? Object.keys(document) : [];
  const apiVersion = String(document?.apiVersion ?? document?.api_version ?? '');
  const refuse = (message: string, hint: string): TrothError =>
    new TrothError('not-a-contract', message, { place: root.at(['apiVersion']).place, hint });
  if (keys.some((key) => closest(key, ['dataContractSpecification']))) return 'dcs';
  if (document?.kind === 'DataProduct')
    throw refuse('This is a data product, not a contract', 'Give one of its contracts.');
  if (apiVersion.startsWith('datacontract/')) return 'akad';
  if (/^v?2\./.test(apiVersion)) throw refuse(`ODCS ${apiVersion} is not supported`, 'Move the contract to ODCS 3.');
  if (/^v?3/.test(apiVersion)) return 'odcs';
  if (document?.kind === 'DataContract') return keys.includes('metadata') ? 'akad' : 'odcs';
  throw refuse(
    'This is not a data contract',
    'A contract starts with "apiVersion: v3.1.0" and "kind: DataContract". Run "troth init --contract" for an example.',
  );
}

function judgeUnknownKey(format: Format, { key, path, problem }: UnknownKey): Problem | undefined {
  if (format === 'odcs' && path.length > 0) {
    const warning = { ...problem, severity: 'warning' } as const;
    if (Object.hasOwn(odcsLegacyKeys, key)) {
      const message = `"${key}" is not an ODCS 3 key`;
      return { ...warning, code: 'legacy-key', message, hint: `Use "${odcsLegacyKeys[key]}".` };
    }
    const isOption = path.at(-2) === 'properties' && optionNames.some((name) => name === key);
    if (isOption) return { ...warning, code: 'unknown-key', hint: 'Move it under logicalTypeOptions.' };
  }
  // DCS allows extensions at every level.
  const isTolerated = problem.code === 'unknown-key' && (path.length > 0 || format === 'dcs');
  return isTolerated ? { ...problem, severity: 'warning' } : problem;
}

/** The readers cope with these, so the rest of the file is still checked. */
const readableDespite = new Set(['unknown-key', 'misspelt-key', 'legacy-key', 'loose-type', 'unknown-value']);
const isAboutKeys = ({ code }: Problem): boolean => readableDespite.has(code) || code === 'missing-key';

function readRoot(
  parse: () => YamlNode,
  { location, fetched = false, customSchema, readLinkedFile }: ReadOptions,
): ReadResult {
  try {
    const root = parse();
    const custom = customSchema?.(root);
    const format = formatOf(root);
    const { problems: structural } = findProblems(root, formats[format].schema, {
      looseTypes: format === 'odcs' ? 'warn' : 'accept',
      onUnknownKey: (unknown) => judgeUnknownKey(format, unknown),
    });
    if (format === 'akad' && !root.at(['apiVersion']).value && !root.at(['api_version']).value) {
      const hint = 'Add "apiVersion: datacontract/v1".';
      structural.push({
        severity: 'error',
        code: 'missing-key',
        message: 'apiVersion is missing',
        place: root.place,
        hint,
      });
    }
    const mayLack = format === 'odcs' ? /^(id|version) is missing/ : /^apiVersion is missing/;
    const unreadable = structural.filter(({ code, message }) => !readableDespite.has(code) && !mayLack.test(message));
    if (unreadable.length > 0) return { problems: inFileOrder(custom ? [...custom, ...unreadable] : structural) };

    const findings = new Findings(location);
    const body = formats[format].read(root as YamlNode<never>, findings, readLinkedFile);
    findContradictions(body, findings);
    const problems = inFileOrder(
      custom
        ? [...custom, ...findings.problems.filter((found) => !isAboutKeys(found))]
        : [...structural, ...findings.problems],
    );
    if (problems.some(stopsLoading)) return { problems };
    const document = root.value as Record<string, unknown>;
    return {
      contract: { ...body, origin: { location, fetched, format, document, warnings: problems.map(formatProblem) } },
      problems,
    };
  } catch (error) {
    return { problems: [problemOf(error, location)] };
  }
}
