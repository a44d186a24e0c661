// What every command shares: common flags, signals, errors and exit codes.

import { constants } from 'node:os';
import { Command, CommanderError } from 'commander';
import { describeError, TrothError } from '../support/errors.ts';
import { commandGroups } from './command-list.ts';
import { guardStandardStreams } from './standard-streams.ts';

const interruption = new AbortController();
const cancelGraceMs = 2000;

/** Aborts on Ctrl-C or SIGTERM. Pass it to anything that should be cancelled, such as a query on a server. */
export const interrupted: AbortSignal = interruption.signal;

/**
 * Makes the `main` that a file in `commands/` exports. An action sets `process.exitCode` for a broken promise;
 * whatever it throws is printed without a stack trace and exits 2.
 */
export function defineCommand(
  name: string,
  examples: string[],
  configure: (command: Command) => void,
  { graceMs = cancelGraceMs }: { graceMs?: number } = {},
): (args: string[]) => Promise<void> {
  return async (args) => {
    const command = new Command(`troth ${name}`)
      .description(Object.values(commandGroups).find((group) => name in group)?.[name] ?? '')
      .exitOverride()
      .option('--json', 'print the result as JSON')
      .option('--debug', 'print stack traces')
      .addHelpText('after', examplesHelp(examples));
    configure(command);
    for (const subcommand of command.commands) {
      const own = examples.filter((example) => example.includes(`troth ${name} ${subcommand.name()}`));
      subcommand.addHelpText('after', examplesHelp(own));
    }
    stopOnSignals(graceMs);
    guardStandardStreams();
    // Node's own exit code for a crash is 1, which would say that the data is bad.
    process.on('uncaughtException', (error) => {
      printError(error, command.opts());
      process.exit(2);
    });
    try {
      await command.parseAsync(args, { from: 'user' });
    } catch (error) {
      if (interrupted.aborted) process.exit();
      process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
      if (!(error instanceof CommanderError)) printError(error, command.opts());
    }
  };
}

function examplesHelp(examples: string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`;
}

function stopOnSignals(graceMs: number): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (interrupted.aborted) process.exit();
      process.exitCode = 128 + constants.signals[signal];
      interruption.abort();
      setTimeout(() => process.exit(), graceMs).unref();
    });
  }
}

function printError(error: unknown, options: { json?: boolean; debug?: boolean }): void {
  const message = describeError(error);
  console.error(`Error: ${message}`);
  if (error instanceof TrothError && process.stderr.isTTY) console.error(`Error code: ${error.code}`);
  if (options.debug && error instanceof Error) console.error(describeError(error.stack));
  if (options.json) printJson({ error: { code: error instanceof TrothError ? error.code : 'unexpected', message } });
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}
