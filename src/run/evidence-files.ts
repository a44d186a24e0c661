// The names of the files for quarantined and failed rows.

import { renameSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { LogEntry } from '../checks/run.ts';
import { describeError } from '../support/errors.ts';
import type { RunOptions } from './options.ts';

const fileNameOf = (model: string): string => model.replace(/[^\p{L}\p{N}_-]+/gu, '_');

export function quarantineFiles(folder: string, model: string): [accepted: string, rejected: string] {
  const start = join(folder, fileNameOf(model));
  return [`${start}.accepted.parquet`, `${start}.rejected.parquet`];
}

export function failedRowsFile(path: string, model: string, isOneOfMany: boolean): string {
  const suffix = extname(path);
  return isOneOfMany ? `${path.slice(0, path.length - suffix.length)}.${fileNameOf(model)}${suffix}` : path;
}

/** The files in which a run of these tables hands back rows. */
export function evidenceFiles({ failedRows, quarantine }: RunOptions, models: string[]): string[] {
  return models.flatMap((model) => [
    ...(failedRows === undefined ? [] : [failedRowsFile(failedRows, model, models.length > 1)]),
    ...(quarantine === undefined ? [] : quarantineFiles(quarantine, model)),
  ]);
}

/** An earlier run's rows must not pass for those of a run that wrote none. They may be its input, so they are kept. */
export function setAside(paths: string[]): LogEntry[] {
  const warn = (message: string): LogEntry[] => [{ level: 'WARN', message, timestamp: new Date().toISOString() }];
  return paths.flatMap((path) => {
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
      renameSync(path, `${path}.stale`);
      return warn(`${path} is not from this run, and is now ${path}.stale`);
    } catch (error) {
      return warn(`${path} is not from this run, and could not be moved: ${describeError(error)}`);
    }
  });
}
