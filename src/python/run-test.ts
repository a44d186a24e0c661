// The call behind `troth.validate` and `DataContractValidator`.

import type { Selection } from '../checks/selection.ts';
import { chooseServer } from '../contract/choose-server.ts';
import { findNamed } from '../contract/columns.ts';
import type { Contract, Table } from '../contract/model.ts';
import { FrameSource } from '../engines/caller/frame-source.ts';
import type { SplitQueries } from '../engines/caller/split-queries.ts';
import { type AkadStatus, akadStatus } from '../report/akad.ts';
import { withoutSamples } from '../report/samples.ts';
import { RegistryLink } from '../sdk/registry-link.ts';
import type { ReportedRun } from '../sdk/reported-run.ts';
import { withStoredConnection } from '../sdk/stored-connection.ts';
import { type TestOptions, testAndReport } from '../sdk/test-and-report.ts';
import { unstartedRun } from '../sdk/test-contracts.ts';
import type { Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { type Access, type ContractReference, contractOf, settingsOf, textLabel } from './access.ts';
import { type CallerData, openCallerSource } from './caller-source.ts';
import type { Call } from './channel.ts';

export interface TestRequest extends Access {
  contract: ContractReference;
  jsonSchema?: string;
  /** A path or URL in place of the server's data. */
  path?: string;
  held?: CallerData;
  server?: string;
  selection?: Selection;
  filter?: string;
  filters?: Record<string, string>;
  metadataOnly?: boolean;
  samples?: boolean;
  shareSamples?: boolean;
  ruleTimeoutSeconds?: number;
  quarantine?: string;
  now?: string;
  record?: boolean;
  publishUrl?: string;
  /** Alert the channels that the contract and the settings name. */
  notify?: boolean;
  /** The names of the caller's own. They replace those channels. */
  notifiers?: string[];
  validators?: string[];
  /** A contract that cannot be read gives a run with an error, and does not throw. */
  alwaysReport?: boolean;
}

export interface TestReply {
  run: ReportedRun;
  status: AkadStatus;
  /** By table, where the data is frames. */
  splits?: Record<string, SplitQueries> | undefined;
}

/** One frame cannot be several tables. */
function tableOfUnnamedFrame({ held, selection }: TestRequest, { tables }: Contract): Table | undefined {
  if (!held || !('frames' in held) || !held.frames?.some(({ table }) => !table)) return undefined;
  const names = selection?.tables?.length ? selection.tables : tables.map(({ name }) => name);
  if (names.length <= 1) return findNamed(tables, names[0] ?? '');
  throw new TrothError('usage', `The contract has several tables (${names.join(', ')}), and the data is one frame`, {
    hint: 'Choose one with tables=, or pass a dict of frames by table name.',
  });
}

async function testContract(
  contract: Contract,
  request: TestRequest,
  base: TestOptions,
  call: Call,
): Promise<TestReply> {
  const { held, validators = [], notifiers } = request;
  const now = request.now ? new Date(request.now) : new Date();
  if (request.path === '-') throw new TrothError('usage', 'From Python, pass the data itself in place of "-"');
  const tested = tableOfUnnamedFrame(request, contract);
  let source: Source | undefined;
  const options: TestOptions = {
    ...base,
    now,
    data: request.path,
    server: request.server,
    selection: request.selection,
    filter: request.filter,
    filters: request.filters,
    metadataOnly: request.metadataOnly,
    samples: request.samples,
    shareSamples: request.shareSamples,
    ruleTimeoutSeconds: request.ruleTimeoutSeconds,
    quarantine: request.quarantine,
    publishUrl: request.publishUrl,
    notify: request.notify,
    source:
      held &&
      (async (context) => {
        source = await openCallerSource(
          held,
          { server: chooseServer(contract, request.server), tested },
          call,
          context,
        );
        return source;
      }),
  };
  if (validators.length > 0 || notifiers) {
    const { pythonNotifiers, pythonValidators } = await import('./plug-ins.ts');
    options.validators = pythonValidators(validators, { ...options }, held !== undefined && 'frames' in held, call);
    if (notifiers) options.notify = pythonNotifiers(notifiers, call);
  }
  const run = await testAndReport(contract, options);
  const canSplit = !request.metadataOnly && run.checks.every(({ result }) => result !== 'error');
  const splits =
    canSplit && source instanceof FrameSource ? await source.splits(run.checks, contract.tables, now) : undefined;
  return { run: request.samples ? run : withoutSamples(run), status: akadStatus(run), splits };
}

export async function runTest(request: TestRequest, call: Call): Promise<TestReply> {
  const { signal } = call;
  let registry: RegistryLink | undefined;
  try {
    const settings = settingsOf(request);
    const link = new RegistryLink({ settings, url: request.registryUrl, record: request.record });
    registry = link;
    const fromRegistry = link.contract.bind(link);
    const contract = await contractOf(request.contract, {
      settings,
      signal,
      jsonSchema: request.jsonSchema,
      fromRegistry,
    });
    const readsServer = request.path === undefined && request.held === undefined;
    const connected = readsServer
      ? await withStoredConnection(contract, request.server, settings)
      : { contract, settings };
    return await testContract(connected.contract, request, { settings: connected.settings, registry, signal }, call);
  } catch (error) {
    if (!request.alwaysReport || signal.aborted) throw error;
    const { contract } = request;
    const location = 'name' in contract ? contract.name : 'location' in contract ? contract.location : textLabel;
    return { run: unstartedRun(location, 'Read the contract', error), status: 'ERROR' };
  } finally {
    await registry?.close();
  }
}
