// Tells by their content which files are new, which have grown and which are loaded, whatever they are called now.

import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { basename, relative } from 'node:path';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import { dispositionOf, type FileSource, readsSnapshots } from '../source-config.ts';
import type { Extraction, FileMark, Fingerprints } from './extraction.ts';

type Resource = FileSource['resources'][number];

interface Found {
  file: DataFile;
  mark: FileMark;
  /** What it was when it was last loaded. */
  earlier?: FileMark | undefined;
}

/** The hashes of a file's first bytes, for each of these ascending sizes, in one pass. */
async function prefixHashes(path: string, sizes: number[]): Promise<Map<number, string>> {
  const [hash, hashes] = [createHash('sha1'), new Map<number, string>()];
  let read = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20, end: (sizes.at(-1) ?? 1) - 1 })) {
    let rest: Buffer = chunk;
    for (let size = sizes[hashes.size]; size !== undefined && size <= read + rest.length; size = sizes[hashes.size]) {
      hashes.set(
        size,
        hash
          .update(rest.subarray(0, size - read))
          .copy()
          .digest('hex'),
      );
      [rest, read] = [rest.subarray(size - read), size];
    }
    hash.update(rest);
    read += rest.length;
  }
  return hashes;
}

export async function contentHashOf(path: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(chunk);
  return hash.digest('hex');
}

const placesOf = ({ under, name, location }: FileMark): string[] => [
  JSON.stringify([under, name]),
  ...(location ? [location] : []),
];

/** The same bytes under `day=1` and `day=2` are other rows. */
function haveSamePartition(first: FileMark, second: FileMark): boolean {
  const partitionOf = ({ under, name }: FileMark): Map<string, string> =>
    new Map(
      [...`${under}/${name}`.matchAll(/([^/\\=]+)=([^/\\*?]*)(?=[/\\])/g)].map(([, key = '', value = '']) => [
        key,
        value,
      ]),
    );
  const other = partitionOf(second);
  return [...partitionOf(first)].every(([key, value]) => (other.get(key) ?? value) === value);
}

function indexBy(marks: FileMark[], keysOf: (mark: FileMark) => string[]): (key: string) => FileMark[] {
  const index = new Map<string, FileMark[]>();
  for (const mark of marks) for (const key of keysOf(mark)) index.get(key)?.push(mark) ?? index.set(key, [mark]);
  return (key) => index.get(key) ?? [];
}

/** Gives each file the mark that it had, by the best evidence first. A mark goes to one file, so a copy is a new file. */
async function matchMarks(found: Found[], marks: FileMark[]): Promise<FileMark[]> {
  const free = new Set(marks);
  const [atPlace, withHash] = [indexBy(marks, placesOf), indexBy(marks, ({ hash }) => [hash])];
  const inPlace = ({ mark }: Found): FileMark[] => placesOf(mark).flatMap(atPlace);
  const grownFrom = async ({ file, mark }: Found, candidates: FileMark[]): Promise<FileMark[]> => {
    const shorter = candidates.filter(({ size }) => size > 0 && size < mark.size).sort((a, b) => a.size - b.size);
    if (shorter.length === 0) return [];
    const hashes = await prefixHashes(file.path, [...new Set(shorter.map(({ size }) => size))]);
    return shorter.filter(({ size, hash }) => hashes.get(size) === hash).reverse();
  };
  const evidence: ((one: Found) => FileMark[] | Promise<FileMark[]>)[] = [
    (one) => inPlace(one).filter(({ hash }) => hash === one.mark.hash),
    (one) => grownFrom(one, inPlace(one)),
    ({ mark }) => withHash(mark.hash),
    (one) => grownFrom(one, [...free]),
  ];
  for (const candidatesOf of evidence) {
    for (const one of found.filter(({ earlier }) => !earlier)) {
      one.earlier = (await candidatesOf(one)).find((mark) => free.has(mark) && haveSamePartition(mark, one.mark));
      if (one.earlier) free.delete(one.earlier);
    }
  }
  return [...free];
}

function assertMayAppend(file: DataFile, resource: Resource): void {
  if (dispositionOf(resource) !== 'append' || resource.incremental || resource.on_rewrite === 'append') return;
  throw new TrothError(
    'file-rewritten',
    `${file.name} was rewritten after it was loaded, so appending it could double rows`,
    {
      hint: 'Merge by a primary_key, use a cursor, or replace. If each version holds only new rows, set on_rewrite: append.',
    },
  );
}

/** A snapshot needs every file when one has changed. Other loads need only the files that are new or changed. */
export async function changedFiles(files: FileSet, resource: Resource, known: Fingerprints): Promise<Extraction> {
  const found: Found[] = [];
  for (const file of files.files) {
    const name = relative(files.location, file.name) || basename(file.name);
    const [size, hash] = [statSync(file.path).size, await contentHashOf(file.path)];
    found.push({ file, mark: { under: resource.path, name, location: file.name, size, hash } });
  }
  const absent = await matchMarks(found, known.files ?? []);
  const present = found.map(({ mark }) => mark);
  const changed = found.filter(({ mark, earlier }) => earlier?.hash !== mark.hash);
  if (readsSnapshots(resource)) {
    const isSame = changed.length === 0 && absent.length === 0;
    return isSame ? { kind: 'unchanged' } : { kind: 'files', files, fingerprints: { files: present } };
  }

  const absentAt = indexBy(absent, placesOf);
  const overwritten = ({ mark }: Found): FileMark[] => placesOf(mark).flatMap(absentAt);
  const rewritten = changed.filter((one) => !one.earlier && overwritten(one).some(({ size }) => size > 0));
  for (const { file } of rewritten) assertMayAppend(file, resource);
  const superseded = new Set(found.flatMap(overwritten));
  const fingerprints = { files: [...absent.filter((mark) => !superseded.has(mark)), ...present] };
  if (changed.length === 0) {
    const hasMoved = found.some(({ mark, earlier }) => earlier?.location !== mark.location);
    return hasMoved ? { kind: 'unchanged', fingerprints } : { kind: 'unchanged' };
  }
  const withHash = indexBy(present, ({ hash }) => [hash]);
  const copies = changed.flatMap(({ mark }) => {
    const twin = withHash(mark.hash).find((other) => other !== mark && haveSamePartition(other, mark));
    return twin ? `${mark.name} is loaded as a file of its own, though ${twin.name} has the same content` : [];
  });
  return {
    kind: 'files',
    files: { ...files, files: changed.map(({ file }) => file), notes: [...files.notes, ...copies.slice(0, 5)] },
    loadedBytes: new Map(changed.flatMap(({ file, earlier }) => (earlier ? [[file, earlier.size]] : []))),
    areNew: rewritten.length === 0 && known.files !== undefined,
    fingerprints,
  };
}
