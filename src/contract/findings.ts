// Collects the problems that a reader finds in a contract.

import type { Place } from '../support/errors.ts';
import type { Problem } from '../support/problems.ts';
import { didYouMean } from '../support/suggest.ts';
import type { Contract } from './model.ts';

const mostComparisons = 20_000;

/** What a format's reader makes of a document. */
export type ContractBody = Omit<Contract, 'origin'>;

/** The problems that a reader meets on its way through one contract. */
export class Findings {
  readonly problems: Problem[] = [];
  readonly #file: string;
  #comparisons = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** Stops every command. */
  error(code: string, message: string, place: Place | undefined, hint?: string): void {
    this.#add({ severity: 'error', code, message, hint }, place);
  }

  /** Fails `check`; the contract can still be tested and compared. */
  flaw(code: string, message: string, place: Place | undefined, hint?: string): void {
    this.#add({ severity: 'error', code, message, hint, checkOnly: true }, place);
  }

  warn(code: string, message: string, place: Place | undefined, hint?: string): void {
    this.#add({ severity: 'warning', code, message, hint }, place);
  }

  /** A search costs as much as the table is wide, so only the first problems get one. */
  suggest(word: string, candidates: () => string[]): string | undefined {
    if (this.#comparisons >= mostComparisons) return undefined;
    const names = candidates();
    this.#comparisons += names.length + 1;
    return didYouMean(word, names);
  }

  #add(problem: Omit<Problem, 'place'>, place: Place = { file: this.#file }): void {
    this.problems.push({ ...problem, place });
  }
}
