// The settings of one connection, as SET, RESET and SHOW see them.
import { defaultSettings, fixedSettings } from '../../products/query/postgres/session.ts';
import { SqlError } from './errors.ts';

type Values = Record<string, string>;

/** The settings whose changes a client is told of, as it spells them. */
const reported = [
  ...['server_version', 'server_encoding', 'client_encoding', 'DateStyle', 'IntervalStyle', 'TimeZone'],
  ...['integer_datetimes', 'standard_conforming_strings', 'is_superuser', 'application_name'],
];

/** The ways to ask for the value that a fixed setting has. */
const spellings = new Map([
  ['client_encoding', /^(utf-?8|unicode|sql_ascii)$/i],
  ['datestyle', /^iso\b/i],
  ['standard_conforming_strings', /^(on|true|1)$/i],
  ['transaction_read_only', /^/],
]);

const mostSettings = 200;
const longestSetting = 2000;
const unitMs: Record<string, number> = { ms: 1, s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 };

function millisecondsOf(written: string): number {
  const [, count, unit = 'ms'] = /^(\d+) *(ms|s|min|h|d)?$/.exec(written) ?? [];
  if (count === undefined) throw new SqlError('invalidSetting', `"${written}" is not a time such as 500ms or 30s`);
  return Number(count) * Number(unitMs[unit]);
}

function knownZone(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

function zoneOf(written: string): string {
  // In `GMT-02:00`, as in `Etc/GMT-2`, the sign is POSIX's: the zone is ahead.
  const name = written.replace(/^"|"$/g, '').replace(/^(?:GMT|UTC)([+-])0?(\d+)(?::00)?$/i, 'Etc/GMT$1$2');
  const known = /^[a-z]/i.test(name) ? knownZone(name) : undefined;
  // The client looks the name up too, so only its case is corrected.
  if (known) return known.toLowerCase() === name.toLowerCase() ? known : name;
  throw new SqlError('invalidSetting', `"${written}" is not the name of a time zone, such as Europe/London`);
}

function checked(name: string, value: string): Values {
  if (name.length + value.length > longestSetting)
    throw new SqlError('pastLimit', `A setting may have at most ${longestSetting} characters`);
  if (name === 'role' || name === 'session_authorization') {
    if (/^none$/i.test(value)) return {};
    throw new SqlError('forbidden', 'The token decides what a connection may read');
  }
  if (Object.hasOwn(fixedSettings, name)) {
    if (spellings.get(name)?.test(value) || fixedSettings[name] === value.toLowerCase()) return {};
    throw new SqlError('notSupported', `${name} is always ${fixedSettings[name]}`);
  }
  if (name.startsWith('troth.') && !Object.hasOwn(defaultSettings, name)) throw unknownSetting(name);
  if (name === 'statement_timeout') millisecondsOf(value);
  return { [name]: name === 'timezone' ? zoneOf(value) : value };
}

function unknownSetting(name: string): SqlError {
  return new SqlError('unknownObject', `unrecognized configuration parameter "${name}"`);
}

/** What a rollback restores. Neither object is ever changed. */
export interface SettingsState {
  lasting: Values;
  /** Until the transaction ends. */
  local: Values;
}

/** A setting that Troth does not know is kept and has no effect, because drivers set many. */
export class SessionSettings {
  readonly #initial: Values;
  readonly #told = new Map<string, string>();
  state: SettingsState = { lasting: {}, local: {} };

  /** A client that asks for other fixed settings at the start is told the real ones, and goes by those. */
  constructor(requested: Values) {
    const free = Object.entries(requested).filter(([name]) => !Object.hasOwn(fixedSettings, name));
    this.#initial = Object.assign({ ...defaultSettings }, ...free.map(([name, value]) => checked(name, value)));
  }

  get values(): Values {
    return { ...this.#initial, ...this.state.lasting, ...this.state.local, ...fixedSettings };
  }

  /** 0 for none. */
  get timeoutMs(): number {
    return millisecondsOf(this.get('statement_timeout'));
  }

  get(name: string): string {
    const { values } = this;
    if (!Object.hasOwn(values, name)) throw unknownSetting(name);
    return String(values[name]);
  }

  /** No value restores the one that the connection began with. */
  set(name: string, value: string | undefined, isLocal = false): void {
    if (Object.keys(this.values).length > mostSettings)
      throw new SqlError('pastLimit', 'The connection has too many settings');
    const initial = Object.hasOwn(this.#initial, name) ? this.#initial[name] : '';
    const change = value === undefined ? { [name]: String(initial) } : checked(name, value);
    const { lasting, local } = this.state;
    const { [name]: _, ...otherLocal } = local;
    this.state = isLocal
      ? { lasting, local: { ...local, ...change } }
      : { lasting: { ...lasting, ...change }, local: otherLocal };
  }

  resetAll(): void {
    this.state = { lasting: {}, local: {} };
  }

  /** The reported settings that have changed since the last call. */
  takeChanges(): [string, string][] {
    const { values } = this;
    const changes = reported
      .map((name): [string, string] => [name, String(values[name.toLowerCase()])])
      .filter(([name, value]) => this.#told.get(name) !== value);
    for (const [name, value] of changes) this.#told.set(name, value);
    return changes;
  }
}
