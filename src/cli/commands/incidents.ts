// `troth incidents`: list, show, acknowledge, assign, mute and resolve.

import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../../contract/duration.ts';
import { ageOf, formatAge } from '../../notify/alert.ts';
import type { IncidentDetail, IncidentSummary } from '../../notify/incident-view.ts';
import { withRegistry } from '../../registry/open-registry.ts';
import type { IncidentAction, IncidentFilter } from '../../registry/registry.ts';
import { counted, printable } from '../../report/wording.ts';
import { parseInstant } from '../../support/instants.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';
import { textTable } from '../products/text-table.ts';
import { registryOf, registryUrlOption } from '../registry-flags.ts';

function incidentId(key: string): number {
  const [, id] = /^(?:INC-)?(\d{1,15})$/i.exec(key) ?? [];
  if (id === undefined) throw new InvalidArgumentError('Write it like INC-12, or 12.');
  return Number(id);
}

/** A length of time from now, or a time. */
function muteEnd(written: string): string {
  const seconds = parseDuration(written);
  const end = new Date(
    seconds === undefined ? (parseInstant(written)?.milliseconds ?? Number.NaN) : Date.now() + seconds * 1000,
  );
  if (Number.isNaN(end.getTime())) throw new InvalidArgumentError('Write it like 4h, 2d or 2026-03-03T09:00:00Z.');
  return end.toISOString();
}

const subjectOf = ({ contract, major, server }: IncidentSummary): string =>
  `${contract}${major === null ? '' : `@${major}`}${server === null ? '' : ` on ${server}`}`;

function statusOf({ status, muted_until, last_alert_at, cause_id }: IncidentSummary): string {
  if (status === 'resolved') return status;
  const unalerted = cause_id === null ? 'nobody alerted' : `caused by INC-${cause_id}`;
  return [status, muted_until && 'muted', last_alert_at === null && unalerted].filter(Boolean).join(', ');
}

function describe(incident: IncidentDetail): string {
  const { key, state, resolved_at, failing_since, assignee, muted_until, checks, timeline } = incident;
  const lines = [
    `${key}  ${subjectOf(incident)}  ${state}  ${statusOf(incident)}`,
    `${resolved_at ? 'Lasted' : 'Failing for'} ${formatAge(ageOf(incident))}, since ${failing_since}`,
    ...(incident.newest_run_holds ? ['The newest run holds, and these earlier failures still stand.'] : []),
    ...(assignee ? [`Assigned to ${assignee}`] : []),
    ...(muted_until ? [`Muted until ${muted_until}`] : []),
    ...checks.flatMap(({ name, model, failed_runs, scopes, scope_count }) => [
      '',
      `✗ ${model ? `${model}: ` : ''}${name} (${counted(failed_runs, 'run')})`,
      ...scopes.map(({ label, reason }) => `    ${[label, reason].filter(Boolean).join(': ')}`),
      ...(scope_count > scopes.length ? [`    and ${counted(scope_count - scopes.length, 'earlier scope')}`] : []),
    ]),
  ];
  const events = timeline
    .toReversed()
    .map(({ at, kind, actor, text }) => [at, kind.replace('_', ' '), actor ?? '', text]);
  return `${lines.map(printable).join('\n')}\n\n${textTable(['time', 'event', 'by', 'details'], events)}`;
}

export const main = defineCommand(
  'incidents',
  [
    'troth incidents list orders',
    'troth incidents show INC-12',
    'troth incidents acknowledge INC-12',
    'troth incidents assign INC-12 data-platform',
    'troth incidents mute INC-12 --until 4h',
    'troth incidents unmute INC-12',
    "troth incidents resolve INC-12 --note 'The file was withdrawn'",
  ],
  (command) => {
    const print = (result: unknown, text: string): void =>
      command.opts().json ? printJson(result) : void process.stdout.write(text);
    const act = (id: number, action: IncidentAction, done: string): Promise<void> =>
      withRegistry(registryOf(command.opts()), async (registry) => {
        const incident = await registry.actOnIncident(id, action);
        print(incident, `${printable(`${incident.key} (${subjectOf(incident)}) ${done}`)}\n`);
      });
    const onOne = (name: string, description: string) =>
      command.command(name).description(description).argument('<incident>', 'its key or number', incidentId);
    const noteHelp = 'goes on the timeline';
    type Noted = { note?: string };

    command.addOption(registryUrlOption());
    command
      .command('list', { isDefault: true })
      .description('show the open incidents, newest first')
      .argument('[contract]', 'only those of this contract or product')
      .option('--all', 'resolved ones too')
      .option('--assignee <name>', 'only those assigned to this name')
      .option('--limit <count>', 'how many', wholeNumber(1, 100_000), 50)
      .action((contract: string | undefined, { all, ...filter }: IncidentFilter & { all?: boolean }) =>
        withRegistry(registryOf(command.opts()), async (registry) => {
          const incidents = await registry.listIncidents({ ...filter, contract, status: all ? 'all' : 'open' });
          const rows = incidents.map((each) => [
            ...[each.key, subjectOf(each), each.state, statusOf(each), formatAge(ageOf(each)), each.assignee ?? ''],
            each.newest_run_holds ? `The newest run holds. Earlier: ${each.headline}` : each.headline,
          ]);
          if (rows.length === 0) console.error(`No ${all ? '' : 'open '}incidents in ${registry.location}`);
          print(
            incidents,
            rows.length === 0
              ? ''
              : textTable(['key', 'contract', 'state', 'status', 'age', 'assignee', 'reason'], rows),
          );
        }),
      );
    onOne('show', 'show its failing checks, their scopes and its timeline').action((id: number) =>
      withRegistry(registryOf(command.opts()), async (registry) => {
        const incident = await registry.getIncident(id);
        print(incident, describe(incident));
      }),
    );
    onOne('acknowledge', 'stop its reminders')
      .alias('ack')
      .option('--note <text>', noteHelp)
      .action((id: number, { note }: Noted) => act(id, { action: 'acknowledge', note }, 'is acknowledged'));
    onOne('assign', 'say who is working on it')
      .argument('[assignee]', 'a person or a team; leave it out to unassign')
      .option('--note <text>', noteHelp)
      .action((id: number, assignee: string | undefined, { note }: Noted) =>
        act(id, { action: 'assign', assignee: assignee ?? null, note }, `is assigned to ${assignee ?? 'nobody'}`),
      );
    onOne('mute', 'hold back its alerts for a while')
      .requiredOption('--until <time>', 'a time, or a length of time such as 4h', muteEnd)
      .option('--note <text>', noteHelp)
      .action((id: number, { until, note }: Noted & { until: string }) =>
        act(id, { action: 'mute', until, note }, `is muted until ${until}`),
      );
    onOne('unmute', 'end a mute early').action((id: number) =>
      act(id, { action: 'mute', until: null }, 'is no longer muted'),
    );
    onOne('resolve', 'close it without a passing run')
      .requiredOption('--note <text>', 'why')
      .action((id: number, { note }: Required<Noted>) => act(id, { action: 'resolve', note }, 'is resolved'));
  },
);
