// Finds a resource's local or S3 files.

import { realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { openData } from '../../formats/open-data.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { localPathOf } from '../../storage/local-files.ts';
import { isRemote } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import type { FileResource, FileSource } from '../source-config.ts';
import { changedFiles } from './changed-files.ts';
import type { Extraction, ExtractRequest } from './extraction.ts';

export function openResourceFiles(
  location: string,
  resource: FileResource,
  { baseFolders, settings, scratch, signal }: ExtractRequest,
  endpointUrl?: string,
): Promise<FileSet> {
  const options = { sheet: resource.sheet, endpointUrl };
  const { format } = resource;
  return openData({
    location,
    format,
    baseFolders,
    options,
    expectedColumns: [],
    settings,
    trusted: true,
    scratch,
    signal,
  });
}

function isWithin(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps.split(sep)[0] !== '..' && !isAbsolute(steps);
}

function assertConfined(location: string, paths: string[], folders: string[]): void {
  if (paths.every((path) => folders.some((folder) => isWithin(folder, path)))) return;
  throw new TrothError('path-not-allowed', `${location} is outside the folder that files may be read from`);
}

export async function readFiles(
  source: FileSource,
  resource: FileSource['resources'][number],
  request: ExtractRequest,
): Promise<Extraction> {
  const { path } = resource;
  const { confineTo, known, scratch } = request;
  if (/^https?:/i.test(path)) {
    throw new TrothError('source-invalid', `The resource ${resource.name} is a URL`, { hint: 'Use kind: http_file.' });
  }
  const isConfined = confineTo !== undefined && !isRemote(path);
  // Before the search, so that no message tells what is outside; and after it, since links may lead out.
  if (isConfined) {
    const bases = request.baseFolders.length > 0 ? request.baseFolders : ['.'];
    const candidates = bases.map((base) => resolve(base, localPathOf(path)));
    assertConfined(path, candidates, [resolve(confineTo), realpathSync(confineTo)]);
  }
  const files = await openResourceFiles(path, resource, request, source.endpoint_url);
  if (isConfined) {
    const originals = files.files.map((file) =>
      realOriginal(isWithin(scratch.folder, file.path) ? file.name : file.path),
    );
    assertConfined(path, originals, [realpathSync(confineTo)]);
  }
  return known ? changedFiles(files, resource, known) : { kind: 'files', files };
}

/** For `orders.zip/march.csv`, the archive. */
function realOriginal(name: string): string {
  try {
    return realpathSync(name);
  } catch {
    return realOriginal(resolve(name, '..'));
  }
}
