// An alert, and the words that every channel puts it in.

import type { Run } from '../checks/run.ts';
import type { Consumer, Contract } from '../contract/model.ts';
import {
  counted,
  describeDataset,
  describeProblem,
  printable,
  problemsOf,
  shorten,
  summarise,
} from '../report/wording.ts';
import type { IncidentCheck, IncidentReport } from './incident-view.ts';

export const alertKinds = ['breach', 'error', 'warning', 'missed', 'recovery'] as const;

/** What a `Notifier` is told. */
export interface Alert {
  /** `missed`: an expected run never arrived, or a product is stale. */
  kind: (typeof alertKinds)[number];
  /** It repeats an alert that nobody has acknowledged for a day. */
  isReminder?: boolean | undefined;
  contract: Contract;
  /** With every check that is failing. Absent when the run could not be tied to one. */
  incident?: IncidentReport | undefined;
  /** The run that caused the alert. Absent when no run did, as for `missed` or a server's reminder. */
  run?: Run | undefined;
  /** A sentence to lead with, such as when the last run arrived. */
  message?: string | undefined;
  /** A page that shows more. */
  url?: string | undefined;
}

/** Sends an alert somewhere. What it throws is logged and changes no verdict. */
export interface Notifier {
  /** Names it in the log. */
  readonly channel?: string;
  notify(alert: Alert): void | Promise<void>;
}

export interface AlertText {
  subject: string;
  facts: string[];
  problems: string[];
}

const mostProblems = 20;
const labels = { breach: 'BREACH', error: 'ERROR', warning: 'WARNING', recovery: 'RECOVERED', missed: 'MISSED RUN' };
const resultOfState = { breach: 'failed', error: 'error', overdue: 'overdue', warning: 'warning' };

/** Such as `3 hours`, in the largest unit that fits twice. */
export function formatAge(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return 'under a minute';
  if (minutes < 120) return counted(minutes, 'minute');
  return minutes < 48 * 60 ? counted(Math.floor(minutes / 60), 'hour') : counted(Math.floor(minutes / 1440), 'day');
}

export function ageOf({ failing_since, resolved_at }: Pick<IncidentReport, 'failing_since' | 'resolved_at'>): number {
  return Math.max((resolved_at ? Date.parse(resolved_at) : Date.now()) - Date.parse(failing_since), 0);
}

function describeCheck({ state, name, model, field, scopes: [newest], scope_count }: IncidentCheck): string {
  const what = [[model, field].filter(Boolean).join('.'), newest?.reason ?? name].filter(Boolean).join(': ');
  const others = scope_count > 1 && `and ${counted(scope_count - 1, 'other scope')}`;
  const where = [newest?.label, others].filter(Boolean).join(', ');
  return `[${resultOfState[state]}] ${shorten(what, 250)}${where && ` (${shorten(where, 200)})`}`;
}

function describeIncident(incident: IncidentReport): (string | false | null)[] {
  const { key, failing_since, resolved_at, newest_run_holds, is_flapping, assignee } = incident;
  const age = formatAge(ageOf(incident));
  return [
    `Incident: ${key}, ${resolved_at ? 'lasted' : 'failing for'} ${age} (since ${failing_since})`,
    newest_run_holds && 'The newest run holds, and earlier failures still stand.',
    is_flapping && !resolved_at && 'It is flapping, so its recovery will be sent only once it has held for 6 hours.',
    assignee && `Assigned to: ${assignee}`,
  ];
}

function listProblems({ kind, incident, run }: Alert): { lines: string[]; count: number } {
  if (kind === 'recovery') return { lines: [], count: 0 };
  if (incident)
    return { lines: incident.checks.slice(0, mostProblems).map(describeCheck), count: incident.failing_checks };
  const checks = run ? problemsOf(run) : [];
  const lines = checks.slice(0, mostProblems).map((check) => `[${check.result}] ${describeProblem(check)}`);
  return { lines, count: checks.length };
}

/** The named consumers, such as dashboards, that are built from a table with a problem. */
function describeReach({ kind, contract, incident, run }: Alert): string | false {
  const tables = (incident?.checks ?? (run ? problemsOf(run) : [])).map(({ model }) => model);
  const isReached = ({ through }: Consumer): boolean =>
    !through || tables.length === 0 || tables.some((table) => !table || Object.hasOwn(through, table));
  const reached = contract.consumers.filter((consumer) => consumer.name && isReached(consumer));
  const names = reached.map(({ name, type }) => (type ? `${name} (${type})` : name));
  return kind !== 'recovery' && names.length > 0 && `Reaches: ${names.join(', ')}`;
}

/** What a person reads. It holds no sample rows. */
export function alertText(alert: Alert): AlertText {
  const { kind, isReminder, contract, incident, run, message } = alert;
  const server = incident?.server ?? run?.server;
  const facts = [
    message,
    ...(incident ? describeIncident(incident) : []),
    describeReach(alert),
    run && `Checks: ${summarise([run])}`,
    server && `Server: ${server}`,
    ...(run?.datasets ?? []).slice(0, mostProblems).map((dataset) => `Data: ${describeDataset(dataset)}`),
    run && `Time: ${run.timestampStart}`,
    contract.owner?.team && `Owner: ${contract.owner.team}`,
  ];
  const line = (text: string): string => shorten(printable(text), 480);
  const { lines, count } = listProblems(alert);
  const title = [contract.id, contract.version && `v${contract.version}`].filter(Boolean).join(' ');
  const suffix = incident ? ` (${incident.key}${isReminder ? ', reminder' : ''})` : '';
  return {
    subject: `${shorten(printable(`[Troth ${labels[kind]}] ${title}`), 120)}${suffix}`,
    facts: facts.flatMap((fact) => (fact ? line(fact) : [])),
    problems: [
      ...lines.map((text) => line(`• ${text}`)),
      ...(count > lines.length ? [`and ${count - lines.length} more`] : []),
    ],
  };
}
