// Downloads objects in parallel pieces.

import { closeSync, openSync, readSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { chunksOf } from '../../http/client.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import type { Scratch } from '../../support/scratch.ts';
import { DiskBudget } from '../disk-budget.ts';
import type { StoredObject } from '../object-store.ts';
import { type Bucket, changedWhileRead } from './bucket.ts';
import { type ByteRange, otherColumnsRanges, rangesAround } from './parquet-ranges.ts';

interface Download {
  object: StoredObject;
  path: string;
}

type Piece = Download & ByteRange;

const largestPiece = 16 * 2 ** 20;
const smallestPartialFile = 2 ** 20;
const likelyFooterSize = 64 * 1024;

async function fetchPiece(bucket: Bucket, { object: { key, size, etag }, path, start, end }: Piece): Promise<void> {
  const isWhole = end - start === size;
  const headers = { ...(!isWhole && { range: `bytes=${start}-${end - 1}` }), ...(etag && { 'if-match': etag }) };
  const save = async (reply: Response): Promise<void> => {
    const isAsAsked = isWhole
      ? Number(reply.headers.get('content-length') ?? size) === size
      : reply.headers.get('content-range') === `bytes ${start}-${end - 1}/${size}`;
    if (!isAsAsked) throw changedWhileRead(`${bucket.name}/${key}`);
    const file = openSync(path, 'r+');
    let position = start;
    try {
      for await (const chunk of chunksOf(reply)) {
        if (position + chunk.length > end) throw changedWhileRead(`${bucket.name}/${key}`);
        position += writeSync(file, chunk, 0, chunk.length, position);
      }
    } finally {
      closeSync(file);
    }
    if (position !== end) throw new Error(`only ${position - start} of ${end - start} bytes arrived`);
  };
  await bucket.call({ key, headers }, save);
}

function split(piece: Piece): Piece[] {
  return Array.from({ length: Math.ceil((piece.end - piece.start) / largestPiece) }, (_, index) => {
    const start = piece.start + index * largestPiece;
    return { ...piece, start, end: Math.min(start + largestPiece, piece.end) };
  });
}

/** Where the Parquet footer starts, or undefined if the file does not end like one. */
function footerStart({ path, object: { size } }: Download): number | undefined {
  const ending = Buffer.alloc(8);
  const file = openSync(path, 'r');
  readSync(file, ending, 0, ending.length, size - ending.length);
  closeSync(file);
  const start = size - ending.length - ending.readUInt32LE();
  return ending.toString('latin1', 4) === 'PAR1' && start >= 0 ? start : undefined;
}

/** Fetches these files' footers, and gives the pieces still needed to read `columns`. */
async function parquetPieces(
  downloads: Download[],
  columns: string[],
  fetchAll: (pieces: Piece[]) => Promise<void>,
): Promise<Piece[]> {
  const tails = downloads.map((each) => ({
    ...each,
    start: each.object.size - likelyFooterSize,
    end: each.object.size,
  }));
  await fetchAll(tails);
  const files = tails.map((tail) => ({ ...tail, footer: footerStart(tail) }));
  const longFooters = files.map((file) => ({
    ...file,
    start: Math.min(file.footer ?? file.start, file.start),
    end: file.start,
  }));
  await fetchAll(longFooters);
  const paths = files.filter(({ footer }) => footer !== undefined).map(({ path }) => path);
  // A damaged footer is for the engine to report, on the whole file.
  const holes = paths.length > 0 ? await otherColumnsRanges(paths, columns).catch(() => undefined) : undefined;
  return longFooters.flatMap((file) =>
    rangesAround({ start: 0, end: file.start }, holes?.get(file.path) ?? []).map((range) => ({ ...file, ...range })),
  );
}

/** Downloads in parallel pieces. With `parquetColumns`, other columns stay holes, which take no disk space. */
export async function download(
  bucket: Bucket,
  objects: StoredObject[],
  scratch: Scratch,
  parquetColumns?: string[],
): Promise<string[]> {
  const budget = DiskBudget.of({ scratch, settings: bucket.access.settings });
  const downloads = objects.map((object) => ({ object, path: scratch.newPath() }));
  const created = new Set<string>();
  const create = ({ path, object }: Download): void => {
    if (created.has(path)) return;
    created.add(path);
    writeFileSync(path, '');
    truncateSync(path, object.size);
  };
  const fetchAll = async (pieces: Piece[]): Promise<void> => {
    budget.take(
      pieces.reduce((bytes, { start, end }) => bytes + end - start, 0),
      bucket.name,
    );
    for (const piece of pieces) create(piece);
    await mapLimited(pieces.flatMap(split), parallelRequests, (piece) => fetchPiece(bucket, piece));
  };
  const isPartial = ({ object }: Download): boolean =>
    parquetColumns !== undefined && object.size >= smallestPartialFile;
  const partial = await parquetPieces(downloads.filter(isPartial), parquetColumns ?? [], fetchAll);
  const whole = downloads
    .filter((each) => !isPartial(each))
    .map((each) => ({ ...each, start: 0, end: each.object.size }));
  await fetchAll([...partial, ...whole]);
  return downloads.map(({ path }) => path);
}
