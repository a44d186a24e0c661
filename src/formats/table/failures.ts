// DuckDB's reading errors, in the user's terms.

import { mixesNanosecondsAndZones } from '../../sql/duckdb/nanosecond-clock.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { notInEncoding } from '../../storage/text-bytes.ts';
import { asDiskFault } from '../../support/disk-fault.ts';
import { TrothError } from '../../support/errors.ts';
import { ambiguityMark } from '../csv/number-format.ts';

/** A table cannot be measured in batches, so the run must start again with all its files at hand. */
export class NeedsAllFilesError extends TrothError {
  constructor(reason: string) {
    super('not-supported', `All files are fetched at once, because ${reason}`);
  }
}

/** A message about a file's format keeps its places and causes. */
function withoutValues(message: string): string {
  return /^[^'"]*(JSON|Parquet|magic)/.test(message)
    ? message.replace(/: value ".*" is /, ': a value is ').replace(/ +Input: .*/, '')
    : message.replace(/(['"]).*\1|: .*|-?\d[\d.]*/g, ' …');
}

/** What DuckDB threw, in the user's terms. Quoted values are left out when any column is sensitive. */
export function translateFailure(thrown: unknown, files: DataFile[], hidesValues: boolean): unknown {
  const error = asDiskFault(thrown);
  if (error instanceof TrothError || !(error instanceof Error) || error.name === 'AbortError') return error;
  const full = error.message;
  const file =
    files.filter(({ path }) => full.includes(path)).toSorted((a, b) => b.path.length - a.path.length)[0] ??
    (files.length === 1 ? files[0] : undefined);
  const [, kind = '', firstLine = full] = /^(?:([\w ]+) Error: )?(.*)/.exec(full) ?? [];
  const named = (file ? firstLine.replaceAll(file.path, () => file.name) : firstLine)
    .replace(/ Object \{.*\} has/, ' an object has')
    .replace(/(, but got \w+): .*/, '$1');
  const isAboutQuery = /Binder|Catalog|Parser/.test(kind);
  const message = (hidesValues && !isAboutQuery ? withoutValues(named) : named).slice(0, 500);
  const place = file && { file: file.name };

  if (firstLine.startsWith(ambiguityMark))
    return new TrothError('data-ambiguous', firstLine.slice(ambiguityMark.length));
  if (/invalid (unicode|utf-?8)/i.test(full) && file && /CSV|JSON/.test(full)) {
    return notInEncoding(file.name, 'UTF-8', Number(/Line: (\d+)/.exec(full)?.[1]));
  }
  if (/^CSV Error|CSV Parser state machine|Error when sniffing/.test(firstLine))
    return new TrothError('data-unreadable', `The file changed while it was read, or is not CSV: ${message}`, {
      place,
    });
  if (kind === 'Out of Memory') {
    return new TrothError('out-of-memory', `The engine ran out of room: ${message}`, {
      hint: 'Raise --memory-limit, or free some temporary disk space.',
    });
  }
  if (/magic bytes|too small to be a Parquet/.test(firstLine)) {
    return new TrothError('data-unreadable', 'The file is empty, cut off or not Parquet', { place });
  }
  if (/maximum_object_size/.test(full))
    return new TrothError(
      'data-too-wide',
      'A record is too large. Keep a line to 16 MB, and a row in a document to 64 MB',
      {
        place,
      },
    );
  const [, where, fault] = /^Malformed JSON in file .*, (at byte \d+ in [\w/]+ \d+): (.*)/.exec(message) ?? [];
  if (fault) {
    const isAtStart = where?.startsWith('at byte 1 ') && fault.startsWith('unexpected character');
    const cause = (
      isAtStart ? 'no value starts there: the text may be a comment, or a comma has no value after it' : fault
    )
      .replace('input length is 0', 'a comma has no value after it')
      .replace('Try auto-detecting the JSON format', '')
      .trim();
    return new TrothError('data-unreadable', `The data cannot be read: Malformed JSON ${where}: ${cause}`, { place });
  }
  if (
    kind === 'IO' ||
    /JSON.* in file|TProtocolException|don't know what type|Out of buffer|Parquet|[Dd]ecompress|GZIP/.test(firstLine)
  ) {
    return new TrothError('data-unreadable', `The data cannot be read: ${message}`, { place });
  }
  if (mixesNanosecondsAndZones(error)) {
    const hint = 'A time in nanoseconds is in UTC, with no zone. Cast the other side, as in CAST(x AS TIMESTAMP).';
    return new TrothError('query-failed', message, { hint });
  }
  const hint = /Candidate bindings: .*|Did you mean .*/.exec(full)?.[0].replace(/,? ?"troth_\w+"/g, '');
  return new TrothError('query-failed', message, { hint: isAboutQuery ? hint : undefined });
}
