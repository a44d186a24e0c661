// Performs an operation on the server that the flags name, or else on this machine.

import { createInterface } from 'node:readline/promises';
import type { OperationReport } from '../../operations/operation.ts';
import { type OperationName, perform, type ReportOf, type RequestOf } from '../../operations/operations.ts';
import { printable } from '../../report/wording.ts';
import { TrothError } from '../../support/errors.ts';
import { printJson } from '../define-command.ts';
import type { RegistryFlags } from '../registry-flags.ts';
import { withProducts } from './local-context.ts';
import { remoteOf } from './remote.ts';

export async function operate<Name extends OperationName>(
  flags: RegistryFlags,
  name: Name,
  request: RequestOf<Name>,
): Promise<ReportOf<Name>> {
  const remote = await remoteOf(flags);
  return remote ? remote.perform(name, request) : withProducts((context) => perform(context, name, request));
}

export function printReport({ json }: RegistryFlags, report: OperationReport): void {
  if (json) printJson(report);
  else for (const line of report.messages) console.log(printable(line));
}

/** Throws unless someone at a terminal agrees. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) {
    throw new TrothError('not-confirmed', 'Nothing was changed, since nobody is at a terminal to confirm', {
      hint: 'Add --yes.',
    });
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(`${question} [y/N] `)
    .catch(() => '')
    .finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new TrothError('not-confirmed', 'Nothing was changed');
}
