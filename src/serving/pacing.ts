// Caching and queueing for serving.

/** Shares one answer among callers for `maxAgeMs` from when it was asked for. A failure is not kept. */
export class Recent<Value> {
  readonly #ask: () => Promise<Value>;
  #answer: Promise<Value> | undefined;
  #askedAt = 0;

  constructor(ask: () => Promise<Value>) {
    this.#ask = ask;
  }

  get(maxAgeMs: number): Promise<Value> {
    const now = performance.now();
    if (this.#answer && now - this.#askedAt < maxAgeMs) return this.#answer;
    const answer = this.#ask();
    [this.#answer, this.#askedAt] = [answer, now];
    answer.catch(() => {
      if (this.#answer === answer) this.#answer = undefined;
    });
    return answer;
  }
}

/** Runs a few pieces of work at a time, in order of arrival. */
export class Lanes {
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  get waiting(): number {
    return this.#waiting.length;
  }

  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
