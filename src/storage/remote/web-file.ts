// Downloads a web file, or every page of an API.

import { ScopedSettings, untrustedHost } from '../../config/scoped-settings.ts';
import { takeLogin } from '../../http/basic-login.ts';
import { chunksOf, modifiedAtOf } from '../../http/client.ts';
import { nextLinkOf } from '../../http/link-header.ts';
import { sendFollowing } from '../../http/redirects.ts';
import { withRetries } from '../../http/retry.ts';
import { parseHttpUrl } from '../../http/urls.ts';
import { TrothError } from '../../support/errors.ts';
import { isSecretField, redact, rememberSecret } from '../../support/secrets.ts';
import { withActualCompression } from '../compression.ts';
import type { DataFile, FileRequest, FoundFiles } from '../data-file.ts';
import { formatOf, isArchive } from '../file-formats.ts';
import { ScratchWriter } from '../scratch-writer.ts';
import { BodyPaging } from './body-paging.ts';

interface Page {
  file: DataFile;
  format: string | undefined;
  next: URL | undefined;
}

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

/** The extension that tells the format: from the URL, the name that the server offers, or the content type. */
function extensionFor(url: URL, { headers }: Response): string | undefined {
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

  const failure = ({ status }: Response): TrothError => {
    if (status !== 401 && status !== 403) {
      return new TrothError(status === 404 ? 'data-missing' : 'http-failed', `${location} answered HTTP ${status}`);
    }
    if (setting && !isTrusted) return untrustedHost(url.hostname);
    const hint = `Check ${own.variable('HEADER_AUTHORIZATION')} or the server's headers.`;
    return new TrothError('access-denied', `Access to ${location} was refused (HTTP ${status})`, { hint });
  };
  const paging = String(request.options.firstPageOnly) === 'true' ? undefined : new BodyPaging(request);
  const save = async (reply: Response): Promise<Page> => {
    if (!reply.ok || reply.status === 206) throw failure(reply);
    const format = extensionFor(url, reply);
    if (!format && !request.format && /html/.test(reply.headers.get('content-type') ?? '')) {
      throw new TrothError('format-unknown', `${location} is a web page, not data`, {
        hint: 'It may be a sign-in page.',
      });
    }
    const saved = await new ScratchWriter(request, location).writeAll(chunksOf(reply));
    const file = withActualCompression({ name: location, ...saved, modifiedAt: modifiedAtOf(reply), partition: {} });
    const header = nextLinkOf(reply.headers);
    const isJson = /json/i.test(request.format ?? format ?? 'json');
    const link = paging && (isJson ? await paging.next(file, new URL(reply.url), reply.headers, header) : header);
    const next = link ? parseHttpUrl(new URL(link, reply.url).href, 'The next page') : undefined;
    return { file, format, next };
  };

  const pages = new Map<string, Page>();
  for (let next: URL | undefined = url; next; ) {
    if (pages.has(next.href)) throw new TrothError('http-failed', `The pages of ${location} link in a circle`);
    if (pages.size === mostPages)
      throw new TrothError('limit-exceeded', `${location} has more than ${mostPages} pages`);
    const at: URL = next;
    const { signal } = request;
    const headers = at.origin === url.origin ? credentials : {};
    const page: Page = await withRetries(location, () => sendFollowing(at, { headers, signal }), save, { signal });
    pages.set(at.href, page);
    next = page.next;
  }
  const files = [...pages.values()].map(({ file }, index) =>
    index === 0 ? file : { ...file, name: `${location} (page ${index + 1})` },
  );
  const notes = files.length > 1 ? [`Read ${files.length} pages`] : paging ? [] : ['Read the first page only'];
  return { location, files, notes, format: pages.get(url.href)?.format ?? 'json' };
}
