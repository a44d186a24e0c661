import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { takeLogin } from '../../http/basic-login.ts';
import { nextLinkOf } from '../../http/link-header.ts';
import { withRetries } from '../../http/retry.ts';
import { TrothError } from '../../support/errors.ts';
import { isSecretField, redact, rememberSecret } from '../../support/secrets.ts';
import { withActualCompression } from '../compression.ts';
import type { DataFile, FileRequest, FoundFiles } from '../data-file.ts';
import { formatOf, isArchive } from '../file-formats.ts';
import { ScratchWriter } from '../scratch-writer.ts';
import { BodyPaging } from './body-paging.ts';
import { isSuccess, modifiedAtOf, parseHttpUrl, type Reply, send } from './transport.ts';

interface Page {
  file: DataFile;
  format: string | undefined;
  next: URL | undefined;
}

const mostRedirects = 10;
const mostPages = 10_000;
const extensionsByContentType: [RegExp, string][] = [
  [/json/, 'json'],
  [/csv|tab-separated/, 'csv'],
  [/parquet/, 'parquet'],
  [/spreadsheetml/, 'xlsx'],
  [/avro/, 'avro'],
  [/\bzip/, 'zip'],
];

/** The user and password in the URL, the Authorization setting, and the server's own `headers`, in rising order. */
function credentialHeaders(url: URL, request: FileRequest, setting: string | undefined): Record<string, string> {
  const login = takeLogin(url);
  const authorization = setting ?? login;
  const written = Object.entries(request.options.headers ?? {}).map(([name, value]) => [
    name.toLowerCase(),
    request.trusted ? request.settings.expand(String(value)) : String(value),
  ]);
  const headers: Record<string, string> = { ...(authorization && { authorization }), ...Object.fromEntries(written) };
  for (const [name, value] of [...Object.entries(headers), ...url.searchParams])
    if (isSecretField(name)) rememberSecret(value.split(' ').at(-1));
  return headers;
}

async function follow(
  first: URL,
  home: string,
  credentials: Record<string, string>,
  signal: AbortSignal | undefined,
): Promise<Reply & { url: URL }> {
  let url = first;
  for (let redirects = 0; redirects <= mostRedirects; redirects++) {
    const headers = { 'accept-encoding': 'gzip', ...(url.origin === home && credentials) };
    const reply = await send({ url, headers }, signal);
    const next = reply.headers.get('location');
    if (reply.status < 300 || reply.status > 399 || !next) return { ...reply, url };
    reply.body.cancel();
    url = parseHttpUrl(new URL(next, url).href, 'The redirect to');
  }
  throw new TrothError('http-failed', `${first.origin}${first.pathname} redirects more than ${mostRedirects} times`);
}

/** The extension that tells the format: from the URL, the name that the server offers, or the content type. */
function extensionFor(url: URL, { headers }: Reply): string | undefined {
  const offered = /filename\*?=[^;]*?(\.[\w.]+)"?\s*(;|$)/.exec(headers.get('content-disposition') ?? '')?.[1];
  const named = [url.pathname, offered ?? ''].find((name) => formatOf(name) ?? isArchive(name));
  if (named) return formatOf(named) ?? 'zip';
  return extensionsByContentType.find(([pattern]) => pattern.test(headers.get('content-type') ?? ''))?.[1];
}

/** One GET for each page. A redirect or a page at another origin gets none of the credentials. */
export async function fetchWebFile(request: FileRequest): Promise<FoundFiles> {
  const url = parseHttpUrl(request.location, 'The location');
  const own = new ScopedSettings('API', request);
  // The setting is for contracts' servers, not for any URL that is passed in.
  const setting = request.serverName === undefined ? undefined : own.get('HEADER_AUTHORIZATION');
  const isTrusted = own.trustsHost(url.hostname);
  const credentials = credentialHeaders(url, request, isTrusted ? setting : undefined);
  const location = redact(url.href);

  const failure = ({ status }: Reply): TrothError => {
    if (status !== 401 && status !== 403) {
      return new TrothError(status === 404 ? 'data-missing' : 'http-failed', `${location} answered HTTP ${status}`);
    }
    if (setting && !isTrusted) return untrustedHost(url.hostname);
    const hint = `Check ${own.variable('HEADER_AUTHORIZATION')} or the server's headers.`;
    return new TrothError('access-denied', `Access to ${location} was refused (HTTP ${status})`, { hint });
  };
  const paging = String(request.options.firstPageOnly) === 'true' ? undefined : new BodyPaging(request);
  const save = async (reply: Reply & { url: URL }): Promise<Page> => {
    if (!isSuccess(reply) || reply.status === 206) throw failure(reply);
    const format = extensionFor(url, reply);
    if (!format && !request.format && /html/.test(reply.headers.get('content-type') ?? '')) {
      throw new TrothError('format-unknown', `${location} is a web page, not data`, {
        hint: 'It may be a sign-in page.',
      });
    }
    const isEncoded = /gzip/.test(reply.headers.get('content-encoding') ?? '');
    const content = isEncoded ? pipeline(reply.stream, createGunzip(), () => {}) : reply.stream;
    const saved = await new ScratchWriter(request, location).writeAll(content);
    const file = withActualCompression({ name: location, ...saved, modifiedAt: modifiedAtOf(reply), partition: {} });
    const header = nextLinkOf(reply.headers);
    const headers = new Headers(
      Object.entries(reply.stream.headers).map(([name, value]): [string, string] => [name, String(value)]),
    );
    const isJson = /json/i.test(request.format ?? format ?? 'json');
    const link = paging && (isJson ? await paging.next(file, reply.url, headers, header) : header);
    const next = link ? parseHttpUrl(new URL(link, reply.url).href, 'The next page') : undefined;
    return { file, format, next };
  };
  const read = (reply: Reply & { url: URL }): Promise<Page> => save(reply).finally(() => reply.stream.destroy());

  const pages = new Map<string, Page>();
  for (let next: URL | undefined = url; next; ) {
    if (pages.has(next.href)) throw new TrothError('http-failed', `The pages of ${location} link in a circle`);
    if (pages.size === mostPages)
      throw new TrothError('limit-exceeded', `${location} has more than ${mostPages} pages`);
    const at: URL = next;
    const { signal } = request;
    const page: Page = await withRetries(location, () => follow(at, url.origin, credentials, signal), read, { signal });
    pages.set(at.href, page);
    next = page.next;
  }
  const files = [...pages.values()].map(({ file }, index) =>
    index === 0 ? file : { ...file, name: `${location} (page ${index + 1})` },
  );
  const notes = files.length > 1 ? [`Read ${files.length} pages`] : paging ? [] : ['Read the first page only'];
  return { location, files, notes, format: pages.get(url.href)?.format ?? 'json' };
}
