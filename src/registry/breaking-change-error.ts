// The error for a publish that would break consumers.

import { TrothError } from '../support/errors.ts';

export interface BreakingChange {
  path: string;
  message: string;
}

/** A publish that was refused because it would break consumers. The message lists the changes. */
export class BreakingChangeError extends TrothError {
  readonly summary: string;
  readonly changes: BreakingChange[];

  constructor(summary: string, changes: BreakingChange[]) {
    const lines = changes.map(({ path, message }) => `  ${path}: ${message}`);
    const remedy = 'Raise the major version, or publish with --force.';
    super('breaking-change', [`${summary}:`, ...lines, remedy].join('\n'));
    this.summary = summary;
    this.changes = changes.map(({ path, message }) => ({ path, message }));
  }
}
