// Takes sample rows and erased values out of the store's records of a product's runs and incidents.

import type { Db } from '../../store/open-store.ts';
import { mostValues } from './erasure.ts';

const erased = '[erased]';
const pageSize = 200;
/** The keys of a stored document under which Troth's words may quote a value. */
const wordedKeys = new Set(['reason', 'message', 'notes', 'filter', 'headline', 'text', 'diagnostics']);
const sampleKeys = new Set(['failedSamples', 'sampleLocations']);

/** Each table, its column that names the product, and its columns of text and of JSON. */
const records = [
  ['product_runs', 'product', ['reason'], []],
  ['run_queue', 'product', ['reason', 'log'], ['result']],
  ['runs', 'contract_name', ['headline', 'error_message'], ['report']],
  ['incidents', 'contract_name', ['headline', 'resolution_note'], ['checks', 'alert_claim']],
  ['incident_events', undefined, ['text'], []],
] as const;

type Scrub = (text: string) => string;

function scrubberOf(values: Set<string>): Scrub {
  if (values.size > mostValues) return () => erased;
  if (values.size === 0) return (text) => text;
  const forms = [...values]
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  // A long value is known by its start, and runs on to the quote that closes it.
  const patterns = forms.map(
    (form) => form.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') + (form.length >= 40 ? `[^"'\\n]*` : ''),
  );
  const pattern = new RegExp(patterns.join('|'), 'gi');
  return (text) => text.replace(pattern, erased);
}

function scrubJson(json: string, scrub: Scrub): string {
  let isChanged = false;
  function clean(value: unknown, isWorded: boolean): unknown {
    if (typeof value === 'string' && isWorded) {
      const text = scrub(value);
      isChanged ||= text !== value;
      return text;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => clean(item, isWorded));
    const members = Object.entries(value).filter(([key, item]) => !sampleKeys.has(key) || !item?.length);
    isChanged ||= members.length < Object.keys(value).length;
    return Object.fromEntries(members.map(([key, item]) => [key, clean(item, isWorded || wordedKeys.has(key))]));
  }
  const cleaned = clean(JSON.parse(json), false);
  return isChanged ? JSON.stringify(cleaned) : json;
}

/** Gives how many records hold samples or one of the values. Every sample goes, since a sample has only some columns. */
export async function scrubRecords(db: Db, product: string, values: Set<string>, isDryRun: boolean): Promise<number> {
  const scrub = scrubberOf(values);
  const incidents = db.selectFrom('incidents').select('id').where('contract_name', '=', product);
  const { ref } = db.dynamic;
  let count = 0;
  for (const [table, owner, texts, documents] of records) {
    const own = db
      .selectFrom(table)
      .select([ref('id'), ...[...texts, ...documents].map((column) => ref(column))])
      .where((where) => (owner ? where(ref(owner), '=', product) : where(ref('incident_id'), 'in', incidents)))
      .orderBy(ref('id'))
      .limit(pageSize);
    for (
      let page: Record<string, unknown>[] = await own.execute();
      page.length > 0;
      page = await own.where(ref('id'), '>', page.at(-1)?.id).execute()
    ) {
      for (const { id, ...row } of page) {
        const changes = Object.entries(row).flatMap(([column, text]) => {
          if (typeof text !== 'string') return [];
          const clean = (texts as readonly string[]).includes(column) ? scrub(text) : scrubJson(text, scrub);
          return clean === text ? [] : [[column, clean]];
        });
        if (changes.length === 0) continue;
        count++;
        if (!isDryRun) await db.updateTable(table).set(Object.fromEntries(changes)).where(ref('id'), '=', id).execute();
      }
    }
  }
  return count;
}
