// The progress bar on a terminal.

import { formatSeconds } from '../report/wording.ts';

const quietMs = 600;
const cells = 30;

/** Drawn on stderr, only on a terminal and only once a run has taken a while. */
export class ProgressBar {
  readonly #started = performance.now();
  readonly #timer: NodeJS.Timeout;
  #fraction = 0;
  #drawn = false;

  static onTerminal(): ProgressBar | undefined {
    return process.stderr.isTTY && process.env.TERM !== 'dumb' ? new ProgressBar() : undefined;
  }

  private constructor() {
    this.#timer = setInterval(() => this.#draw(), 100).unref();
  }

  readonly update = (fraction: number): void => {
    this.#fraction = Math.min(1, Math.max(this.#fraction, fraction));
  };

  clear(): void {
    if (this.#drawn) process.stderr.write('\r\x1b[K');
    this.#drawn = false;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.clear();
  }

  #draw(): void {
    const elapsed = performance.now() - this.#started;
    if (elapsed < quietMs) return;
    // Until the engine says how far it is, a block sweeps along the bar.
    const known = this.#fraction > 0;
    const sweep = Math.floor(elapsed / 100) % cells;
    const isLit = (cell: number): boolean => (known ? cell < this.#fraction * cells : Math.abs(cell - sweep) < 2);
    const bar = Array.from({ length: cells }, (_, cell) => (isLit(cell) ? '█' : '░')).join('');
    const line = `${bar} ${known ? `${Math.floor(this.#fraction * 100)}% ` : ''} ${formatSeconds(elapsed / 1000)}`;
    process.stderr.write(`\r${line.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
    this.#drawn = true;
  }
}
