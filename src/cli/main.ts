#!/usr/bin/env node
import { join } from 'node:path';
import { trothVersion } from '../support/package.ts';
import { commandGroups, usage } from './command-list.ts';
import { loadChunk } from './load-chunk.ts';

// Each running DuckDB query holds one of these threads, and file reads queue behind them.
process.env.UV_THREADPOOL_SIZE ??= '16';

const args = process.argv.slice(2);
// The Data Contract CLI takes its global options before the command's name.
const nameAt = args.findIndex((arg, index) => !arg.startsWith('-') && args[index - 1] !== '--config-file');
const [name] = nameAt < 0 ? [] : args.splice(nameAt, 1);

if (name === 'help' && args[0] !== undefined) start(args[0], ['--help']);
else if (name !== undefined && name !== 'help') start(name, args);
else void print(args.includes('--version') || args.includes('-V') ? trothVersion : usage());

async function print(text: string): Promise<void> {
  // A command loads its own copy.
  (await import('./standard-streams.ts')).guardStandardStreams();
  console.log(text);
}

function start(command: string, commandArgs: string[]): void {
  if (!Object.values(commandGroups).some((group) => Object.hasOwn(group, command))) {
    console.error(`Error: there is no command "${command}".\n\n${usage()}`);
    process.exitCode = 2;
    return;
  }
  const { main } = loadChunk(join(__dirname, 'commands', `${command}.cjs`)) as { main(args: string[]): Promise<void> };
  void main(commandArgs);
}
