// Runs tasks on this thread.
import type { PartPlan, PrefilterPlan } from '../plan/prefilter-plan.ts';
import type { Task, TaskOutcome } from './task.ts';

interface PartScanner {
  scan(task: Task, isStopped: () => boolean): Promise<TaskOutcome>;
}

async function scannerFor(plan: PrefilterPlan, part: PartPlan): Promise<PartScanner> {
  if (part.layout.format === 'parquet')
    return new (await import('./parquet/parquet-scanner.ts')).ParquetScanner(plan, part, part.layout.columns);
  return new (await import('./text/text-scanner.ts')).TextScanner(plan, part);
}

/** One task at a time. Tasks come in order of their parts, so only the latest part's code and memory are kept. */
export class Scanner {
  readonly plan: PrefilterPlan;
  #latest: { part: number; scanner: PartScanner } | undefined;

  constructor(plan: PrefilterPlan) {
    this.plan = plan;
  }

  async scan(task: Task, isStopped: () => boolean): Promise<TaskOutcome> {
    if (this.#latest?.part !== task.part)
      this.#latest = { part: task.part, scanner: await scannerFor(this.plan, this.plan.parts[task.part] as PartPlan) };
    return this.#latest.scanner.scan(task, isStopped);
  }
}
