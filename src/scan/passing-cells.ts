import { type AST, RegExpParser } from '@eslint-community/regexpp';
import { alternativesOf, type Condition } from '../checks/measure.ts';
import { literalBytes, nullPattern } from '../formats/csv/grammar.ts';
import { ecmaPattern } from '../sql/patterns/portable-pattern.ts';
import { withinTime } from '../support/time-limit.ts';
import { type Passing, passingLengths } from './passing.ts';
import type { RowJob } from './screen.ts';

/** Patterns for cells that surely pass a rule. They may miss good cells, which SQL then judges. */

const mostListed = 100;

const printableBut = (excluded: string): string[] =>
  Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index)).filter((each) => !excluded.includes(each));

class NotEmbeddable extends Error {}

/** `characters` are those that a cell may hold. */
function embed(pattern: RegExp, characters: string[]): string {
  const oneOf = (test: (character: string) => boolean): string => `[${literalBytes(characters.filter(test).join(''))}]`;
  const render = (node: AST.Element): string => {
    switch (node.type) {
      case 'Character':
        return oneOf((character) => character.codePointAt(0) === node.value);
      case 'CharacterClass':
      case 'CharacterSet': {
        const alone = new RegExp(node.raw, pattern.flags);
        return oneOf((character) => alone.test(character));
      }
      case 'Group':
      case 'CapturingGroup':
        if (node.type === 'Group' && node.modifiers) throw new NotEmbeddable();
        return `(?:${node.alternatives.map(({ elements }) => elements.map(render).join('')).join('|')})`;
      case 'Quantifier':
        return `${render(node.element)}{${node.min},${Number.isFinite(node.max) ? node.max : ''}}`;
      default:
        throw new NotEmbeddable();
    }
  };
  const anyText = `${oneOf(() => true)}*`;
  const atEdge = (node: AST.Element | undefined, edge: string): boolean =>
    node?.type === 'Assertion' && node.kind === edge;
  const { source, unicode } = pattern;
  const whole = new RegExpParser()
    .parsePattern(source, 0, source.length, { unicode })
    .alternatives.map(({ elements }) => {
      const [isAtStart, isAtEnd] = [atEdge(elements[0], 'start'), atEdge(elements.at(-1), 'end')];
      const middle = elements.slice(isAtStart ? 1 : 0, isAtEnd ? -1 : undefined).map(render);
      return [isAtStart ? '' : anyText, ...middle, isAtEnd ? '' : anyText].join('');
    });
  return whole.join('|');
}

/** Text for which `condition` is false, in printable ASCII less `excluded`. Unset for other kinds of rule. */
export function passingSpelling(condition: Condition, excluded = ''): string | undefined {
  const characters = printableBut(excluded);
  if (condition.is === 'notIn' && condition.values.length <= mostListed) {
    const texts = condition.values.filter((value) => typeof value === 'string');
    const plain = texts.filter((text) => [...text].every((character) => characters.includes(character)));
    return plain.map(literalBytes).join('|') || undefined;
  }
  const pattern = condition.is === 'notMatching' ? ecmaPattern(condition.pattern) : undefined;
  try {
    return pattern && embed(pattern, characters);
  } catch (error) {
    if (error instanceof NotEmbeddable) return undefined;
    throw error;
  }
}

function passingOne(condition: Condition, excluded: string): Passing | undefined {
  if (condition.is === 'missing') return { isRequired: true };
  if (condition.is === 'mistyped') return {};
  if (condition.is === 'shorter') return { shortest: condition.than };
  if (condition.is === 'longer') return { longest: condition.than };
  const spelling = passingSpelling(condition, excluded);
  return spelling === undefined ? undefined : { spelling };
}

export interface SievableJob {
  job: RowJob;
  /** What text must be, beyond readable as its column's type. All must hold. */
  passing: Passing[];
}

/** Leaves out the jobs that only SQL can judge. */
export function sievable(jobs: RowJob[], excluded = ''): SievableJob[] {
  return jobs.flatMap((job) => {
    const { measure } = job.request;
    if (measure.kind !== 'violations') return [];
    const passing = alternativesOf(measure.condition).map((condition) => passingOne(condition, excluded));
    return passing.every((each) => each !== undefined) ? { job, passing } : [];
  });
}

export const anyPrintable = (excluded: string): string => `[${literalBytes(printableBut(excluded).join(''))}]*`;

/** Lengths are spelt out, because V8 is slow at counted repeats. */
const longestSpeltOut = 256;

/** One pattern for a CSV cell's content. Unset unless there is exactly one spelling among `all`, and the lengths are short. */
export function passingCell(all: Passing[], excluded: string, nullValues: string[]): string | undefined {
  const [spelling, another] = all.flatMap((each) => each.spelling ?? []);
  const { shortest, longest } = passingLengths(all);
  const hasLongest = all.some((each) => each.longest !== undefined);
  if (spelling === undefined || another !== undefined || Math.max(shortest, hasLongest ? longest : 0) > longestSpeltOut)
    return undefined;
  const inCell = `[^\\r\\n${literalBytes(excluded)}]`;
  const isRequired = all.some((each) => each.isRequired);
  const whole = new RegExp(`^(?:${spelling})$`);
  const takesNull = withinTime(100, () => ['', ...nullValues].some((marker) => whole.test(marker)))?.value ?? true;
  const text = [
    isRequired && takesNull ? `(?!(?:${nullPattern(nullValues)})(?!${inCell}))` : '',
    `(?:${spelling})`,
    shortest > 0 ? `(?<=${inCell.repeat(shortest)})` : '',
    hasLongest ? `(?<!${inCell.repeat(Math.max(longest + 1, 0))})` : '',
  ].join('');
  return isRequired ? text : `${text}|${nullPattern(nullValues)}`;
}
