import type { Run } from '../checks/run.ts';
import type { Contract } from '../contract/model.ts';
import { describeDataset, describeProblem, printable, problemsOf, shorten, summarise } from '../report/wording.ts';

/** What a `Notifier` is told. */
export interface Alert {
  /** `missed`: the contract's expected run never arrived. */
  kind: 'breach' | 'error' | 'recovery' | 'missed';
  contract: Contract;
  /** Absent for `missed`, and for the recovery that follows it. */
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

/** What a person reads. It holds no sample rows. */
export function alertText({ kind, contract, run, message }: Alert): AlertText {
  const label = { breach: 'BREACH', error: 'ERROR', recovery: 'RECOVERED', missed: 'MISSED RUN' }[kind];
  const problems = run && kind !== 'recovery' ? problemsOf(run) : [];
  const facts = [
    message,
    run && `Checks: ${summarise([run])}`,
    run?.server && `Server: ${run.server}`,
    ...(run?.datasets ?? []).slice(0, mostProblems).map((dataset) => `Data: ${describeDataset(dataset)}`),
    run && `Time: ${run.timestampStart}`,
    contract.owner?.team && `Owner: ${contract.owner.team}`,
  ];
  const line = (text: string): string => shorten(printable(text), 300);
  return {
    subject: line(`[Troth ${label}] ${contract.id} v${contract.version}`),
    facts: facts.flatMap((fact) => (fact ? line(fact) : [])),
    problems: [
      ...problems.slice(0, mostProblems).map((check) => line(`• [${check.result}] ${describeProblem(check)}`)),
      ...(problems.length > mostProblems ? [`and ${problems.length - mostProblems} more`] : []),
    ],
  };
}
