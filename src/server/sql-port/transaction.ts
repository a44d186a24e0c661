// The state of a transaction. Nothing is written, so all that it can undo is a SET.
import { SqlError } from './errors.ts';
import type { SessionSettings, SettingsState } from './session-settings.ts';

const mostSavepoints = 1000;

export class Transaction {
  readonly #settings: SessionSettings;
  /** The first is the start of the transaction. */
  #savepoints: { name?: string; settings: SettingsState }[] = [];
  #hasFailed = false;

  constructor(settings: SessionSettings) {
    this.#settings = settings;
  }

  /** Idle, in a transaction, or in one that has failed. */
  get status(): 'I' | 'T' | 'E' {
    return this.#savepoints.length === 0 ? 'I' : this.#hasFailed ? 'E' : 'T';
  }

  begin(): void {
    if (this.status === 'I') this.#savepoints = [{ settings: this.#settings.state }];
  }

  fail(): void {
    this.#hasFailed = this.status !== 'I';
  }

  /** Tells whether it was committed. */
  end(commit: boolean): boolean {
    const isCommitted = commit && !this.#hasFailed;
    const { lasting } = (!isCommitted && this.#savepoints[0]?.settings) || this.#settings.state;
    this.#settings.state = { lasting, local: {} };
    this.#savepoints = [];
    this.#hasFailed = false;
    return isCommitted;
  }

  save(name: string): void {
    if (this.status === 'I') throw new SqlError('noTransaction', 'SAVEPOINT can only be used in a transaction');
    if (this.#savepoints.length > mostSavepoints)
      throw new SqlError('pastLimit', 'The transaction has too many savepoints');
    this.#savepoints.push({ name, settings: this.#settings.state });
  }

  release(name: string): SettingsState {
    const index = this.#savepoints.findLastIndex((savepoint) => savepoint.name === name);
    const [released] = index < 0 ? [] : this.#savepoints.splice(index);
    if (!released) throw new SqlError('unknownSavepoint', `savepoint "${name}" does not exist`);
    return released.settings;
  }

  rollBackTo(name: string): void {
    this.#settings.state = this.release(name);
    this.#hasFailed = false;
    this.save(name);
  }
}
