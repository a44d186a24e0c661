// Limits what a run may write to its scratch folder.

import { statfsSync } from 'node:fs';
import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';
import type { Scratch } from '../support/scratch.ts';

const limitSetting = 'TROTH_MAX_SCRATCH_GB';
const defaultGigabytes = 50;
const shareOfFreeSpace = 0.9;

const budgets = new WeakMap<Scratch['lease'], DiskBudget>();
const inGigabytes = (bytes: number): string => `${Number((bytes / 1e9).toPrecision(3))} GB`;

/** How much may be downloaded, unpacked and converted into one scratch folder. */
export class DiskBudget {
  readonly #limit: number;
  readonly #free: number;
  #used = 0;

  private constructor(scratch: Scratch, settings: Settings) {
    const { bavail, bsize } = statfsSync(scratch.folder);
    this.#limit = (settings.number(limitSetting) ?? defaultGigabytes) * 1e9;
    this.#free = bavail * bsize * shareOfFreeSpace;
  }

  static of({ scratch, settings }: { scratch: Scratch; settings: Settings }): DiskBudget {
    const budget = budgets.get(scratch.lease) ?? new DiskBudget(scratch, settings);
    budgets.set(scratch.lease, budget);
    return budget;
  }

  get available(): number {
    return Math.min(this.#limit, this.#free) - this.#used;
  }

  /** Gives back all that `work` takes, which must delete what it writes. */
  async lend(work: () => Promise<void>): Promise<void> {
    const before = this.#used;
    await work();
    this.#used = before;
  }

  /** Call this before writing. A negative amount gives space back. */
  take(bytes: number, source: string): void {
    const needed = this.#used + bytes;
    if (bytes <= this.available) {
      this.#used = needed;
      return;
    }
    const [bound, remedy] =
      needed > this.#limit
        ? [`the limit is ${inGigabytes(this.#limit)}`, `raise ${limitSetting}`]
        : [`${inGigabytes(this.#free)} can be spared`, 'point TMPDIR at a larger disk'];
    const message = `Reading ${source} needs at least ${inGigabytes(needed)} of temporary disk space, and ${bound}`;
    throw new TrothError('limit-exceeded', message, { hint: `Check less at a time, or ${remedy}.` });
  }
}
