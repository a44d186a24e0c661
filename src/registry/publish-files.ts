// Publishes the contracts under some paths.

import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { findContracts, loadContract } from '../contract-files/load-contract.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { BreakingChangeError } from './breaking-change-error.ts';
import type { Publication, PublishOptions, Registry } from './registry.ts';
import { compareVersions } from './version-order.ts';

export type PublishedFile = { path: string } & (
  | Publication
  /** `refused`: the file is at fault. `failed`: the file or the registry could not be reached. */
  | { outcome: 'refused' | 'failed'; code: string; message: string; breaking_changes?: BreakingChangeError['changes'] }
);

const refusals = new Set([
  'contract-invalid',
  'request-invalid',
  'version-exists',
  'breaking-change',
  'literal-secret',
]);
/** These would be the same for every file. */
const fatal = new Set(['http-unreachable', 'unauthenticated', 'forbidden', 'store-unavailable', 'store-too-new']);

function failure(path: string, error: unknown): PublishedFile {
  const code = error instanceof TrothError ? error.code : 'unexpected';
  return {
    path,
    outcome: refusals.has(code) ? 'refused' : 'failed',
    code,
    message: describeError(error),
    ...(error instanceof BreakingChangeError && { breaking_changes: error.changes }),
  };
}

/** Publishes every contract under these paths, older versions first. One that is refused does not stop the rest. */
export async function* publishFiles(
  registry: Registry,
  paths: string[],
  { settings, ...options }: PublishOptions & { settings: Settings },
): AsyncGenerator<PublishedFile> {
  const loaded: { path: string; contract: Contract }[] = [];
  for (const path of await findContracts(paths)) {
    try {
      loaded.push({ path, contract: await loadContract(path, { settings }) });
    } catch (error) {
      yield failure(path, error);
    }
  }
  loaded.sort(
    ({ contract: a }, { contract: b }) =>
      Number(a.id > b.id) - Number(a.id < b.id) || compareVersions(a.version, b.version),
  );
  for (const { path, contract } of loaded) {
    try {
      yield { path, ...(await registry.publishContract(contract, options)) };
    } catch (error) {
      if (error instanceof TrothError && fatal.has(error.code)) throw error;
      yield failure(path, error);
    }
  }
}
