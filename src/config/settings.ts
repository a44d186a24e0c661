// Named settings, in layers.

import { resolve } from 'node:path';
import { TrothError } from '../support/errors.ts';
import { isSecretName, rememberSecret } from '../support/secrets.ts';
import { replaceVariables, type VariableReference } from './variable-syntax.ts';

export type SettingValues = Readonly<Record<string, string | undefined>>;

/** The one place where `TROTH_*`, `DATACONTRACT_*` and `AXIOMATIC_*` values are read. Earlier layers win. */
export class Settings {
  readonly #layers: SettingValues[];

  constructor(...layers: SettingValues[]) {
    this.#layers = layers;
  }

  static fromEnvironment(): Settings {
    return new Settings(process.env);
  }

  /** A copy in which `values` win over everything else. */
  with(values: SettingValues): Settings {
    return new Settings(values, ...this.#layers);
  }

  /** An empty value counts as unset. Reading a secret has it masked in every later message. */
  get(name: string): string | undefined {
    const value = this.#layers.map((layer) => (Object.hasOwn(layer, name) ? layer[name] : undefined)).find(Boolean);
    if (isSecretName(name)) rememberSecret(value);
    return value;
  }

  /** Every name that is set, to an empty value too. */
  names(): string[] {
    const setIn = (layer: SettingValues): string[] => Object.keys(layer).filter((name) => layer[name] !== undefined);
    return [...new Set(this.#layers.flatMap(setIn))];
  }

  /** Every value, for a process that is to have the same settings. */
  values(): SettingValues {
    return Object.fromEntries(
      this.#layers.toReversed().flatMap((layer) => Object.entries(layer).filter(([, value]) => value)),
    );
  }

  require(name: string): string {
    const value = this.get(name);
    if (value === undefined) throw new TrothError('setting-missing', `${name} is not set`);
    return value;
  }

  flag(name: string): boolean | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    if (/^(1|true|yes|y|on)$/i.test(value)) return true;
    if (/^(0|false|no|n|off)$/i.test(value)) return false;
    throw new TrothError('setting-invalid', `${name} must be true or false, not "${value}"`);
  }

  number(name: string): number | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    if (Number.isFinite(Number(value))) return Number(value);
    throw new TrothError('setting-invalid', `${name} must be a number, not "${value}"`);
  }

  /** Fills in the text's variables. `onUnset` is asked for one with no value and no default, and by default throws. */
  expand(text: string, onUnset = ({ name }: VariableReference): string => this.require(name)): string {
    return replaceVariables(text, (reference) => {
      const { name, fallback, keepsEmpty } = reference;
      return this.get(name) ?? (keepsEmpty && this.names().includes(name) ? '' : fallback) ?? onUnset(reference);
    });
  }

  /** The folder for local state. Asking for it does not create it. */
  get home(): string {
    return resolve(this.get('TROTH_HOME') ?? '.troth');
  }
}
