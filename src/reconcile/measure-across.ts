// Takes the measures that need a table on another server: reconciliations and foreign keys.

import type { Comparison, Measure, Reading, Sample } from '../checks/measure.ts';
import type { Field } from '../checks/shape.ts';
import { formatPath } from '../contract/model.ts';
import type { Cell } from '../sql/connection.ts';
import type { Target } from '../sql/probes.ts';
import { decodeCell, mayShow, orphanCount, sampleSize } from '../sql/samples.ts';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { compareRows, type RowDifferences } from './compare-rows.ts';
import { compareSums, isSummed } from './compare-sums.ts';
import type { ReconcileOptions } from './fetched-rows.ts';
import { findOrphans } from './orphans.ts';
import { type Party, type Side, sidesOf } from './sides.ts';

type Of<Kind extends Measure['kind']> = Extract<Measure, { kind: Kind }>;

export interface Across extends ReconcileOptions {
  here: Target;
  there: Target;
  /** The run's own condition on the rows. */
  filter?: string | undefined;
}

/** How many columns stand for a row that has no key. */
const shownWithoutKey = 6;

/** One sample for each of a changed row's first differing cells, and for each missing or extra row. */
function samplesOf(
  { samples }: RowDifferences,
  fields: Field[],
  keyLength: number,
  side: Side,
  here: Target,
): Sample[] {
  const shown = (row: Cell[], index: number): unknown =>
    mayShow(present(fields[index]), here) ? decodeCell(row[index] ?? null, present(side.keys[index])) : 'withheld';
  // Each kind of difference gets a turn.
  const turn = (sample: (typeof samples)[number]): number =>
    samples.filter(({ difference }) => difference === sample.difference).indexOf(sample);
  const chosen = samples.toSorted((a, b) => turn(a) - turn(b)).slice(0, sampleSize);
  return samples
    .filter((sample) => chosen.includes(sample))
    .map(({ difference, here: ours, there: theirs }) => {
      const row = present(ours ?? theirs);
      const key = fields
        .slice(0, keyLength || shownWithoutKey)
        .flatMap((field, index) => (mayShow(field, here) ? [[field.label, shown(row, index)]] : []));
      const cell = (cells: Cell[], index: number): string => {
        const value = shown(cells, index);
        return typeof value === 'string' && /^(null|)$|^\s|\s$/.test(value) ? `"${value}"` : String(value);
      };
      const changes = fields.flatMap(({ label }, index) =>
        ours && theirs && ours[index] !== theirs[index]
          ? `${label} is ${cell(ours, index)}, not ${cell(theirs, index)}`
          : [],
      );
      const more = changes.length > 3 ? ` and ${changes.length - 3} more` : '';
      return {
        values: { ...Object.fromEntries(key), troth_difference: changes.slice(0, 3).join('; ') + more || difference },
      };
    });
}

/** The other table has no checks of its own here, and its malformed rows must not pass for whole ones. */
async function assertWellFormed({ relation: { ragged } }: Target, { query, from }: Side): Promise<void> {
  const count = ragged ? Number((await query(`SELECT count(*) FROM ${from} WHERE ${ragged}`)).rows[0]?.[0]) : 0;
  if (count > 0)
    throw new TrothError('data-unreadable', 'The other table has rows with more or fewer fields than its header');
}

async function reconcile(measure: Of<'reconcile'>, conditions: string[], across: Across): Promise<Reading> {
  const { here, there } = across;
  const { by, key } = measure;
  const twinOf = ({ column }: Field): Field | undefined => there.fields.find([column.name]);
  const all = by === 'rowCount' ? [] : [...(by === 'rows' ? key : []), ...measure.fields];
  const lacking = all.filter((field) => !twinOf(field)).map(({ label }) => label);
  const fields = all.filter(twinOf);
  const sides = await sidesOf(
    { target: here, fields, conditions },
    { target: there, fields: fields.flatMap((field) => twinOf(field) ?? []), conditions },
  );
  await assertWellFormed(there, sides[1]);
  const counted = ([rowCount = 0, otherRowCount = 0]: number[]): Comparison => ({ rowCount, otherRowCount, lacking });

  if (by === 'rows' && fields.length > 0 && key.every(twinOf)) {
    const found = await compareRows(sides, key.length, across);
    const { missing, extra, changed, fetchedRows } = found;
    const columns = fields.flatMap(({ label }, index) =>
      found.changedCells[index] ? [[label, found.changedCells[index]]] : [],
    );
    return {
      value: missing + extra + changed,
      comparison: {
        ...counted(found.rowCounts),
        rows: { missing, extra, changed, fetchedRows, columns: Object.fromEntries(columns) },
      },
      samples: samplesOf(found, fields, key.length, sides[0], here),
    };
  }
  const summed = by === 'sums' ? sides[0].columns.flatMap((column, index) => (isSummed(column) ? index : [])) : [];
  const unsummed = fields.find((_, index) => !summed.includes(index));
  if (by === 'sums' && unsummed)
    throw new TrothError('value-kind', `${unsummed.label} is not a number in both tables, so it has no sum to compare`);
  const { rowCounts, unequal } = await compareSums(sides, summed);
  const sums = unequal.map(({ column, sums: [ours, theirs] }) => {
    const field = present(fields[column]);
    return { column: field.label, ...(mayShow(field, here) && { here: ours, there: theirs }) };
  });
  const comparison = { ...counted(rowCounts), sums };
  return { value: Math.abs(comparison.rowCount - comparison.otherRowCount) + sums.length, comparison };
}

async function orphans(
  { fields, target }: Of<'orphans'>,
  child: Omit<Party, 'fields'>,
  across: Across,
): Promise<Reading> {
  const { here, there } = across;
  const parentKey = target.columns.map((path) => {
    const field = there.fields.find(path);
    if (!field) throw new TrothError('reference-unknown', `${there.table.name} has no column ${formatPath(path)}`);
    return field;
  });
  const sides = await sidesOf({ ...child, fields }, { target: there, fields: parentKey, conditions: [] });
  const { rowCount, keys } = await findOrphans(sides, across);
  const samples = keys.map(({ key, rowCount: count }) => {
    const cells = fields.flatMap((field, index) =>
      mayShow(field, here) ? [[field.label, decodeCell(key[index] ?? null, present(sides[0].keys[index]))]] : [],
    );
    return { values: { ...Object.fromEntries(cells), [orphanCount]: count } };
  });
  return { value: rowCount, samples };
}

/** `where` and the run's filter choose the rows of both tables of a reconciliation, and of a foreign key's own table. */
export function measureAcross(measure: Measure, across: Across): Promise<Reading> {
  const { measure: inner, where, groupBy = [], field } = measure.kind === 'scoped' ? measure : { measure };
  if (groupBy.length > 0) throw new TrothError('not-supported', 'A rule that spans two servers takes no groupBy');
  const conditions = [across.filter, where].filter((condition) => condition !== undefined);
  if (inner.kind === 'reconcile') return reconcile(inner, conditions, across);
  return orphans(inner as Of<'orphans'>, { target: across.here, conditions, property: field }, across);
}
