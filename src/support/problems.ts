// Located problems in a user's file.

import { formatPlace, type Place, TrothError } from './errors.ts';
import { redact } from './secrets.ts';

/** A mistake in a user's file. */
export interface Problem {
  /** A warning fails only `check --strict`. */
  severity: 'error' | 'warning';
  /** Stable and kebab-case. */
  code: string;
  message: string;
  place: Place;
  /** What to do about it. */
  hint?: string | undefined;
  /** An error that fails `check` but leaves the file usable, such as a minimum above its maximum. */
  checkOnly?: boolean | undefined;
}

export function stopsLoading(problem: Problem): boolean {
  return problem.severity === 'error' && !problem.checkOnly;
}

/** `orders.yaml:12:9: Unknown key "requierd". Did you mean "required"?` */
export function formatProblem({ place, message, hint }: Problem): string {
  return redact(`${formatPlace(place)}: ${hint ? `${message}. ${hint}` : message}`);
}

export function inFileOrder(problems: Problem[]): Problem[] {
  return problems.toSorted(
    ({ place: a }, { place: b }) =>
      Number(a.file > b.file) - Number(a.file < b.file) ||
      (a.line ?? 0) - (b.line ?? 0) ||
      (a.column ?? 0) - (b.column ?? 0),
  );
}

/** What `parseYaml` or a reader threw, as a problem. Anything but a `TrothError` is thrown on. */
export function problemOf(error: unknown, file: string): Problem {
  if (!(error instanceof TrothError)) throw error;
  return {
    severity: 'error',
    code: error.code,
    message: error.message,
    place: error.place ?? { file },
    hint: error.hint,
  };
}

const mostListed = 20;

/** One error that lists every problem that stops a file from loading. */
export class InvalidFileError extends TrothError {
  readonly problems: Problem[];

  constructor(code: string, problems: Problem[]) {
    const lines = problems.slice(0, mostListed).map(formatProblem);
    if (problems.length > mostListed) lines.push(`and ${problems.length - mostListed} more`);
    super(code, lines.join('\n'));
    this.problems = problems;
  }
}

export function throwIfInvalid(code: string, problems: Problem[]): void {
  const fatal = problems.filter(stopsLoading);
  if (fatal.length > 0) throw new InvalidFileError(code, fatal);
}
