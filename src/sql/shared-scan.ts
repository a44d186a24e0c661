// Computes many aggregates in one scan, and isolates those that fail.

import { groupBy, inBatches } from '../support/collections.ts';
import { TrothError } from '../support/errors.ts';
import type { Cell } from './connection.ts';
import type { Dialect } from './dialect.ts';
import type { Aggregate, Target } from './probes.ts';

export type Outcome = { value: Cell } | { error: unknown };

export function blamesStatement(error: unknown): boolean {
  return error instanceof TrothError && (error.code === 'query-failed' || error.code === 'rule-timeout');
}

/** A statement that fails here is left to the plain way, which finds the measure at fault. */
export async function unlessFaulty<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (blamesStatement(error)) return undefined;
    throw error;
  }
}

/** With more statements than this, opening the table for each costs more than they save. */
const mostApart = 8;

/** Groups that may run side by side. Where a sort would hold its whole scan to one core, it goes apart. */
function scanGroups(aggregates: Aggregate[], from: string, { sortsOnOneCore }: Dialect): Aggregate[][] {
  const areFewApart = new Set(aggregates.flatMap(({ apart }) => apart?.query(from) ?? [])).size <= mostApart;
  const planned = areFewApart ? aggregates : aggregates.map((aggregate) => ({ ...aggregate, apart: undefined }));
  return groupBy(planned, ({ sorts = '', apart }) => apart?.query(from) ?? (sortsOnOneCore ? sorts : ''));
}

const scanQuery = (group: Aggregate[], from: string): string =>
  group[0]?.apart?.query(from) ??
  `SELECT ${group.map(({ sql }, index) => `${sql} AS m${index}`).join(',\n  ')}\nFROM ${from}`;

/** Computes all the aggregates in one scan. If that fails, it narrows down to the ones at fault. */
export async function sharedScan(
  aggregates: Aggregate[],
  from: string,
  { dialect, driver }: Target,
): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  // Where the table itself cannot be read, as without a grant, narrowing down would only repeat the error.
  let readable: Promise<boolean> | undefined;
  const isReadable = (): Promise<boolean> => {
    readable ??= driver.query(dialect.limit(`SELECT 1 FROM ${from}`, 1)).then(
      () => true,
      () => false,
    );
    return readable;
  };
  const attempt = async (batch: Aggregate[]): Promise<void> => {
    const suspects = batch.filter(({ untrusted }) => untrusted);
    try {
      const { rows } = await driver.query(scanQuery(batch, from), { untrusted: suspects.length > 0 });
      for (const [index, { sql, apart }] of batch.entries())
        outcomes.set(sql, { value: rows[0]?.[apart?.column ?? index] ?? null });
    } catch (error) {
      if (batch.length === 1 || !blamesStatement(error) || !(await isReadable())) {
        for (const { sql } of batch) outcomes.set(sql, { error });
        return;
      }
      const half = Math.ceil(batch.length / 2);
      const parts =
        suspects.length > 0
          ? [batch.filter(({ untrusted }) => !untrusted), ...suspects.map((suspect) => [suspect])]
          : [batch.slice(0, half), batch.slice(half)];
      for (const part of parts) if (part.length > 0) await attempt(part);
    }
  };
  const distinct = [...new Map(aggregates.map((aggregate) => [aggregate.sql, aggregate])).values()];
  await Promise.all(
    scanGroups(distinct, from, dialect).map(async (group) => {
      for (const batch of inBatches(group, dialect.selectWidth)) await attempt(batch);
    }),
  );
  return outcomes;
}
