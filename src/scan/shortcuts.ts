import type { Shortcut } from '../sql/measure.ts';
import { unlessFaulty } from '../sql/shared-scan.ts';
import { measureColumns } from './column-scans.ts';
import { hashKeys } from './hash-keys.ts';
import { isHuge, type Scanned } from './scanned.ts';
import { screened } from './screen-trial.ts';
import { stage } from './stage.ts';

export function duckDbShortcut(scanned: Scanned): Shortcut {
  const { switches, isParsed } = scanned;
  return async (jobs, target, { filter }) => {
    // Outside WHERE, COLUMNS() makes a column for each and not one condition.
    if (switches.screen === false || /\bcolumns\s*\(/i.test(filter ?? '')) await hashKeys(jobs, target, scanned);
    else if (isParsed) {
      const staging = screened(jobs, target, scanned, (screen, others) =>
        stage({ screen, others, target, scanned, filter }),
      );
      const staged = await unlessFaulty(staging);
      if (staged) return staged;
      await hashKeys(jobs, target, scanned);
    } else if (filter === undefined && (switches.pages ?? isHuge(scanned)))
      await (await import('./pages/page-shortcut.ts')).measureWithPages(jobs, target, scanned);
    else await measureColumns(jobs, target, scanned);
    return target;
  };
}
