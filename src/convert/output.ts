// Writes a conversion's result and its notes.

import { existsSync, realpathSync } from 'node:fs';
import { TrothError } from '../support/errors.ts';
import { writeWhole } from '../support/write-file.ts';
import { formatNotes, type Note } from './note.ts';

export interface OutputOptions {
  output?: string | undefined;
  overwrite?: boolean | undefined;
}

/** Call it before the work, so that a long run does not end in a refusal. */
export function checkOutput({ output, overwrite }: OutputOptions): void {
  if (output === 'json' || output === 'text') {
    throw new TrothError('usage', `--output takes a path, not "${output}"`, {
      hint: 'For JSON on stdout, use --json.',
    });
  }
  if (output !== undefined && !overwrite && existsSync(output)) {
    throw new TrothError('output-exists', `${output} already exists`, {
      hint: 'Choose another path, or pass --overwrite.',
    });
  }
}

export function isSameFile(first: string | undefined, second: string): boolean {
  return first !== undefined && [first, second].every(existsSync) && realpathSync(first) === realpathSync(second);
}

export interface Delivery {
  text: string;
  notes: Note[];
  /** Stands above the notes. */
  notesHeading: string;
  /** What was written, for the line that confirms it. */
  what: string;
  /** For `--json`, beside the text and the notes. */
  details?: object;
}

/** The result goes to a file or stdout, and the notes to stderr. */
export function deliver(
  { text, notes, notesHeading, what, details }: Delivery,
  options: OutputOptions & { json?: boolean },
): void {
  const { output, json } = options;
  checkOutput(options);
  if (output !== undefined) writeWhole(output, text);
  if (json) {
    process.stdout.write(`${JSON.stringify({ ...details, output: output ?? null, text, notes }, null, 2)}\n`);
    return;
  }
  process.stdout.write(output === undefined ? text : `Wrote ${what} to ${output}\n`);
  if (notes.length > 0) console.error(formatNotes(notesHeading, notes));
}
