// The calls behind `troth.infer`, `troth.diff` and `troth.check`.

import { compareContracts } from '../contract/diff/contract-diff.ts';
import type { Contract } from '../contract/model.ts';
import { readContract } from '../contract/read-contract.ts';
import { type CheckedFile, checkContract } from '../contract-files/check-contract.ts';
import { readOptionsFor } from '../contract-files/load-contract.ts';
import type { InferOptions } from '../infer/options.ts';
import { checkExitCode, renderCheckedFile } from '../report/checked-files.ts';
import { renderDiffText } from '../report/contract-diffs.ts';
import { TrothError } from '../support/errors.ts';
import { type Access, type ContractReference, contractOf, describeContract, settingsOf, textLabel } from './access.ts';
import { type CallerData, openCallerSource } from './caller-source.ts';
import type { Call } from './channel.ts';

export function loadReference(reference: ContractReference, access: Access, { signal }: Call): Promise<Contract> {
  const settings = settingsOf(access);
  const fromRegistry = async (name: string, version: string | undefined): Promise<Contract> =>
    (await import('../registry/open-registry.ts')).withRegistry({ url: access.registryUrl, settings }, (registry) =>
      registry.getContract(name, version),
    );
  return contractOf(reference, { settings, signal, fromRegistry });
}

export async function infer(
  request: Access &
    Pick<InferOptions, 'name' | 'as' | 'tables' | 'strictness'> &
    ({ path: string } | { held: CallerData }),
  call: Call,
): Promise<object> {
  const { inferFrom } = await import('../infer/infer-contract.ts');
  const { name, as, tables, strictness } = request;
  const { contract, text, notes } = await inferFrom(
    'path' in request ? request.path : { open: (context) => openCallerSource(request.held, {}, call, context) },
    { name, as, tables, strictness, settings: settingsOf(request), signal: call.signal },
  );
  return { ...describeContract(contract), text, notes: notes.map(({ path, message }) => `${path}: ${message}`) };
}

export async function diff(
  request: Access & { old: ContractReference; new: ContractReference },
  call: Call,
): Promise<object> {
  const found = compareContracts(
    await loadReference(request.old, request, call),
    await loadReference(request.new, request, call),
  );
  return { ...found, text: renderDiffText([found], false) };
}

export async function check(
  request: Access & { contract: Exclude<ContractReference, { name: string }>; strict: boolean },
  { signal }: Call,
): Promise<object> {
  const { contract, strict } = request;
  const options = { settings: settingsOf(request), signal };
  if ('location' in contract && contract.location === '-')
    throw new TrothError('usage', 'From Python, pass the contract itself in place of "-"');
  const file: CheckedFile =
    'text' in contract
      ? { location: textLabel, ...readContract(contract.text, await readOptionsFor(textLabel, options)) }
      : await checkContract(contract.location, options);
  if (file.unreadable) throw new TrothError('contract-unreadable', file.unreadable);
  return {
    isValid: checkExitCode([file], { strict }) === 0,
    problems: file.problems,
    text: renderCheckedFile(file, { strict }),
  };
}
