// Tests many contracts side by side.

import { availableParallelism } from 'node:os';
import { join, parse } from 'node:path';
import { errorCheck, newRun } from '../checks/outcome.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { setAside } from '../run/evidence-files.ts';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { redact } from '../support/secrets.ts';
import type { ReportedRun } from './reported-run.ts';
import { type TestOptions, testAndReport } from './test-and-report.ts';

export type ContractSource =
  | { location: string; load(): Contract | Promise<Contract> }
  /** Tests that bring their own run, as a product's fixtures do. */
  | { location: string; run: ReportedRun };

export interface Tested {
  run: ReportedRun;
  /** Unset when it would not load. */
  contract?: Contract;
}

/** Stands for a test that never started. */
export function unstartedRun(location: string, name: string, error: unknown): ReportedRun {
  const place = error instanceof TrothError && error.place?.line !== undefined ? { place: error.place } : {};
  return newRun([errorCheck(name, error, place)], { contractLocation: redact(location) });
}

export interface TestsOptions extends TestOptions {
  /** Gives the contract and settings to test with, once a contract is read. */
  prepare?: ((contract: Contract) => Promise<{ contract: Contract; settings: Settings }>) | undefined;
}

async function testOne(source: ContractSource, options: TestsOptions): Promise<Tested> {
  if ('run' in source) return { run: source.run };
  let contract: Contract;
  let { settings } = options;
  try {
    contract = await source.load();
    if (options.prepare) ({ contract, settings } = await options.prepare(contract));
  } catch (error) {
    options.signal?.throwIfAborted();
    const run = unstartedRun(source.location, 'Read the contract', error);
    return { run: { ...run, logs: setAside(options.failedRows === undefined ? [] : [options.failedRows]) } };
  }
  return {
    contract,
    run: { contractLocation: redact(source.location), ...(await testAndReport(contract, { ...options, settings })) },
  };
}

/** A folder name for each source: its file's name, numbered when that repeats. */
function folderNames(sources: ContractSource[]): string[] {
  const taken = new Set<string>();
  return sources.map(({ location }) => {
    const stem = parse(location).name.replace(/[^\p{L}\p{N}_-]/gu, '_');
    let name = stem;
    for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${stem}-${count}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

/** Tests contracts side by side. `onTested` hears of them in the order given, each as soon as its turn allows. */
export async function testContracts(
  sources: ContractSource[],
  options: TestsOptions,
  onTested: (tested: Tested) => void = () => {},
): Promise<Tested[]> {
  const many = sources.length > 1;
  if (many && options.failedRows) {
    throw new TrothError('usage', `--failed-rows writes one file, and there are ${sources.length} contracts`, {
      hint: 'Test one contract, or use --quarantine, which gives each a folder',
    });
  }
  const folders = many ? folderNames(sources) : ['.'];
  const shares = sources.map(() => 0);
  const advance = (index: number, share: number): void => {
    shares[index] = share;
    options.onProgress?.(shares.reduce((sum, each) => sum + each) / shares.length);
  };
  const results: Tested[] = [];
  let announced = 0;
  const queue = sources.entries();
  const work = async (): Promise<void> => {
    for (const [index, source] of queue) {
      results[index] = await testOne(source, {
        ...options,
        quarantine: options.quarantine && join(options.quarantine, present(folders[index])),
        onProgress: options.onProgress && ((share) => advance(index, share)),
      });
      advance(index, 1);
      for (let next = results[announced]; next; next = results[++announced]) onTested(next);
    }
  };
  // Each run has an engine of its own, so a memory limit holds only if they take turns.
  const lanes = options.memoryLimit || options.explain ? 1 : Math.min(Math.max(availableParallelism(), 3), 6);
  await Promise.all(Array.from({ length: lanes }, work));
  return results;
}
