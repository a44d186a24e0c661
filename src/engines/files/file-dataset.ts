// A table of files or of rows in memory, as a dataset.
import type { Measure } from '../../checks/measure.ts';
import type { Shape } from '../../checks/shape.ts';
import { storedName, type Table } from '../../contract/model.ts';
import type { Assembly } from '../../formats/table/assemble.ts';
import { targetOn } from '../../formats/table/narrow-part.ts';
import type { Part } from '../../formats/table/part.ts';
import { positionsOf } from '../../formats/table/positions.ts';
import type { TableRows } from '../../formats/table/read-table.ts';
import type { ScanTable } from '../../scan/scan-table.ts';
import { simpleGuard } from '../../scan/simple-guard.ts';
import type { Driver, Relation } from '../../sql/dialect.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import type { Job } from '../../sql/job.ts';
import { measureBySql, type Shortcut } from '../../sql/measure.ts';
import { hasAggregate, type Target } from '../../sql/probes.ts';
import type { Dataset } from '../../sql/source.ts';
import { sqlDataset, type TableOnEngine, targetOf } from '../../sql/sql-dataset.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { quoteName } from '../../support/sql-text.ts';

export interface FileDataset extends Dataset {
  found: TableOnEngine;
  assembly: Assembly;
  parts: Part[];
  /** Throws for files that cannot be read. */
  verify?: () => Promise<unknown>;
}

export interface OpenedTable extends TableRows {
  table: Table;
  /** Unset for rows in memory. */
  files: FileSet | undefined;
  /** Rows that have not been read yet may be ragged. */
  mayBeRagged: boolean;
  notes: string[];
}

/** Measures the jobs, as a `Shortcut` does. `target` is without the filter. */
export type MeasureFiles = (jobs: Job[], target: Target, filter: string | undefined) => ReturnType<Shortcut>;

export function tableOnEngine(
  { table, parts, assembly, files, mayBeRagged, notes }: OpenedTable,
  driver: Driver,
): TableOnEngine {
  const { rows, columns } = assembly;
  const values = new Map(columns.map(({ stored, value }) => [stored, value]));
  const hasRaggedRows = mayBeRagged || parts.some((part) => part.raggedText);
  const relation: Relation = {
    from: rows,
    name: quoteName(storedName(table)),
    value: (stored) => values.get(stored) ?? { sql: 'NULL', type: stored.type },
    ragged: hasRaggedRows ? 'troth_ragged IS NOT NULL' : undefined,
    positions: positionsOf(parts, rows, driver),
    isColumnar: parts.every(({ bytes }) => bytes?.format === 'parquet'),
  };
  const times = (files?.later ? [files.later] : (files?.files ?? [])).flatMap(({ modifiedAt }) => modifiedAt ?? []);
  const shape: Shape = {
    columns: columns.map(({ stored }) => stored),
    hasRaggedRows,
    hasInfiniteTimes: true,
    modifiedAt: times.length > 0 ? new Date(times.reduce((newest, time) => Math.max(newest, +time), 0)) : undefined,
  };
  const [main, memory] = ['main', 'memory'].map(quoteName);
  const placeholders = {
    table: relation.name,
    schema: main,
    dataset: main,
    project: memory,
    catalog: memory,
    database: memory,
  };
  return {
    dialect: duckDbDialect,
    driver,
    table,
    relation,
    placeholders,
    shape,
    notes,
    location: files?.location ?? 'rows in memory',
  };
}

/** Such a measure reads the table, or names its rows in a statement, while it is being put as SQL. */
function readsAhead(measure: Measure): boolean {
  switch (measure.kind) {
    case 'scoped':
      return (
        measure.groupBy.length > 0 ||
        ['duplicates', 'orphans'].includes(measure.measure.kind) ||
        readsAhead(measure.measure)
      );
    case 'expression':
      return hasAggregate(measure.expression);
    case 'statistic':
    case 'summary':
      return measure.field.steps.length > 0;
    default:
      return measure.kind === 'disorder' || measure.kind === 'gaps';
  }
}

export function scannedDataset(found: TableOnEngine, table: ScanTable, measureFiles: MeasureFiles): FileDataset {
  const { driver, parts, assembly } = table;
  const query: Driver['query'] = (sql, options) => driver.query(sql, options);
  const guarded = table.tuning.prefilter === false ? driver : { query, assertReadOnly: simpleGuard(found) };
  const outlined = targetOf(found);
  return {
    ...sqlDataset(found),
    found,
    assembly,
    parts,
    verify: table.verify,
    async measure(requests, options) {
      const rows = requests.some(({ measure }) => readsAhead(measure)) ? await table.verify() : undefined;
      const target = rows ? targetOn(rows.parts, rows.assembly.rows, outlined, undefined) : outlined;
      return measureBySql(requests, { ...target, driver: guarded }, options, (jobs) =>
        measureFiles(jobs, target, options.filter),
      );
    },
    explain: async (requests, options) =>
      (await import('../../scan/explain.ts')).explainScan(requests, table, { ...outlined, driver: guarded }, options),
  };
}
