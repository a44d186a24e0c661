// Troth's error type, and how any error is shown.

import { redact } from './secrets.ts';

/** A position in a user's file. Lines and columns count from 1. */
export interface Place {
  file: string;
  line?: number;
  column?: number;
}

export interface ErrorDetails {
  place?: Place | undefined;
  /** What the user can do about it. */
  hint?: string | undefined;
  cause?: unknown;
}

/** A failure that the user can act on. `code` is stable and kebab-case; the message is for people. */
export class TrothError extends Error {
  readonly code: string;
  readonly place: Place | undefined;
  readonly hint: string | undefined;

  constructor(code: string, message: string, details: ErrorDetails = {}) {
    super(redact(message), details.cause === undefined ? undefined : { cause: details.cause });
    this.name = 'TrothError';
    this.code = code;
    this.place = details.place;
    this.hint = details.hint;
  }
}

export function formatPlace(place: Place): string {
  return [place.file, place.line, place.column].filter((part) => part !== undefined).join(':');
}

/** Anything thrown, as text that names the place, cause and remedy, and holds no secret. */
export function describeError(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return describeError(error.errors[0]);
  if (!(error instanceof TrothError)) return redact(error instanceof Error ? error.message : String(error));
  const located = error.place ? `${formatPlace(error.place)}: ${error.message}` : error.message;
  return redact(error.hint ? `${located.replace(/\.?$/, '.')} ${error.hint}` : located);
}
