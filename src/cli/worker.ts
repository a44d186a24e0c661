// The entry point of a server's worker process.

import { tmpdir } from 'node:os';
import { work } from '../server/workers/work.ts';

// Only `troth serve` starts this, and it names the folder that it made for the worker.
const [scratch] = process.argv.slice(2);
if (process.send && scratch === tmpdir()) {
  work(scratch, async (...request) => (await import('../server/forwarded.ts')).answerForwarded(...request));
}
