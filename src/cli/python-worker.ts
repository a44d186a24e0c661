// The process that the Python package starts. It ends when its input does, and so never outlives its parent.

import { Console } from 'node:console';
import { serve } from '../python/channel.ts';
import { methods } from '../python/methods.ts';

const graceMs = 5000;

// Standard output carries the protocol, and drivers sometimes log.
globalThis.console = new Console(process.stderr);
process.stdout.on('error', () => {});
process.stdin.on('end', () => setTimeout(() => process.exit(), graceMs));
void serve(methods, process.stdin, process.stdout).then(() => process.exit());
