// EXPLAIN: the engine's plan as an indented list of steps, without the lake's paths.
import type { DuckDb } from '../../duckdb/duckdb.ts';

interface Step {
  name?: string;
  type?: string;
  children?: Step[];
  extra_info?: Record<string, string | string[]>;
  intermediate_rows?: number;
  /** Seconds. */
  timing?: number;
}

export interface PlanOptions {
  analyze: boolean;
  /** Conditions can hold values that the optimiser took from the data, so they are left out where a column is masked. */
  withDetails: boolean;
}

const shownDetails = ['Join Type', 'Conditions', 'Groups', 'Aggregates', 'Order By', 'Top', 'Filters', 'Expression'];
const unshownSteps = new Set(['RESULT_COLLECTOR', 'EXPLAIN_ANALYZE', 'PROJECTION']);
const namesFile = /__troth_path|\.parquet/;

function linesOf(step: Step, depth: number, options: PlanOptions): string[] {
  const { children = [], extra_info: details = {}, intermediate_rows: rows, timing = 0 } = step;
  const name = step.name ?? step.type ?? '';
  if (unshownSteps.has(name) && children.length > 0) return children.flatMap((child) => linesOf(child, depth, options));
  const estimate = details['Estimated Cardinality'];
  const figures = [
    estimate === undefined ? '' : `  (rows=${estimate})`,
    options.analyze ? `  (actual rows=${rows} time=${(timing * 1000).toFixed(1)} ms)` : '',
  ];
  const indent = '    '.repeat(depth);
  const notes = (options.withDetails ? shownDetails : []).flatMap((key) => {
    const values = [details[key] ?? []].flat().filter((value) => value !== '' && !namesFile.test(value));
    return values.length > 0 ? `${indent}  ${key}: ${values.join(', ')}` : [];
  });
  return [
    `${depth > 0 ? `${indent.slice(4)}  ->` : ''} ${name}${figures.join('')}`.replace(/^ (?=\w)/, ''),
    ...notes,
    ...children.flatMap((child) => linesOf(child, depth + 1, options)),
  ];
}

export async function explain(database: DuckDb, query: string, options: PlanOptions): Promise<string[]> {
  const [row] = await database.rows(`EXPLAIN (${options.analyze ? 'ANALYZE, ' : ''}FORMAT json) ${query}`);
  const plan: Step[] | { operator?: Step[] } = JSON.parse(String(row?.explain_value));
  const steps = Array.isArray(plan) ? plan : plan.operator;
  // A query that file statistics answer has no profile.
  if (!steps) return explain(database, query, { ...options, analyze: false });
  return steps.flatMap((step) => linesOf(step, 0, options));
}
