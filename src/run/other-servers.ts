// Opens the tables that rules reach on other servers.

import type { Measure, Reading, Request } from '../checks/measure.ts';
import { Fields } from '../checks/shape.ts';
import type { Server, Table } from '../contract/model.ts';
import type { ForeignKeyTarget, ReconcileTarget } from '../contract/rules.ts';
import type { Target } from '../sql/probes.ts';
import type { Dataset, Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { type Home, openSource } from './open-source.ts';
import type { RunOptions } from './options.ts';

/** A table on a server that the run's own source does not reach. */
export interface Remote {
  home: Home;
  table: Table;
}

/** `undefined` is the tested table itself, which there is nothing to compare with. */
export type Remotes = Map<ForeignKeyTarget | ReconcileTarget, () => Remote | undefined>;

function targetOf(measure: Measure): ForeignKeyTarget | ReconcileTarget | undefined {
  if (measure.kind === 'scoped') return targetOf(measure.measure);
  return 'target' in measure ? measure.target : undefined;
}

const onEngine = (table: Table, dataset: Dataset): Target => ({
  ...dataset,
  table,
  fields: new Fields(table, dataset.shape),
});

export class OtherServers {
  readonly #remotes: Remotes;
  readonly #options: RunOptions;
  readonly #sources: Promise<Source>[] = [];
  readonly #datasets = new Map<Server | undefined, Map<Table, Promise<Dataset>>>();

  constructor(remotes: Remotes, options: RunOptions) {
    this.#remotes = remotes;
    this.#options = options;
  }

  /** Whether the measure is one for `measure` to take. */
  spans(measure: Measure): boolean {
    const target = targetOf(measure);
    return target !== undefined && this.#remotes.has(target);
  }

  async measure(
    request: Request,
    own: { table: Table; dataset: Dataset; filter?: string | undefined },
  ): Promise<Reading> {
    const { measure, wantsSamples } = request;
    const { memoryLimit, signal, reconcile: tuning } = this.#options;
    try {
      const target = targetOf(measure);
      const remote = target && this.#remotes.get(target)?.();
      if (!remote) return { value: null, skipped: 'This is the server that the rule compares with' };
      const dataset = await this.#open(remote);
      // A setting such as DATACONTRACT_POSTGRES_HOST overrides the host of every server of its type.
      if (dataset.location === own.dataset.location && !('columns' in target)) {
        throw new TrothError('reference-refused', `Both sides of the comparison are ${dataset.location}`);
      }
      const note = `${'columns' in target ? 'keys looked up in' : 'compared with'} ${dataset.location}`;
      if (!own.dataset.notes.includes(note)) own.dataset.notes.push(note);
      const { measureAcross } = await import('../reconcile/measure-across.ts');
      const [here, there] = [onEngine(own.table, own.dataset), onEngine(remote.table, dataset)];
      const reading = await measureAcross(measure, { ...tuning, here, there, filter: own.filter, memoryLimit, signal });
      return 'value' in reading && !wantsSamples(Number(reading.value), 0)
        ? { ...reading, samples: undefined }
        : reading;
    } catch (error) {
      return { error };
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#sources.map(async (source) => (await source).close()));
  }

  /** Each table has a source of its own, since one that has run a contract's SQL opens no more files. */
  #open({ home, table }: Remote): Promise<Dataset> {
    const opened = this.#datasets.get(home.server) ?? new Map<Table, Promise<Dataset>>();
    this.#datasets.set(home.server, opened);
    const dataset = opened.get(table) ?? this.#connect(home).then((source) => source.open(table));
    opened.set(table, dataset);
    return dataset;
  }

  async #connect({ contract, server }: Home): Promise<Source> {
    const { settings, signal, memoryLimit, ruleTimeoutSeconds, filter, filters, connect } = this.#options;
    const connection = server?.options.connection;
    if (connection !== undefined && !connect) {
      throw new TrothError('not-supported', `Only the command line can use the stored connection of "${server?.name}"`);
    }
    const connected = (await connect?.(contract, server?.name)) ?? { contract, settings };
    const home = { contract, server: connected.contract.servers.find(({ name }) => name === server?.name) };
    const options = { settings: connected.settings, signal, memoryLimit, ruleTimeoutSeconds, filter, filters };
    const source = openSource(home, new Map(), options);
    this.#sources.push(source);
    return source;
  }
}
