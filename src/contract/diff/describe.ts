// The wording of changes.

import { type Guarantee, type Terms, without } from './guarantee.ts';

const mostListed = 10;

function list(values: string[]): string {
  const more = values.length > mostListed ? ` and ${values.length - mostListed} more` : '';
  return `${
    values
      .slice(0, mostListed)
      .map((value) => JSON.stringify(value))
      .join(', ') || 'nothing'
  }${more}`;
}

function show(terms: Terms): string {
  if (terms.kind === 'exact') return terms.shown ?? terms.text;
  if (terms.kind === 'values') return list(terms.values);
  if (terms.kind === 'step') return terms.step;
  return `${terms.side === 'min' ? '>' : '<'}${terms.isOpen ? '' : '='} ${terms.value}${terms.unit ?? ''}`;
}

export const describeAdded = ({ says, terms }: Guarantee): string => says?.added ?? `added constraint (${show(terms)})`;
export const describeRemoved = ({ says, terms }: Guarantee): string =>
  says?.removed ?? `removed constraint (was ${show(terms)})`;

function describeValues(old: string[] | undefined, next: string[] | undefined, verb: string): string[] {
  if (!old || !next) return [];
  const [gained, lost] = [without(next, old), without(old, next)];
  return [
    ...(gained.length > 0 ? [`now ${verb} ${list(gained)}`] : []),
    ...(lost.length > 0 ? [`no longer ${verb} ${list(lost)}`] : []),
  ];
}

export function describeChanged(old: Guarantee, next: Guarantee, isSameMeasure: boolean): string {
  const valuesOf = ({ terms, validValues }: Guarantee) => (terms.kind === 'values' ? terms.values : validValues);
  const [was, is] = [show(old.terms), show(next.terms)];
  const parts = [
    ...(isSameMeasure ? [] : ['what the rule measures changed']),
    ...describeValues(valuesOf(old), valuesOf(next), old.says?.verb ?? 'allows'),
    ...describeValues(old.missingValues, next.missingValues, 'counts as missing'),
  ];
  if (was !== is && old.terms.kind !== 'values')
    parts.push(`${old.says?.changed ?? ''} changed from ${was} to ${is}`.trim());
  if (Boolean(old.isWarning) !== Boolean(next.isWarning))
    parts.push(next.isWarning ? 'now only warns' : 'now fails instead of warning');
  return parts.join('; ');
}
