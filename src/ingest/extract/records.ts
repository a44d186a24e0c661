// Finds the records in a JSON document.

import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { RestHooks, SourceRecord } from '../source-config.ts';
import { markedNumber, restoreNumberTexts, withPlainNumbers } from './exact-json.ts';

/** Follows a path such as `meta.next`, `$.data[*]` or `data[-1].id`. A key may itself hold dots: `@odata.nextLink`. */
export function valueAt(body: unknown, path: string): unknown {
  const steps = path
    .replace(/^\$(?=$|[.[])|\[\*\]$/g, '')
    .replace(/\[(-?\d+)\]/g, '.$1')
    .split('.')
    .filter(Boolean);
  let value = body;
  for (const [index, step] of steps.entries()) {
    const rest = steps.slice(index).join('.');
    if (isRecord(value) && Object.hasOwn(value, rest)) return value[rest];
    if (Array.isArray(value)) value = /^-?\d+$/.test(step) ? value.at(Number(step)) : undefined;
    else value = isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}

/** A scalar as the reply spelt it. Undefined for null, an empty string and anything else. */
export function scalarText(value: unknown): string | undefined {
  return (typeof value === 'string' && value !== '') || typeof value === 'number'
    ? (markedNumber(value) ?? String(value))
    : undefined;
}

/** The records in a JSON document. `origin` names it in errors. A path that ends in `?` may be absent. */
export function selectRecords(body: unknown, recordsPath: string | undefined, origin: string): SourceRecord[] {
  const found =
    recordsPath === undefined
      ? ([body, valueAt(body, 'data'), valueAt(body, 'data.items')].find(Array.isArray) ?? body)
      : valueAt(body, recordsPath.replace(/\?$/, ''));
  if (recordsPath !== undefined && (found === null || (found === undefined && recordsPath.endsWith('?')))) return [];
  if (found === undefined) {
    const keys = isRecord(body) ? `Its keys are: ${Object.keys(body).slice(0, 20).join(', ')}.` : undefined;
    throw new TrothError('records-missing', `${origin} has nothing at records_path "${recordsPath}"`, { hint: keys });
  }
  const records = Array.isArray(found) ? found : [found];
  const stray = records.findIndex((record) => !isRecord(record));
  if (stray < 0) return records;
  throw new TrothError('records-invalid', `Record ${stray + 1} of ${origin} is not a JSON object`, {
    hint: 'Set records_path to the list of objects.',
  });
}

export function normalise(records: SourceRecord[], hook: RestHooks['resource_normaliser']): SourceRecord[] {
  if (!hook) return records;
  return records.map((record) => {
    const changed = hook(withPlainNumbers(record) as SourceRecord);
    if (!isRecord(changed) || changed instanceof Promise) {
      throw new TrothError('hook-invalid', 'resource_normaliser must return an object');
    }
    return restoreNumberTexts(changed, record) as SourceRecord;
  });
}
