// Runs a product's Python or TypeScript in a child process.

import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { TrothError } from '../../support/errors.ts';
import { packagePath } from '../../support/package.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { Product } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { snapshotOf } from '../manifest/snapshot.ts';
import { boundsOf, calendarOf, type Period } from '../partitions.ts';

/** What running a product's own code needs. */
export interface CodeHost {
  tenant: string;
  settings: Settings;
  runsCode: boolean;
  log(line: string): void;
  signal?: AbortSignal | undefined;
}

/** What the scripts in `runners/` are asked to do. */
export interface Job {
  function: 'transform' | 'check';
  entrypoint: string;
  /** Table name to file. */
  inputs: Record<string, string>;
  output: string;
  context: Record<string, unknown>;
  columns?: string[];
  integers?: Record<string, string[]>;
}

/** The runners exit with this when trying again cannot help. */
const setupFault = 78;
const passedOn = ['PATH', 'HOME', 'LANG', 'LC_ALL', 'TMPDIR', 'VIRTUAL_ENV', 'PYTHONPATH', 'SYSTEMROOT'];
const memoryPollMs = 50;
const keptOutput = 8192;

export function codeContext(product: Product, period: Period, host: CodeHost): Record<string, unknown> {
  const [start, end] = boundsOf(period, calendarOf(product));
  const identity = { tenant_id: host.tenant, product_name: product.name, product_version: product.version };
  return { ...identity, partition_key: period.key, partition_start: start, partition_end: end };
}

function unpack(product: Product, scratch: Scratch): string {
  const folder = scratch.newPath('-product');
  for (const [path, text] of Object.entries(snapshotOf(product))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return realpathSync(folder);
}

/** Zero where the system has no `/proc`. */
export function residentBytes(pid: number | undefined): number {
  try {
    return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024;
  } catch {
    return 0;
  }
}

/** Runs the job on a copy of the product's files, with no credential in its environment. */
export async function runChild(product: Product, job: Job, host: CodeHost, scratch: Scratch): Promise<void> {
  if (!host.runsCode) {
    throw new TrothError(
      'code-not-trusted',
      `The tenant ${host.tenant} may not run Python or TypeScript (${job.entrypoint})`,
    );
  }
  const { resources, requirements } = product.manifests.compute;
  const memoryLimit = bytesOf(resources.memory);
  const jobFile = scratch.newPath('.json');
  writeFileSync(jobFile, JSON.stringify({ ...job, requirements }));
  const python = host.settings.get('TROTH_PYTHON') ?? 'python3';
  const [program, args]: [string, string[]] = job.entrypoint.endsWith('.py')
    ? [/[/\\]/.test(python) ? resolve(python) : python, ['-B', packagePath('runners', 'logic.py')]]
    : [
        process.execPath,
        [`--max-old-space-size=${Math.ceil(memoryLimit / 2 ** 20)}`, packagePath('runners', 'logic.cjs')],
      ];
  const modules = [resolve('node_modules'), process.env.NODE_PATH ?? []].flat().join(delimiter);
  const env = {
    ...Object.fromEntries(passedOn.map((name) => [name, process.env[name]])),
    TZ: 'UTC',
    NODE_PATH: modules,
  };
  // The runner exits when its stdin closes, so it does not outlive a parent that is killed.
  const child = spawn(program, [...args, jobFile], {
    cwd: unpack(product, scratch),
    env,
    signal: host.signal,
    killSignal: 'SIGKILL',
  });

  let complaint = '';
  let isOverLimit = false;
  child.stdout.setEncoding('utf8').on('data', (text: string) => host.log(text.trimEnd()));
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-keptOutput);
  });
  const watch = setInterval(() => {
    isOverLimit ||= residentBytes(child.pid) > memoryLimit;
    if (isOverLimit) child.kill('SIGKILL');
  }, memoryPollMs);
  const code = await new Promise<number | null>((done, fail) => child.on('close', done).on('error', fail))
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
      throw new TrothError('logic-invalid', `${program} was not found`, {
        hint: 'Set TROTH_PYTHON to a Python 3.10 or later.',
      });
    })
    .finally(() => clearInterval(watch));

  if (code === 0) return complaint ? host.log(complaint.trimEnd()) : undefined;
  if (isOverLimit || complaint.includes('heap out of memory')) throw memoryError(product);
  throw new TrothError(
    code === setupFault ? 'logic-invalid' : 'code-failed',
    complaint.trim() || `${job.entrypoint} crashed`,
  );
}

export function memoryError(product: Product): TrothError {
  const { memory } = product.manifests.compute.resources;
  return new TrothError('memory-limit', `${product.name} needs more than its ${memory} of memory`, {
    hint: 'Raise resources.memory in compute.yaml.',
  });
}
