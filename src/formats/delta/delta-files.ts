// Opens a Delta table as files to check.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FileRequest, FileSet } from '../../storage/data-file.ts';
import { candidatePaths, localPathOf } from '../../storage/local-files.ts';
import { isRemote } from '../../storage/object-store.ts';
import { unreadableAs } from '../unreadable.ts';
import { type AsOf, DeltaTable, parseAsOf } from './delta-table.ts';
import { logFolder } from './log.ts';

function tableLocation({ location, baseFolders }: FileRequest): string {
  if (isRemote(location)) return location;
  const candidates = candidatePaths(localPathOf(location), baseFolders);
  return candidates.find((folder) => existsSync(join(folder, logFolder))) ?? candidates[0] ?? location;
}

function declaredVersion({ options }: FileRequest): AsOf | undefined {
  const declared = options.versionAsOf ?? options.timestampAsOf;
  return declared === undefined || declared === null ? undefined : parseAsOf(String(declared));
}

/** A Delta table's rows: as of `asOf`, else the server's `versionAsOf` or `timestampAsOf`, else the latest. */
export async function openDeltaFiles(request: FileRequest, asOf = declaredVersion(request)): Promise<FileSet> {
  const table = await DeltaTable.open(tableLocation(request), request);
  return table
    .snapshot(asOf)
    .then((snapshot) => table.files(snapshot, request.scratch, request))
    .catch(unreadableAs('a Delta table', request.location));
}
