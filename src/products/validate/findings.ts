// Collects what the rules find in a product.

import type { Place } from '../../support/errors.ts';
import type { Problem } from '../../support/problems.ts';

/** The summary rows of `troth validate`. */
export type RuleGroup =
  | 'Column roles'
  | 'Reserved columns'
  | 'Cross-references'
  | 'Classification'
  | 'Schema evolution'
  | 'Run plan'
  | 'Deploy readiness'
  | 'Style';

export interface Finding extends Problem {
  group?: RuleGroup;
}

export interface RuleReport {
  error(place: Place, message: string, hint?: string): void;
  warning(place: Place, message: string, hint?: string): void;
}

/** Collects problems, and remembers which rules were applied. */
export class Findings {
  readonly problems: Finding[] = [];
  readonly applied = new Map<string, RuleGroup>();

  rule(group: RuleGroup, code: string): RuleReport {
    this.applied.set(code, group);
    const add =
      (severity: Problem['severity']): RuleReport['error'] =>
      (place, message, hint) => {
        this.problems.push({ severity, code, message, place, hint, group });
      };
    return { error: add('error'), warning: add('warning') };
  }

  get hasErrors(): boolean {
    return this.problems.some((problem) => problem.severity === 'error');
  }
}

/** The positions of the names that an earlier one already has. */
export function repeatsIn(names: string[]): number[] {
  const seen = new Set<string>();
  return names.flatMap((name, index) => (seen.size === seen.add(name).size ? [index] : []));
}
