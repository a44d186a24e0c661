// `troth monitor`: add, list, run and remove, on a server or in the store that one will use.

import { withLocalContext } from '../../products/context.ts';
import { registryUrlOf } from '../../registry/open-registry.ts';
import { collectPages, largestPage } from '../../registry/paging.ts';
import { ApiConnection } from '../../registry/remote/api-connection.ts';
import { printable } from '../../report/wording.ts';
import {
  addMonitor,
  listMonitors,
  type MonitorSummary,
  type NewMonitor,
  removeMonitor,
  requestMonitorRun,
} from '../../server/monitors/monitors.ts';
import { storeExists } from '../../store/locate-store.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';
import { type RegistryFlags, registryOf } from '../registry-flags.ts';

interface Monitors {
  add(request: NewMonitor): Promise<MonitorSummary>;
  list(contract?: string): Promise<MonitorSummary[]>;
  run(id: number): Promise<MonitorSummary>;
  remove(id: number): Promise<unknown>;
}

function monitorsOf(flags: RegistryFlags): Monitors {
  const options = registryOf(flags);
  const url = registryUrlOf(options);
  if (url === undefined) {
    return {
      add: (request) => withLocalContext(options, (context) => addMonitor(context, request)),
      list: async (contract) =>
        storeExists(options.settings)
          ? withLocalContext(options, (context) => listMonitors(context, { contract }))
          : [],
      run: (id) => withLocalContext(options, (context) => requestMonitorRun(context, id)),
      remove: (id) => withLocalContext(options, (context) => removeMonitor(context, id)),
    };
  }
  const api = new ApiConnection(url, options);
  return {
    add: async (request) => (await api.send<MonitorSummary>('POST', '/api/monitors', request)).body,
    list: (contract) =>
      collectPages((cursor) => api.getPage('/api/monitors', { contract, cursor, limit: largestPage })),
    run: async (id) => (await api.send<MonitorSummary>('POST', `/api/monitors/${id}/run`)).body,
    remove: (id) => api.send('DELETE', `/api/monitors/${id}`),
  };
}

async function chooseMonitor(
  monitors: Monitors,
  contract: string,
  server: string | undefined,
): Promise<MonitorSummary> {
  const all = await monitors.list(contract);
  const [only, ...others] = all.filter((monitor) => server === undefined || monitor.server === server);
  if (only && others.length === 0) return only;
  const hint =
    all.length > 0 ? `Add --server with one of ${all.map((monitor) => monitor.server).join(', ')}.` : undefined;
  if (only) throw new TrothError('usage', `${contract} has several monitors`, { hint });
  throw new TrothError('monitor-not-found', `${contract} has no monitor${server ? ` on ${server}` : ''}`, { hint });
}

const labelOf = ({ contract, server }: MonitorSummary): string => printable(`${contract} on ${server}`);

export const main = defineCommand(
  'monitor',
  [
    "troth monitor add orders --server prod --connection warehouse --schedule '*/15 * * * *'",
    'troth monitor list',
    'troth monitor run orders',
    'troth monitor remove orders --server prod',
  ],
  (command) => {
    const print = (result: unknown, text: string): void =>
      command.opts().json ? printJson(result) : void process.stdout.write(text);
    const onContract = (name: string, description: string) =>
      command
        .command(name)
        .description(description)
        .argument('<contract>', "a published contract's name")
        .option('--server <name>', 'one of its servers, if it has several');

    command.addOption(serverOption());
    onContract('add', 'have troth serve test a contract on a schedule')
      .requiredOption('--schedule <cron>', 'a cron expression of five fields')
      .option('--connection <name>', 'a stored connection, for the address and credentials')
      .option('--timezone <zone>', "the schedule's time zone (default: UTC)")
      .option('--timeout <time>', 'how long a run may take (default: 30min)')
      .option('--replace', 'replace the monitor of this contract and server')
      .action(async (contract: string, flags: Omit<NewMonitor, 'contract'>) => {
        const added = await monitorsOf(command.opts()).add({ ...flags, contract });
        print(added, `troth serve will test ${labelOf(added)}, first at ${added.next_run_at}\n`);
      });
    command
      .command('list', { isDefault: true })
      .description('show the monitors, with their last and next runs')
      .argument('[contract]')
      .action(async (contract: string | undefined) => {
        const monitors = await monitorsOf(command.opts()).list(contract);
        const rows = monitors.map(
          ({ contract, server, connection, schedule, timezone, last_run, activity, next_run_at }) => [
            ...[contract, server, connection ?? '', `${schedule} ${timezone}`],
            ...[last_run ? `${last_run.status} ${last_run.at}` : '', activity ?? next_run_at],
          ],
        );
        print(monitors, textTable(['contract', 'server', 'connection', 'schedule', 'last run', 'next run'], rows));
      });
    onContract('run', 'queue a run now').action(async (contract: string, { server }: { server?: string }) => {
      const monitors = monitorsOf(command.opts());
      const queued = await monitors.run((await chooseMonitor(monitors, contract, server)).id);
      print(queued, `Queued a run of ${labelOf(queued)}, for troth serve to carry out\n`);
    });
    onContract('remove', 'stop testing a contract').action(
      async (contract: string, { server }: { server?: string }) => {
        const monitors = monitorsOf(command.opts());
        const monitor = await chooseMonitor(monitors, contract, server);
        await monitors.remove(monitor.id);
        print({ removed: monitor.id }, `Removed the monitor of ${labelOf(monitor)}\n`);
      },
    );
  },
);
