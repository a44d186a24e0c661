// Makes lost output a failure.

import { fstatSync, writeFileSync } from 'node:fs';
import { unwritable } from '../support/disk-fault.ts';

/** Output that was lost never ends in exit code 0, unless its reader chose to stop reading. */
export function guardStandardStreams(): void {
  const { stdout, stderr } = process;
  // Node's own writer drops what is left when a disk fills up in the middle of a write.
  if (fstatSync(stdout.fd).isFile()) {
    stdout._write = (bytes, _, done) => {
      try {
        writeFileSync(stdout.fd, bytes);
        done();
      } catch (error) {
        done(error as Error);
      }
    };
  }
  let isLost = false;
  stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` closed the pipe; the verdict still decides the exit code.
    if (error.code === 'EPIPE' || isLost) return;
    isLost = true;
    console.error(`Error: ${unwritable('the output', error).message}`);
    process.on('exit', () => {
      process.exitCode ||= 2;
    });
  });
  stderr.on('error', () => {});
}
