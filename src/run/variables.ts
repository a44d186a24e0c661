// Fills in a contract's `${VARIABLES}` where they are used. Checks are worded from the contract as written, so no
// report shows a rule's values.

import { hash } from 'node:crypto';
import type { Reading } from '../checks/measure.ts';
import type { CheckHead, Expectation, MeasuredCheck, PlannedCheck } from '../checks/planned-check.ts';
import type { Check } from '../checks/run.ts';
import { Settings } from '../config/settings.ts';
import { replaceVariables } from '../config/variable-syntax.ts';
import { compareValues } from '../contract/compare-values.ts';
import { numeral } from '../contract/fields.ts';
import type { Column, Contract, Server } from '../contract/model.ts';
import { formatThreshold } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import { asVariable, holdsVariable, isEquality, isVariable, needsNewerOdcs } from '../contract/threshold-variables.ts';
import { isPlaceholder } from '../sql/rule-sql.ts';
import { numberOrText } from '../support/decimal.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { isRecord } from '../support/records.ts';
import { isSecretName, redact } from '../support/secrets.ts';

/** What a measure holds under these keys is found by its identity, and has no variables. */
const columnKeys = new Set(['field', 'fields', 'groupBy', 'orderBy', 'key', 'target']);

/** The keys of a server that say which data is read, rather than how to reach it. */
const dataKeys = ['path', 'location', 'topic', 'project', 'catalog', 'database', 'dataset', 'schema'];

type Values = Map<string, string>;
type Uses = Record<'measure' | 'threshold', Values>;
type Digests = Pick<Check, 'variableDigests'>;

/** Secrets are left out: they change while the data stays the same, and a weak one can be guessed from its digest. */
function digestsOf(values: Values = new Map()): Digests {
  const digests = [...values]
    .filter(([name]) => !isSecretName(name))
    .map(([name, value]) => [name, hash('sha256', `${name}=${redact(value)}`, 'base64url').slice(0, 11)]);
  return digests.length > 0 ? { variableDigests: Object.fromEntries(digests) } : {};
}

/** One contract's variables, in one run. */
export class ContractVariables {
  readonly #settings: Settings;
  readonly #isFetched: boolean;
  readonly #hasVariables: boolean;
  /** For each check, the values of its variables by name. */
  readonly #used = new Map<CheckHead, Uses>();

  constructor({ origin, hasVariables = false }: Contract, settings = Settings.fromEnvironment()) {
    this.#isFetched = origin.fetched;
    this.#hasVariables = hasVariables;
    this.#settings = origin.fetched ? new Settings() : settings;
  }

  /** Stored names say where the data is, so reports show them, as they do a server's location. */
  inNames(contract: Contract): Contract {
    const named = <Named extends { physicalName?: string }>(each: Named): Named =>
      each.physicalName === undefined ? each : { ...each, physicalName: this.#expand(each.physicalName, new Map()) };
    const inColumn = ({ properties, items, ...column }: Column): Column => ({
      ...named(column),
      ...(properties && { properties: properties.map(inColumn) }),
      ...(items && { items: inColumn(items) }),
    });
    const tables = contract.tables.map((table) => ({ ...named(table), columns: table.columns.map(inColumn) }));
    return { ...contract, tables };
  }

  /** A variable that has no value makes an error of its own check alone. */
  inCheck(check: MeasuredCheck): PlannedCheck {
    const used: Uses = { measure: new Map(), threshold: new Map() };
    try {
      const filled = {
        ...this.#inMeasure(check, used.measure),
        expectation: this.#inExpectation(check, used.threshold),
      };
      this.#used.set(check.head, used);
      return filled;
    } catch (error) {
      return { head: check.head, verdict: { result: 'error', reason: describeError(error) } };
    }
  }

  /** The reading without the statement that held the values, and without the engine's words about it. */
  concealed(check: PlannedCheck, reading: Reading): Reading {
    const used = this.#used.get(check.head)?.measure;
    if (!used?.size) return reading;
    if (!('error' in reading)) return { ...reading, sql: undefined };
    const code = reading.error instanceof TrothError ? reading.error.code : 'rule-invalid';
    const message = `The rule cannot run with the value of ${[...used.keys()].join(', ')}`;
    return { error: new TrothError(code, message, { hint: 'Write the value into the rule to see why.' }) };
  }

  /** What tells one run of a check from another with other values. */
  digestsOfCheck(check: PlannedCheck): Digests {
    const { measure = [], threshold = [] } = this.#used.get(check.head) ?? {};
    return digestsOf(new Map([...measure, ...threshold]));
  }

  /** The same for the server's data, which has no location to show until it has been opened. */
  digestsOfServer(server: Server | undefined): Digests {
    const used: Values = new Map();
    for (const text of dataKeys.map((key) => server?.options[key])) {
      if (typeof text !== 'string') continue;
      replaceVariables(text, ({ name, written }) => {
        const value = this.#settings.expand(written, () => '');
        if (value !== '') used.set(name, value);
        return value;
      });
    }
    return digestsOf(used);
  }

  #inMeasure(check: MeasuredCheck, used: Values): MeasuredCheck {
    if (!this.#hasVariables) return check;
    const fill = (value: unknown): unknown => {
      if (typeof value === 'string') return this.#expand(value, used);
      if (Array.isArray(value)) return value.map(fill);
      if (!isRecord(value)) return value;
      const entries = Object.entries(value).map(([key, inner]) => [key, columnKeys.has(key) ? inner : fill(inner)]);
      return Object.fromEntries(entries);
    };
    const { measure, scope, companions, arguments: given } = check;
    const filled = fill({ measure, scope, companions, arguments: given }) as object;
    return used.size === 0 ? check : { ...check, ...filled };
  }

  #inExpectation({ expectation, measure }: MeasuredCheck, used: Values): Expectation {
    if (!('threshold' in expectation) || !isVariable(expectation.threshold)) return expectation;
    if (!this.#hasVariables) throw new TrothError('rule-invalid', needsNewerOdcs);
    const { threshold } = expectation;
    const written = formatThreshold(threshold);
    const fill = (limit: Scalar): Scalar => {
      if (!holdsVariable(limit)) return limit;
      const text = this.#expand(String(limit), used);
      // As in the contract itself, `007` may be what a query gives, while `7` is a number.
      if (measure.kind === 'sql' && isEquality(threshold))
        return String(Number(text)) === text && numeral.test(text) ? Number(text) : text;
      if (numeral.test(text.trim())) return numberOrText(text.trim());
      throw new TrothError('setting-invalid', `The value of ${asVariable(limit)?.name} is not a number`);
    };
    const value = fill(threshold.value);
    if (!('upper' in threshold)) return { ...expectation, threshold: { ...threshold, value, written } };
    const upper = fill(threshold.upper);
    if (compareValues(value, upper) === 1)
      throw new TrothError('setting-invalid', `The range ${threshold.value} to ${threshold.upper} runs backwards`);
    return { ...expectation, threshold: { ...threshold, value, upper, written } };
  }

  #expand(text: string, used: Values): string {
    return replaceVariables(text, ({ name, written }) => {
      if (isPlaceholder(written)) return written;
      const value = this.#settings.expand(written, () => {
        const hint = this.#isFetched ? 'A contract from a URL or a registry gets only its defaults.' : undefined;
        throw new TrothError('setting-missing', `${name} is not set`, { hint });
      });
      used.set(name, value);
      return value;
    });
  }
}
