import type { PageTexts } from '../../../formats/parquet/text-pages.ts';
import { mostTexts } from '../../../formats/texts.ts';
import { type Passing, passingLengths } from '../../passing.ts';
import { anyAscii, compileAutomaton, markUnaccepted } from './automaton.ts';

/** Gives the rows that are null or may not pass. */
export function textSieve(all: Passing[]): (texts: PageTexts) => number[] {
  const { shortest, longest } = passingLengths(all);
  const automata = all.flatMap(({ spelling }) => (spelling === undefined ? [] : compileAutomaton(spelling)));
  // Lengths are counted in characters, and bytes that are no UTF-8 are an error.
  const ascii = [anyAscii()];
  const doubted = new Uint8Array(mostTexts);
  return (texts) => {
    const { lengths } = texts;
    doubted.fill(0);
    for (const automaton of automata.length > 0 || texts.isAscii ? automata : ascii)
      markUnaccepted(automaton, texts, doubted);
    const rows: number[] = [];
    for (let row = 0; row < lengths.length; row++) {
      const length = lengths[row] as number;
      if (length < shortest || length > longest || doubted[row] !== 0) rows.push(row);
    }
    return rows;
  };
}
