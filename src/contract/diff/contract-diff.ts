// Compares contracts and sets of them, with version advice.

import type { Contract } from '../model.ts';
import { type Change, change } from './change.ts';
import { diffContracts } from './diff-contracts.ts';
import { handlingChanges } from './diff-handling.ts';
import { adviseVersion, type VersionAdvice } from './versions.ts';

/** What became of one contract. */
export interface ContractDiff {
  contract: string;
  location: string;
  status: 'added' | 'deleted' | 'changed' | 'unchanged';
  oldVersion?: string;
  newVersion?: string;
  changes: Change[];
  /** Absent when the contract was added or deleted. */
  version?: VersionAdvice;
}

export function compareContracts(old: Contract, next: Contract): ContractDiff {
  const promised = diffContracts(old, next);
  const changes = [...promised, ...handlingChanges(old, next)];
  return {
    contract: next.id,
    location: next.origin.location,
    status: changes.length > 0 ? 'changed' : 'unchanged',
    oldVersion: old.version,
    newVersion: next.version,
    changes,
    version: adviseVersion(old.version, next.version, promised),
  };
}

function deleted({ id, version, origin, consumers }: Contract): ContractDiff {
  const teams = [...new Set(consumers.flatMap(({ team, email }) => team ?? email ?? []))];
  const removal = {
    ...change('removed', true, 'contract', 'contract deleted', undefined),
    ...(teams.length > 0 && { affected_consumers: teams }),
  };
  return { contract: id, location: origin.location, status: 'deleted', oldVersion: version, changes: [removal] };
}

function added({ id, version, origin }: Contract): ContractDiff {
  const addition = change('added', false, 'contract', 'contract added', undefined);
  return { contract: id, location: origin.location, status: 'added', newVersion: version, changes: [addition] };
}

/** Two sets of contracts, each by its path. A contract is followed when it moves to another file or changes its id. */
export function compareContractSets(olds: Map<string, Contract>, nexts: Map<string, Contract>): ContractDiff[] {
  const [gone, fresh] = [new Map(olds), new Map(nexts)];
  const diffs: ContractDiff[] = [];
  const keys: ((path: string, contract: Contract) => string)[] = [
    (path, { id }) => `${path}\n${id}`,
    (_, { id, version }) => `${id}\n${version}`,
    (_, { id }) => id,
    (path) => path,
  ];
  for (const keyOf of keys) {
    const paths = new Map(Array.from(fresh, ([path, contract]) => [keyOf(path, contract), path]));
    for (const [path, old] of gone) {
      const successorPath = paths.get(keyOf(path, old)) ?? '';
      const successor = fresh.get(successorPath);
      if (!successor) continue;
      diffs.push(compareContracts(old, successor));
      gone.delete(path);
      fresh.delete(successorPath);
    }
  }
  return [...diffs, ...Array.from(gone.values(), deleted), ...Array.from(fresh.values(), added)].sort(
    (a, b) => Number(a.location > b.location) - Number(a.location < b.location),
  );
}
