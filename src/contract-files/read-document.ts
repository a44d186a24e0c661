// Reads a document's text from a path, a URL or stdin.

import { createReadStream, readFileSync, statSync } from 'node:fs';
import { Settings } from '../config/settings.ts';
import { takeLogin } from '../http/basic-login.ts';
import { chunksOf } from '../http/client.ts';
import { sendFollowing } from '../http/redirects.ts';
import { withRetries } from '../http/retry.ts';
import { localPathOf } from '../storage/local-files.ts';
import { isRemote } from '../storage/object-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { yamlLimits } from '../support/yaml/parse.ts';

export interface DocumentAccess {
  settings?: Settings | undefined;
  signal?: AbortSignal | undefined;
  /** False when only a fetched contract names the location: credentials from the settings must not go to it. */
  trusted?: boolean | undefined;
}

export const stdinLabel = '<stdin>';
const requestTimeoutMs = 30_000;

const causes: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

function unreadable(location: string, cause: unknown): TrothError {
  const reason = causes[(cause as NodeJS.ErrnoException).code ?? ''] ?? describeError(cause);
  return new TrothError('file-unreadable', `Cannot read ${location}: ${reason}`, { cause });
}

function refuseIfLarge(bytes: number, file: string): void {
  if (bytes <= yamlLimits.characters) return;
  throw new TrothError('yaml-too-large', 'The file is larger than 16 MiB, the most that is read as YAML', {
    place: { file },
  });
}

/** UTF-8, or UTF-16 with a byte-order mark, as YAML allows. */
export function decodeDocument(bytes: Uint8Array, file: string): string {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const readable = new TextDecoder(encoding).decode(bytes);
    const line = readable.slice(0, readable.indexOf('\uFFFD')).split('\n').length;
    throw new TrothError('yaml-encoding', 'This is not UTF-8 text', {
      place: { file, line },
      hint: 'Save the file as UTF-8.',
    });
  }
}

async function collect(chunks: AsyncIterable<Uint8Array>, file: string): Promise<string> {
  const received: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    refuseIfLarge(size, file);
    received.push(chunk);
  }
  return decodeDocument(Buffer.concat(received), file);
}

export function readLocalDocument(location: string): string {
  const path = localPathOf(location);
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? causes.EISDIR : 'it is not a regular file');
    refuseIfLarge(stats.size, location);
    return decodeDocument(readFileSync(path), location);
  } catch (error) {
    throw error instanceof TrothError ? error : unreadable(location, error);
  }
}

/** The text of a YAML or JSON file at a path, an http(s) or object-store URL, or `-` for stdin. */
export async function readDocument(location: string, access: DocumentAccess = {}): Promise<string> {
  if (location === '-') return collect(process.stdin, stdinLabel);
  if (/^https?:\/\//i.test(location)) return download(location, access.signal);
  if (isRemote(location)) return readObject(location, access);
  // A pipe, such as the shell's `<(git show …)`, has no size.
  return isPipe(location) ? collect(createReadStream(location), location) : readLocalDocument(location);
}

function isPipe(path: string): boolean {
  try {
    return statSync(path).isFIFO();
  } catch {
    return false;
  }
}

async function download(location: string, signal: AbortSignal | undefined): Promise<string> {
  const shown = redact(location);
  if (!URL.canParse(location)) throw unreadable(shown, 'it is not a valid URL');
  const url = new URL(location);
  const login = takeLogin(url);
  const headers: Record<string, string> = login ? { authorization: login } : {};
  const deadline = AbortSignal.timeout(requestTimeoutMs);
  const stop = signal ? AbortSignal.any([signal, deadline]) : deadline;
  const read = async (response: Response): Promise<string> => {
    if (response.ok) return collect(chunksOf(response), shown);
    throw unreadable(shown, `the server answered ${response.status} ${response.statusText}`);
  };
  try {
    return await withRetries(shown, () => sendFollowing(url, { headers, signal: stop }), read, {
      signal: stop,
      attempts: 3,
    });
  } catch (error) {
    throw deadline.aborted ? unreadable(shown, `no answer within ${requestTimeoutMs / 1000} s`) : error;
  }
}

async function readObject(location: string, access: DocumentAccess): Promise<string> {
  const { settings = Settings.fromEnvironment(), signal, trusted = true } = access;
  const cut = location.lastIndexOf('/');
  const { openObjectStore } = await import('../storage/open-store.ts');
  const store = await openObjectStore(location.slice(0, cut), { options: {}, settings, trusted, signal });
  const bytes = await store.get(location.slice(cut + 1));
  if (!bytes) throw unreadable(location, 'there is no such object');
  refuseIfLarge(bytes.length, location);
  return decodeDocument(bytes, location);
}
