import { type AST, RegExpParser } from '@eslint-community/regexpp';

/** The subset construction, for the few forms that `passingSpelling` writes. A library for it takes longer to load than a million values take to match. */

export interface State {
  /** The state that each byte leads to. */
  steps: Uint8Array;
  accepts: boolean;
}

/** A place in the pattern. With `bytes`, it takes one of them to get to the `next` places. */
interface Place {
  id: number;
  bytes?: number[];
  next: Place[];
}

const most = { states: 256, places: 2000 };

/** The first place. The last has the id 0. */
function placesOf(spelling: string): Place {
  let count = 0;
  const place = (next: Place[], bytes?: number[]): Place => {
    if (count > most.places) throw new Error('the pattern is too large');
    return { id: count++, next, bytes };
  };
  const either = (alternatives: AST.Alternative[], then: Place): Place =>
    place(alternatives.map(({ elements }) => elements.reduceRight((rest, element) => before(element, rest), then)));
  const before = (node: AST.Element, then: Place): Place => {
    if (node.type === 'Group') return either(node.alternatives, then);
    if (node.type !== 'Quantifier') {
      const characters = node.type === 'CharacterClass' ? node.elements : [node];
      return place(
        [then],
        characters.flatMap((each) => (each.type === 'Character' ? each.value : [])),
      );
    }
    let first = place([then]);
    if (node.max === Number.POSITIVE_INFINITY) first.next.push(before(node.element, first));
    else for (let times = node.min; times < node.max; times++) first = place([before(node.element, first), then]);
    for (let times = 0; times < node.min; times++) first = before(node.element, first);
    return first;
  };
  return either(new RegExpParser().parsePattern(spelling).alternatives, place([], []));
}

function statesFrom(first: Place): State[] {
  const found: Place[][] = [];
  const indexes = new Map<string, number>();
  const stateAt = (entered: Place[]): number => {
    const reached = new Set(entered);
    for (const { bytes, next } of reached) if (!bytes) for (const each of next) reached.add(each);
    const waiting = [...reached].filter(({ bytes }) => bytes).sort((a, b) => a.id - b.id);
    const key = waiting.map(({ id }) => id).join();
    if (!indexes.has(key)) indexes.set(key, found.push(waiting) - 1);
    if (found.length > most.states) throw new Error('the pattern is too large');
    return indexes.get(key) as number;
  };
  stateAt([]);
  stateAt([first]);

  const states: State[] = [];
  for (const waiting of found) {
    const entered = Array.from({ length: 256 }, (): Place[] => []);
    for (const { bytes = [], next } of waiting) for (const byte of bytes) entered[byte]?.push(...next);
    const steps = Uint8Array.from(entered, (places) => (places.length > 0 ? stateAt(places) : 0));
    states.push({ steps, accepts: waiting[0]?.id === 0 });
  }
  return states;
}

/** State 0 has failed, and 1 is the start. Throws when they are too many to number in a byte. */
export function patternStates(spelling: string): State[] {
  return statesFrom(placesOf(spelling));
}
