// Lists a table's checks from the contract alone, for `--dry-run`.

import { checkWithVerdict } from '../checks/judge.ts';
import type { PlannedCheck, Verdict } from '../checks/planned-check.ts';
import type { Check } from '../checks/run.ts';
import type { Shape, StoredColumn } from '../checks/shape.ts';
import { declaredType } from '../contract/declared-type.ts';
import { type Column, storedName, type Table } from '../contract/model.ts';
import { parsePhysicalType } from '../contract/physical-type.ts';
import { standardDialect } from '../sql/standard-dialect.ts';
import { planChecks } from './check-table.ts';
import { databaseEngineOf, type Home, readsFiles } from './open-source.ts';
import type { RunOptions } from './options.ts';

const notRun: Verdict = { result: 'skipped', reason: 'This is a dry run' };

export const wouldRun = ({ reason }: Check): boolean => reason === notRun.reason;

function assumedColumn(column: Column, isInFiles: boolean): StoredColumn {
  const { logical, physical } = declaredType(column);
  return {
    name: storedName(column),
    type: physical ?? parsePhysicalType(logical === 'number' ? 'double' : (logical ?? 'text')),
    readByValue: isInFiles || Boolean(column.properties ?? column.items),
  };
}

/** A pass or a failure would be a verdict on the assumed table. The rest are about the rule itself. */
function verdictOf(check: PlannedCheck): Verdict {
  return 'verdict' in check && !['passed', 'failed'].includes(check.verdict.result) ? check.verdict : notRun;
}

/** The table is taken to be stored just as it is declared. */
export function listChecks(
  table: Table,
  { contract, server }: Home,
  now: Date,
  options: RunOptions,
): { checks: Check[]; unselected: number } {
  const isInFiles = readsFiles(server, options);
  // A test would stop at a server that has no engine.
  if (!isInFiles) databaseEngineOf(server);
  const shape: Shape = {
    columns: table.columns.map((column) => assumedColumn(column, isInFiles)),
    hasAnyColumn: true,
    ...(isInFiles ? { modifiedAt: now } : { catalog: {} }),
  };
  const { planned, unselected } = planChecks({ contract, table, now }, { shape, dialect: standardDialect }, options);
  return { checks: planned.map((check) => checkWithVerdict(check.head, verdictOf(check))), unselected };
}
