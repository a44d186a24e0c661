// Finds the file of an embedded database.

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { TrothError } from '../../support/errors.ts';
import type { ServerSettings } from './server-settings.ts';

/** A relative path is taken from the working directory, or from the contract's folder when nothing is there. */
export function findDatabaseFile(written: string, { server, fetched }: ServerSettings): string {
  const besideContract = server.place && !fetched ? [resolve(dirname(server.place.file), written)] : [];
  const path = [resolve(written), ...besideContract].find((candidate) => existsSync(candidate));
  if (path === undefined)
    throw new TrothError('file-missing', `There is no database file ${resolve(written)}`, { place: server.place });
  return path;
}
