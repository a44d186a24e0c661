import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import { appendsAllThatComes, dispositionOf, type FileSource } from '../source-config.ts';
import type { Extraction, FileMark, Fingerprints } from './extraction.ts';

type Resource = FileSource['resources'][number];

/** Of the whole file, or of its first `bytes`. */
export async function contentHashOf(path: string, bytes = Number.POSITIVE_INFINITY): Promise<string> {
  const hash = createHash('sha1');
  await pipeline(createReadStream(path, { highWaterMark: 2 ** 20, end: bytes - 1 }), hash);
  return hash.digest('hex');
}

const placeOf = ({ under, name }: FileMark): string => JSON.stringify([under, name]);
const contentOf = ({ name, hash }: FileMark): string => `${hash} ${name}`;

/** How much of a changed file was appended before. A file that has not simply grown may repeat any of its rows. */
async function loadedBytesOf(file: DataFile, earlier: FileMark | undefined, resource: Resource): Promise<number> {
  if (!earlier?.size) return 0;
  if ((await contentHashOf(file.path, earlier.size)) === earlier.hash) return earlier.size;
  if (resource.on_rewrite === 'append') return 0;
  throw new TrothError(
    'file-rewritten',
    `${file.name} was rewritten after it was loaded, so appending it could double rows`,
    {
      hint: 'Merge by a primary_key, use a cursor, or replace. If each version holds only new rows, set on_rewrite: append.',
    },
  );
}

/** `replace` needs every file when one has changed. The others need only the files that are new or changed. */
export async function changedFiles(found: FileSet, resource: Resource, known: Fingerprints): Promise<Extraction> {
  const before = known.files ?? [];
  const loaded = new Set(before.map(contentOf));
  const marks = new Map(before.map((mark) => [placeOf(mark), mark]));
  const [present, changed, loadedBytes]: [FileMark[], DataFile[], Map<DataFile, number>] = [[], [], new Map()];
  for (const file of found.files) {
    const mark = {
      under: resource.path,
      name: relative(found.location, file.name) || basename(file.name),
      size: statSync(file.path).size,
      hash: await contentHashOf(file.path),
    };
    present.push(mark);
    if (loaded.has(contentOf(mark))) continue;
    changed.push(file);
    const bytes = appendsAllThatComes(resource) ? await loadedBytesOf(file, marks.get(placeOf(mark)), resource) : 0;
    if (bytes > 0) loadedBytes.set(file, bytes);
  }
  if (dispositionOf(resource) === 'replace') {
    const isSame = changed.length === 0 && before.length === present.length;
    return isSame ? { kind: 'unchanged' } : { kind: 'files', files: found, fingerprints: { files: present } };
  }
  for (const mark of present) marks.set(placeOf(mark), mark);
  const fingerprints = { files: [...marks.values()] };
  if (changed.length > 0) return { kind: 'files', files: { ...found, files: changed }, loadedBytes, fingerprints };
  return marks.size > before.length ? { kind: 'unchanged', fingerprints } : { kind: 'unchanged' };
}
