// Guesses each column's type, and proves the guess on all rows.

import type { Column } from '../contract/model.ts';
import { itemsStep } from '../contract/model.ts';
import { draftColumn } from '../convert/draft.ts';
import type { NumberFormat } from '../formats/csv/number-format.ts';
import type { Value } from '../sql/dialect.ts';
import { groupBy } from '../support/collections.ts';
import { inferLimits, keyOf, type Profile, type Reading } from './profile.ts';
import { countValues, type Engine, jsonKeys, sampleCounts, scan, takeSamples } from './queries.ts';
import { declaredFor, dynamicReading } from './stored-readings.ts';
import { nullMarkersIn, numberFormat, plainNumbers, type ValueFormats, writtenReading } from './written-readings.ts';

export interface ProfilerContext extends Engine, Omit<ValueFormats, 'numbers'> {
  hasCatalog: boolean;
  /** The table is so small that a wrong guess costs less than a large sample. */
  isExcerpt: boolean;
  /** Small sets of labels are counted in all rows. */
  countsLabels: boolean;
  decimalSeparator: '.' | ',' | undefined;
  /** A top-level column as it is read when declared so. */
  readAs(column: Column): Promise<Value>;
  /** Called with the words that stand for null in the text. It may throw, to start again with them declared. */
  onNullMarkers(markers: string[]): void;
}

export function newProfile(
  parts: Pick<Profile, 'name' | 'path' | 'stored' | 'from' | 'raw' | 'parent'>,
  isDynamic = false,
): Profile {
  const { written } = parts.raw;
  const typing = isDynamic ? 'dynamic' : written?.json ? 'json' : written ? 'text' : 'stored';
  return {
    ...parts,
    typing,
    sample: [],
    values: [],
    disproved: new Set(),
    reading: { declared: {}, value: parts.raw },
  };
}

/**
 * Guesses each column's type from its first values, and then tries the guess on all rows in one shared scan. A value
 * that does not fit joins the sample and the column is tried again, so clean data is read once.
 */
export class Profiler {
  numbers: NumberFormat = plainNumbers;
  readonly #context: ProfilerContext;
  readonly #covered = new Set<Profile>();

  constructor(context: ProfilerContext) {
    this.#context = context;
  }

  /** Fills in the profiles, and those of everything nested in them. */
  async profile(profiles: Profile[], depth = 0): Promise<void> {
    for (const group of groupBy(profiles, ({ from }) => from)) {
      await takeSamples(group, this.#context, this.#context.isExcerpt);
      await this.#inferTypes(group, depth === 0);
      chooseDateOrder(group);
    }
    const nested: Profile[] = [];
    for (const profile of profiles) {
      const counts = this.#context.countsLabels ? sampleCounts(profile) : undefined;
      const isKnown = this.#covered.has(profile) && ![...(counts?.values() ?? [])].includes(1);
      if (counts && profile.figures?.filled)
        profile.valueCounts = isKnown ? counts : await countValues(profile, this.#context);
      if (depth < inferLimits.depth) nested.push(...(await this.#nestedIn(profile, depth)));
    }
    if (nested.length > 0) await this.profile(nested, depth + 1);
  }

  async #inferTypes(profiles: Profile[], isTopLevel: boolean): Promise<void> {
    const context = this.#context;
    for (;;) {
      if (isTopLevel && context.allowsFormats) {
        context.onNullMarkers(
          profiles.flatMap((profile) => nullMarkersIn(profile, { ...context, numbers: this.numbers })),
        );
        this.numbers = numberFormat(profiles, context.decimalSeparator);
      }
      const untried: Profile[] = [];
      for (const profile of profiles) {
        const reading = await this.#readingOf(profile);
        if (!profile.figures || reading.value.sql !== profile.reading.value.sql) untried.push(profile);
        profile.reading = reading;
      }
      if (untried.length === 0) return;
      for (const [profile, { figures, counterexample, isCovered }] of await scan(untried, context)) {
        profile.figures = counterexample === undefined ? figures : undefined;
        this.#covered[isCovered ? 'add' : 'delete'](profile);
        if (counterexample === undefined) continue;
        // A new value may show another spelling of the same type; one seen before can only rule the type out.
        if (
          profile.sample.includes(counterexample) ||
          keyOf(profile.reading) === keyOf(await this.#readingWith(profile, counterexample))
        ) {
          profile.disproved.add(keyOf(profile.reading));
        }
        profile.sample.push(counterexample);
      }
    }
  }

  async #readingWith(profile: Profile, value: string): Promise<Reading> {
    return this.#readingOf({ ...profile, sample: [...profile.sample, value] });
  }

  async #readingOf(profile: Profile): Promise<Reading> {
    const { typing, raw, path } = profile;
    const context = this.#context;
    if (typing === 'stored')
      return { declared: declaredFor(raw.type, context.hasCatalog && path.length === 1), value: raw };
    if (typing === 'dynamic') return dynamicReading(profile, context.readAs);
    return writtenReading(profile, { ...context, numbers: this.numbers });
  }

  async #nestedIn(profile: Profile, depth: number): Promise<Profile[]> {
    const { reading, from, path, stored, typing } = profile;
    const { value, declared } = reading;
    const { nested } = this.#context.dialect;
    if (!nested || typing === 'dynamic') return [];
    if (declared.logicalType === 'array' && (typing === 'json' || value.type.element)) {
      const rows = nested.elements(from, value, draftColumn('items'), `troth_item${depth}`);
      profile.items = newProfile({
        name: 'items',
        path: [...path, itemsStep],
        stored,
        from: rows.from,
        raw: rows.element,
      });
      return [profile.items];
    }
    if (declared.logicalType !== 'object') return [];
    const names =
      typing === 'json' ? await jsonKeys(profile, this.#context) : value.type.fields?.map(({ name }) => name);
    profile.fields = names?.filter(Boolean).map((name) => {
      const raw = nested.child(value, draftColumn(name), value.type.fields?.find((field) => field.name === name)?.type);
      return newProfile({ name, path: [...path, name], stored, from, raw, parent: profile });
    });
    return profile.fields ?? [];
  }
}

/** Dates like 01/02/2026 follow the order that their neighbours show. With none to follow they stay text. */
function chooseDateOrder(profiles: Profile[]): void {
  const firstLetter = ({ reading, figures }: Profile): string | undefined =>
    figures?.isProved ? /^([dM])\1?[/-][dM]{1,2}[/-]/.exec(reading.declared.format ?? '')?.[1] : undefined;
  const orders = new Set(profiles.flatMap((profile) => firstLetter(profile) ?? []));
  for (const profile of profiles) {
    const { reading, figures } = profile;
    if (!figures || figures.isProved || (orders.size === 1 && orders.has('d'))) continue;
    // The extremes were found with the day first.
    profile.figures = { rows: figures.rows, filled: figures.filled };
    const format = reading.declared.format?.replace(/^(d+)(.)(M+)/, '$3$2$1');
    const doubt = 'kept as text: nothing shows whether the day or the month is first. Choose with --date-format';
    profile.reading =
      orders.size === 1
        ? { ...reading, declared: { ...reading.declared, format } }
        : { declared: { logicalType: 'string' }, value: profile.raw, doubt };
  }
}
