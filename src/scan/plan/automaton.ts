// Patterns and lists of values as tables over UTF-8 bytes, which never backtrack.
import { type AST, RegExpParser } from '@eslint-community/regexpp';
import { ecmaPattern, portablePattern, setOf } from '../../sql/patterns/portable-pattern.ts';
import type { Range } from '../../sql/patterns/range.ts';

/** State 0 has failed, and 1 is the start. A byte leads to `next[(byte << shift) + state]`. */
export interface Automaton {
  next: Uint16Array;
  shift: number;
  accepts: Uint8Array;
}

interface State {
  steps: [Range, state: number][];
  accepts: boolean;
}

/** A place in a pattern. With `takes`, the `next` places lie past one of those bytes, or at that end of the text. */
interface Place {
  id: number;
  takes?: Range[] | 'start' | 'end' | undefined;
  next: Place[];
}

const most = { states: 1000, places: 20_000, listStates: 16_000 };

class Unsupported extends Error {}

function tabulate(states: State[]): Automaton {
  const shift = Math.ceil(Math.log2(states.length));
  const next = new Uint16Array(256 << shift);
  for (const [state, { steps }] of states.entries()) {
    for (const [[from, to], reached] of steps)
      for (let byte = from; byte <= to; byte++) next[(byte << shift) + state] = reached;
  }
  return { next, shift, accepts: Uint8Array.from(states, ({ accepts }) => Number(accepts)) };
}

/** Accepts exactly these texts. Unset when they are too many. */
export function listAutomaton(texts: string[]): Automaton | undefined {
  const states: State[] = [0, 1].map(() => ({ steps: [], accepts: false }));
  for (const text of texts) {
    let state = states[1] as State;
    for (const byte of Buffer.from(text)) {
      const known = state.steps.find(([[from]]) => from === byte)?.[1];
      if (!known) state.steps.push([[byte, byte], states.push({ steps: [], accepts: false }) - 1]);
      state = states[known ?? states.length - 1] as State;
    }
    state.accepts = true;
    if (states.length > most.listStates || !/^\P{Surrogate}*$/u.test(text)) return undefined;
  }
  return tabulate(states);
}

/** A range of code points as sequences of ranges of bytes. */
function utf8Sequences([from, to]: Range): Range[][] {
  if (from > to) return [];
  const apart = (last: number, next = last + 1): Range[][] => [
    ...utf8Sequences([from, last]),
    ...utf8Sequences([next, to]),
  ];
  if (from <= 0xdfff && to >= 0xd800) return apart(0xd7ff, 0xe000);
  for (const last of [0x7f, 0x7ff, 0xffff]) if (from <= last && to > last) return apart(last);
  for (const low of to > 0x7f ? [0x3f, 0xfff, 0x3ffff] : []) {
    if ((from & ~low) === (to & ~low)) continue;
    if ((from & low) !== 0) return apart(from | low);
    if ((to & low) !== low) return apart((to & ~low) - 1);
  }
  const last = Buffer.from(String.fromCodePoint(to));
  return [[...Buffer.from(String.fromCodePoint(from))].map((byte, index) => [byte, last[index] as number])];
}

/** The first place of a search for the pattern. The place with the id 0 is reached once it has been found. */
function placesOf({ source, unicode }: RegExp): Place {
  let count = 0;
  const place = (next: Place[], takes?: Place['takes']): Place => {
    if (count > most.places) throw new Unsupported();
    return { id: count++, takes, next };
  };
  const either = (alternatives: AST.Alternative[], then: Place): Place =>
    place(alternatives.map(({ elements }) => elements.reduceRight((rest, element) => before(element, rest), then)));
  const before = (node: AST.Element, then: Place): Place => {
    if (node.type === 'Group' || node.type === 'CapturingGroup') return either(node.alternatives, then);
    if (node.type === 'Assertion') {
      if (node.kind === 'start' || node.kind === 'end') return place([then], node.kind);
      throw new Unsupported();
    }
    if (node.type !== 'Quantifier') {
      const sequences = setOf(node).flatMap(utf8Sequences);
      const longer = sequences.filter(({ length }) => length > 1);
      return place([
        place([then], sequences.filter(({ length }) => length === 1).flat()),
        ...longer.map((bytes) => bytes.reduceRight((rest, range) => place([rest], [range]), then)),
      ]);
    }
    let first = place([then]);
    if (node.max === Number.POSITIVE_INFINITY) first.next.push(before(node.element, first));
    else for (let times = node.min; times < node.max; times++) first = place([before(node.element, first), then]);
    for (let times = 0; times < node.min; times++) first = before(node.element, first);
    return first;
  };
  const found = place([], [[0, 255]]);
  found.next.push(found);
  const first = either(new RegExpParser().parsePattern(source, 0, source.length, { unicode }).alternatives, found);
  first.next.push(place([first], [[0, 255]]));
  return first;
}

function closure(places: Place[], edge?: 'start' | 'end'): Place[] {
  const reached = new Set(places);
  for (const { takes, next } of reached) if (!takes || takes === edge) for (const each of next) reached.add(each);
  return [...reached].filter(({ takes }) => takes).sort((a, b) => a.id - b.id);
}

/** The subset construction. A library for it takes longer to load than a million values take to match. */
function statesFrom(first: Place): State[] {
  const found = [[], closure([first], 'start')];
  const indexes = new Map<string, number>();
  const stateAt = (entered: Place[]): number => {
    const reached = closure(entered);
    const waiting = reached[0]?.id === 0 ? reached.slice(0, 1) : reached;
    const key = waiting.map(({ id }) => id).join();
    if (!indexes.has(key)) indexes.set(key, found.push(waiting) - 1);
    if (found.length > most.states) throw new Unsupported();
    return indexes.get(key) as number;
  };
  const states: State[] = [];
  for (const waiting of found) {
    const ways = waiting.flatMap(({ takes, next }) =>
      Array.isArray(takes) ? takes.map((range) => ({ range, next })) : [],
    );
    const cuts = [...new Set(ways.flatMap(({ range }) => [range[0], range[1] + 1]))].sort((a, b) => a - b);
    const known = new Map<string, number>();
    const steps = cuts.slice(1).map((end, index): State['steps'][number] => {
      const from = cuts[index] as number;
      const entered = ways.flatMap(({ range, next }) => (range[0] <= from && from <= range[1] ? next : []));
      const key = entered.map(({ id }) => id).join();
      if (!known.has(key)) known.set(key, stateAt(entered));
      return [[from, end - 1], known.get(key) as number];
    });
    states.push({ steps, accepts: closure(waiting, 'end')[0]?.id === 0 });
  }
  return states;
}

/** Accepts only text in which SQL finds the pattern. Unset for one that is too large, or is not regular. */
export function patternAutomaton(pattern: string): Automaton | undefined {
  const compiled = ecmaPattern(pattern);
  if (!compiled || portablePattern(pattern) === undefined) return undefined;
  try {
    return tabulate(statesFrom(placesOf(compiled)));
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}
