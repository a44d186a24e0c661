import { alternativesOf } from '../../checks/measure.ts';
import { isTemporal } from '../../contract/physical-type.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { Job } from '../../sql/measure.ts';
import { isRowJob } from '../screen.ts';
import type { FooterChunk } from './footers.ts';

/** Counts that a footer may hold, and that DuckDB would not take from it. */
export interface FooterCount {
  job: Job;
  column: AssembledColumn;
  /** Unset where the chunk does not say. */
  countIn(chunk: FooterChunk): number | undefined;
}

/** A footer's count of nulls leaves out NaN, and for a nested column it is about the leaves. */
const flatFamilies = ['text', 'integer', 'decimal', 'boolean', 'date', 'timestamp', 'time', 'binary'];

const nullsIn: FooterCount['countIn'] = ({ nullCount, rowCount }) =>
  nullCount !== null && nullCount >= 0 && nullCount <= rowCount ? nullCount : undefined;

const infinitiesIn: FooterCount['countIn'] = ({ spansDates, nullCount, rowCount }) =>
  spansDates || nullCount === rowCount ? 0 : undefined;

export function footerCounts(column: AssembledColumn, own: Job[]): FooterCount[] {
  const { type, variants } = column.stored;
  return own.flatMap((job) => {
    const { measure, tolerant } = job.request;
    if (variants || !isRowJob(job) || measure.kind !== 'violations') return [];
    const [only, another] = alternativesOf(measure.condition);
    const is = another ? undefined : only?.is;
    // Where nulls are faults, the screen finds them and their samples at once.
    if (is === 'missing' && tolerant && flatFamilies.includes(type.family)) return { job, column, countIn: nullsIn };
    return is === 'infinite' && isTemporal(type) ? { job, column, countIn: infinitiesIn } : [];
  });
}
