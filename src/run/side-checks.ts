/** Checks of the files themselves that run beside the scan, so that sound files cost no waiting. */
export class SideChecks {
  readonly #outcomes: Promise<boolean>[] = [];
  readonly #stop = new AbortController();

  start(check: (signal: AbortSignal) => Promise<void>, signal: AbortSignal | undefined): void {
    const outcome = check(AbortSignal.any([this.#stop.signal, ...(signal ? [signal] : [])]));
    this.#outcomes.push(
      outcome.then(
        () => true,
        () => false,
      ),
    );
  }

  async allPass(): Promise<boolean> {
    return (await Promise.all(this.#outcomes)).every(Boolean);
  }

  stop(): void {
    this.#stop.abort();
  }
}
