// Downloads a resource's file, unless it is unchanged.

import { createWriteStream, mkdirSync, renameSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { FileSet } from '../../storage/data-file.ts';
import { formatOf, isArchive } from '../../storage/file-formats.ts';
import { TrothError } from '../../support/errors.ts';
import type { HttpFileSource } from '../source-config.ts';
import { contentHashOf } from './changed-files.ts';
import type { Extraction, ExtractRequest } from './extraction.ts';
import { openResourceFiles } from './files.ts';
import { asTexts, HttpClient, parseUrl, shownUrl } from './http-client.ts';

type Download = HttpFileSource['resources'][number];

async function firstBytes(path: string): Promise<Buffer> {
  const file = await open(path);
  return (await file.read(Buffer.alloc(64), 0, 64, 0).finally(() => file.close())).buffer;
}

/** A name whose extensions say what the download is. A server may already have undone the gzip of a `.gz`. */
function nameFor(head: Buffer, url: URL, resource: Download, contentType: string): string {
  const name = basename(url.pathname)
    .replace(/\.gz(ip)?$/i, '')
    .replace(/[^\w.-]/g, '_')
    .slice(-100);
  if (resource.archive_format === 'zip' || isArchive(name)) return 'download.zip';
  const extension = formatOf(name) ? '' : `.${/json|parquet/.exec(contentType)?.[0] ?? 'csv'}`;
  return `download-${name}${extension}${head.readUInt16BE() === 0x1f8b ? '.gz' : ''}`;
}

/** A sign-in page or an error sent with status 200 would read as a CSV header, and `replace` would empty the table. */
function assertIsData(head: Buffer, url: URL, resource: Download): void {
  const start = head.toString().trimStart();
  const isCsv = /^[ct]sv$/i.test(resource.format ?? /\.(\w+)(\.gz)?$/i.exec(url.pathname)?.[1] ?? '');
  const found =
    (/^<(!doctype html|html)/i.test(start) && 'a web page') ||
    (start.startsWith('<?xml') && 'an XML document') ||
    (isCsv && /^\{\s*"/.test(start) && 'a JSON object');
  if (!found) return;
  throw new TrothError('data-unreadable', `${shownUrl(url)} is ${found}, not the data file`, {
    hint: 'Does it need a sign-in, or report an error?',
  });
}

function chooseMember(found: FileSet, resource: Download, shown: string): FileSet {
  const wanted = resource.archive_member;
  const files = wanted ? found.files.filter((file) => file.name === `${shown}/${wanted}`) : found.files.slice(0, 1);
  const names = found.files.map((file) => file.name.slice(shown.length + 1)).join(', ');
  if (files.length === 0) {
    throw new TrothError('data-missing', `${shown} holds no file "${wanted}"`, { hint: `It holds: ${names}.` });
  }
  const note = `${shown} holds ${names}; only the first was read, since archive_member is not set`;
  const isAmbiguous = !wanted && found.files.length > 1;
  return {
    ...found,
    files: resource.compression === 'gzip' && files[0]?.name !== shown ? files.map(asGzip) : files,
    notes: isAmbiguous ? [...found.notes, note] : found.notes,
  };
}

const asGzip = (file: FileSet['files'][number]): FileSet['files'][number] => ({ ...file, compression: 'gzip' });

export async function readHttpFile(
  source: HttpFileSource,
  resource: Download,
  request: ExtractRequest,
): Promise<Extraction> {
  const { known, scratch, fetch, signal } = request;
  const url = parseUrl(resource.url);
  const shown = shownUrl(url);
  const knownToken = (known?.url ?? shown) === shown ? known?.token : undefined;
  const condition = knownToken
    ? { [/^(W\/)?"/.test(knownToken) ? 'if-none-match' : 'if-modified-since']: knownToken }
    : {};
  const path = scratch.newPath();
  const download = await new HttpClient({ home: url, source, auth: source.auth, fetch, signal }).request(
    {
      method: 'GET',
      url: url.href,
      headers: asTexts(source.headers, url.search ? {} : condition),
      query_params: {},
      timeout_seconds: resource.timeout_seconds ?? source.timeout_seconds ?? 30,
    },
    async ({ status, headers, body }) => {
      // A query may select the content, and is not stored since it may hold a key; there only the bytes can tell.
      const token = url.search ? undefined : (headers.get('etag') ?? headers.get('last-modified') ?? undefined);
      if (status === 304 || (token !== undefined && token === knownToken)) return undefined;
      await pipeline(body, createWriteStream(path));
      return { token, contentType: headers.get('content-type') ?? '' };
    },
  );
  if (!download) return { kind: 'unchanged' };
  const fingerprints = { token: download.token, url: shown, hash: await contentHashOf(path) };
  if (known?.hash === fingerprints.hash) return { kind: 'unchanged', fingerprints };

  const head = await firstBytes(path);
  assertIsData(head, url, resource);
  const folder = scratch.newPath();
  const local = join(folder, nameFor(head, url, resource, download.contentType));
  mkdirSync(folder);
  renameSync(path, local);
  const found = await openResourceFiles(local, resource, request);
  const files = found.files.map((file) => ({ ...file, name: file.name.replace(local, shown), partition: {} }));
  return { kind: 'files', files: chooseMember({ ...found, location: shown, files }, resource, shown), fingerprints };
}
