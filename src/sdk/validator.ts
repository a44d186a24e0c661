// The SDK's validator.

import { loadSettings } from '../config/load-settings.ts';
import type { Settings, SettingValues } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import { loadContract } from '../contract-files/load-contract.ts';
import type { DataInput } from '../formats/data-input.ts';
import type { Notifier } from '../notify/alert.ts';
import type { CheckOptions } from '../run/options.ts';
import { TrothError } from '../support/errors.ts';
import { enforce, type ValidationResult } from './enforce.ts';
import { RegistryLink } from './registry-link.ts';
import { withStoredConnection } from './stored-connection.ts';
import { testAndReport } from './test-and-report.ts';

/** Options for one call of `validate`. Given to the constructor, they apply to every call. */
export interface ValidateOptions extends CheckOptions {
  /** Overrides the contract's `on_breach`. */
  onBreach?: 'warn' | 'fail' | undefined;
  /** Replaces the channels that the contract and the settings name. `[]` sends nothing. */
  notifiers?: readonly Notifier[] | undefined;
  /** Stores the run in `TROTH_HOME` when there is no registry URL. `false` stores it nowhere. */
  record?: boolean | undefined;
  publishUrl?: string | undefined;
  /** A lasting name for the data, such as its day. A failure is cleared only by a pass under the same name. */
  location?: string | undefined;
  /** Told of each record, publish or alert that failed. The default is `console.warn`. */
  onWarning?: ((message: string) => void) | undefined;
}

/** Takes exactly one of `contractPath`, `contractName`, `contractText` and `contract`. */
export interface ValidatorOptions extends ValidateOptions {
  /** A path or a URL. */
  contractPath?: string | undefined;
  /** A name in the registry. */
  contractName?: string | undefined;
  /** With `contractName`. Defaults to the current version. */
  contractVersion?: string | undefined;
  contractText?: string | undefined;
  contract?: Contract | undefined;
  /** Defaults to `TROTH_REGISTRY_URL`. */
  registryUrl?: string | undefined;
  /** Defaults to `TROTH_TOKEN`. */
  registryToken?: string | undefined;
  /** Win over the config file, the environment and `.env`: `{ DATACONTRACT_POSTGRES_PASSWORD: … }`. */
  settings?: SettingValues | undefined;
  configFile?: string | undefined;
}

const sourceOptions = ['contractPath', 'contractName', 'contractText', 'contract'] as const;

/**
 * A pipeline's quality gate: loads a contract, tests the data, records the run, alerts, and throws if the contract
 * says that a breach stops the pipeline.
 *
 * @example
 * const validator = new DataContractValidator({ contractPath: 'orders.odcs.yaml' });
 * const result = await validator.validate({ data: 'exports/orders.parquet' });
 */
export class DataContractValidator {
  readonly #options: ValidatorOptions;

  constructor(options: ValidatorOptions) {
    if (sourceOptions.filter((name) => options?.[name] !== undefined).length !== 1) {
      throw new TrothError('usage', `Give exactly one of ${sourceOptions.join(', ')}`);
    }
    this.#options = options;
  }

  /** The contract is loaded anew each time, so a long-lived validator follows the registry's current version. */
  async validate(overrides: ValidateOptions = {}): Promise<ValidationResult> {
    const options = { ...this.#options, ...overrides };
    // A frame that failed to load must not turn into a test of the contract's server.
    if ('data' in overrides && overrides.data == null) throw new TrothError('usage', `data is ${overrides.data}`);
    const settings = loadSettings({ configFile: options.configFile }).with({
      ...options.settings,
      ...(options.registryToken && { TROTH_TOKEN: options.registryToken }),
    });
    const registry = new RegistryLink({ settings, url: options.registryUrl, record: options.record });
    try {
      const contract = await this.#load(settings, registry);
      const readsServer = options.data === undefined && !options.reader;
      const connected = readsServer
        ? await withStoredConnection(contract, options.server, settings)
        : { contract, settings };
      const notify = options.notifiers ?? true;
      const run = await testAndReport(connected.contract, {
        ...options,
        settings: connected.settings,
        registry,
        notify,
        shareSamples: options.samples,
      });
      const warn = options.onWarning ?? ((message: string): void => console.warn(`troth: ${message}`));
      for (const entry of run.logs) if (entry.level === 'ERROR') warn(entry.message);
      return enforce(run, options.onBreach);
    } finally {
      await registry.close();
    }
  }

  async #load(settings: Settings, registry: RegistryLink): Promise<Contract> {
    const { contract, contractName, contractVersion, contractText, contractPath = '' } = this.#options;
    if (contractName !== undefined) return registry.contract(contractName, contractVersion);
    if (contractText !== undefined) return parseContract(contractText, { location: '<text>', fetched: false });
    return contract ?? loadContract(contractPath, { settings });
  }
}

/**
 * Tests rows, an Arrow table or a path against a contract or a contract's path, for unit tests and scripts.
 * It records nothing, alerts nobody, and returns a breach instead of throwing it.
 *
 * @example
 * const { status, failedChecks } = await validateData([{ id: 1, amount: -3 }], 'orders.odcs.yaml');
 */
export function validateData(
  data: DataInput,
  contract: Contract | string,
  options: Omit<CheckOptions, 'data'> = {},
): Promise<ValidationResult> {
  const source = typeof contract === 'string' ? { contractPath: contract } : { contract };
  return new DataContractValidator(source).validate({
    ...options,
    data,
    onBreach: 'warn',
    notifiers: [],
    record: false,
  });
}
