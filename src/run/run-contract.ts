// Tests a contract against its data.

import { checkWithVerdict } from '../checks/judge.ts';
import { errorCheck, newRun } from '../checks/outcome.ts';
import { planContractRules } from '../checks/plan.ts';
import type { Check, DatasetSummary, LogEntry, Run } from '../checks/run.ts';
import { isSelected } from '../checks/selection.ts';
import { Settings } from '../config/settings.ts';
import { chooseServer } from '../contract/choose-server.ts';
import { findNamed } from '../contract/columns.ts';
import { type Contract, storedName, type Table } from '../contract/model.ts';
import { NeedsAllFilesError } from '../formats/table/failures.ts';
import type { Dataset } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { checkTable, type TableResult, type TableRun } from './check-table.ts';
import { listChecks, wouldRun } from './dry-run.ts';
import { evidenceFiles, setAside } from './evidence-files.ts';
import { type Home, isFromFiles, openSource } from './open-source.ts';
import type { RunOptions } from './options.ts';
import { OtherServers } from './other-servers.ts';
import { type Attempt, attempt, findRelated, type Related, targetLookUp, unwrap } from './related-tables.ts';
import { pinnedTo, serverAt } from './server-at.ts';
import { ContractVariables } from './variables.ts';

interface Findings {
  checks: Check[];
  datasets: DatasetSummary[];
  unselectedChecks: number;
}

interface Scope {
  home: Home;
  tables: Table[];
  filters: Map<Table, string>;
  related: Related;
  now: Date;
  /** Gains each file of handed-back rows that needs no setting aside. */
  current: Set<string>;
}

function tableNamed({ tables }: Contract, name: string): Table {
  const table = findNamed(tables, name);
  if (table) return table;
  throw new TrothError('schema-unknown', `The contract has no schema object "${name}"`, {
    hint: `It has: ${tables.map((own) => own.name).join(', ')}.`,
  });
}

function chooseTables(contract: Contract, options: RunOptions): Table[] {
  if (contract.tables.length === 0)
    throw new TrothError('schema-missing', 'The contract has no schema, so there is nothing to check');
  const names = options.selection?.tables?.filter((name) => name !== 'all' || findNamed(contract.tables, name)) ?? [];
  return names.length > 0 ? [...new Set(names.map((name) => tableNamed(contract, name)))] : contract.tables;
}

function chooseFilters(contract: Contract, tables: Table[], { filter, filters = {} }: RunOptions): Map<Table, string> {
  const chosen = new Map(Object.entries(filters).map(([name, condition]) => [tableNamed(contract, name), condition]));
  const [only] = tables;
  if (filter === undefined || !only) return chosen;
  if (tables.length > 1) {
    throw new TrothError('filter-ambiguous', 'A filter needs one schema object, and the contract has several', {
      hint: 'Choose one with --schema-name, or use --filters.',
    });
  }
  return chosen.set(only, filter);
}

/** `data` that names a database takes the server's place, and keeps its schema if it is the same kind of server. */
function withGivenDatabase(home: Home, options: RunOptions): { home: Home; options: RunOptions } {
  const { data, settings = Settings.fromEnvironment() } = options;
  const given = typeof data === 'string' ? { ...serverAt(data), name: 'data' } : undefined;
  if (given?.type !== 'sql') return { home, options };
  const isSameKind = home.server && String(given.options.connectionString).toLowerCase().startsWith(home.server.type);
  const server = {
    ...given,
    options: { ...given.options, schema: isSameKind ? home.server?.options.schema : undefined },
  };
  return { home: { ...home, server }, options: { ...options, data: undefined, settings: pinnedTo(server, settings) } };
}

interface ReadOptions {
  /** Why no table is fetched in batches, once that has been tried. */
  allFilesReason?: string;
}

class ReadAgain extends Error {}

/** Whether nothing reads the table's rows but its own measures. */
function isOnlyMeasured(table: Table, { targets, spanning }: Related, options: RunOptions): boolean {
  const { failedRows, quarantine, metadataOnly, validators } = options;
  const isParent = [...targets.values()].some((target) => 'value' in target && target.value === table);
  return (
    !isParent &&
    !spanning.has(table) &&
    (failedRows ?? quarantine) === undefined &&
    !metadataOnly &&
    !validators?.length
  );
}

/** A refusal for size says why the table was not fetched in batches. */
function withReason(error: unknown, { allFilesReason }: ReadOptions): unknown {
  if (!allFilesReason || !(error instanceof TrothError) || error.code !== 'limit-exceeded') return error;
  return new TrothError(error.code, `${error.message}. ${allFilesReason}`, error);
}

async function checkTables(scope: Scope, options: RunOptions, reading: ReadOptions): Promise<Findings> {
  const { home, tables, filters, related, now } = scope;
  let tablesDone = 0;
  let shown = 0;
  const advance = (fraction: number): void => {
    shown = Math.max(shown, (tablesDone + fraction) / tables.length);
    options.onProgress?.(shown);
  };
  const onProgress = options.onProgress && advance;
  const source = await openSource(
    home,
    related.homes,
    { ...options, onProgress },
    {
      onlyMeasures: true,
      isOnlyMeasured: (table) => isOnlyMeasured(table, related, options),
      inBatches: (table) => !reading.allFilesReason && !options.incremental && isOnlyMeasured(table, related, options),
    },
  );
  const others = new OtherServers(related.remotes, options);
  const onError = (error: unknown): void => {
    options.signal?.throwIfAborted();
    if (error instanceof ReadAgain) throw error;
    if (error instanceof NeedsAllFilesError) {
      reading.allFilesReason = error.message;
      throw new ReadAgain();
    }
  };

  try {
    const datasets = new Map<Table, Attempt<Dataset>>();
    for (const table of new Set([...tables, ...related.tables])) {
      const opened = await attempt(() => source.open(table));
      if ('error' in opened) onError(opened.error);
      datasets.set(table, opened);
    }
    const findings: Findings = { checks: [], datasets: [], unselectedChecks: 0 };
    const checked: { run: TableRun; result: TableResult; summary: DatasetSummary }[] = [];
    for (const table of tables) {
      const model = storedName(table);
      try {
        const dataset = unwrap(datasets.get(table));
        const measureOptions = { filter: filters.get(table), lookUp: targetLookUp(related, datasets) };
        const run = { contract: home.contract, table, dataset, measureOptions, others, now, onError };
        const result = await checkTable(run, options);
        // Files are verified as they are scanned, and a table that cannot be read is one error.
        if (result.rowCount === undefined && isFromFiles(dataset)) await dataset.verify?.();
        const summary = { model, location: dataset.location, rowCount: result.rowCount ?? null, notes: dataset.notes };
        findings.checks.push(...result.checks.map(({ check }) => check));
        findings.datasets.push(summary);
        findings.unselectedChecks += result.unselected;
        checked.push({ run, result, summary });
      } catch (error) {
        onError(error);
        findings.checks.push(
          errorCheck(`Read ${model}`, withReason(error, reading), { model, key: `${model}__general` }),
        );
      }
      tablesDone++;
      advance(0);
    }
    if (options.failedRows !== undefined || options.quarantine !== undefined) {
      const { writeEvidence } = await import('./evidence.ts');
      findings.checks.push(...(await writeEvidence(checked, source, options, tables.length > 1, scope.current)));
    }
    return findings;
  } finally {
    await others.close();
    await source.close();
  }
}

/** A table that cannot be measured in batches is fetched whole. */
async function checkTablesWithRetry(scope: Scope, options: RunOptions): Promise<Findings> {
  const reading: ReadOptions = {};
  for (;;) {
    try {
      return await checkTables(scope, options, reading);
    } catch (error) {
      if (!(error instanceof ReadAgain)) throw error;
    }
  }
}

function listTables({ home, tables, now }: Omit<Scope, 'related'>, options: RunOptions): Findings {
  const listed = tables.map((table) => listChecks(table, home, now, options));
  const unselectedChecks = listed.reduce((sum, { unselected }) => sum + unselected, 0);
  return { checks: listed.flatMap(({ checks }) => checks), datasets: [], unselectedChecks };
}

/** Tests a contract against its data. Whatever goes wrong is in the report; only an abort is thrown. */
export async function runContract(written: Contract, options: RunOptions = {}): Promise<Run> {
  let contract = written;
  const timestampStart = new Date().toISOString();
  const log = (level: LogEntry['level'], message: string): LogEntry => ({ level, message, timestamp: timestampStart });
  const fields: Partial<Run> & Pick<Run, 'logs'> = {
    dataContractId: contract.id,
    dataContractVersion: contract.version,
    dataProductId: contract.dataProduct ?? null,
    contractLocation: contract.origin.location,
    ...(options.metadataOnly && { metadataOnly: true }),
    ...(options.dryRun && { dryRun: true }),
    server: options.server ?? null,
    timestampStart,
    logs: contract.origin.warnings.map((warning) => log('WARN', warning)),
  };
  const current = new Set<string>();
  let tables = contract.tables;
  try {
    const variables = new ContractVariables(written, options.settings);
    if (written.hasVariables) contract = variables.inNames(written);
    tables = chooseTables(contract, options);
    const server = chooseServer(contract, options.server);
    const { home: given, options: reading } = withGivenDatabase({ contract, server }, options);
    if (tables.some(({ rules }) => rules.some(({ kind }) => kind === 'customCheck'))) {
      contract = (await import('./custom-checks.ts')).withCustomChecks(contract, given.server, reading);
      tables = chooseTables(contract, options);
    }
    const filters = chooseFilters(contract, tables, options);
    fields.server = server?.name ?? null;
    Object.assign(fields, variables.digestsOfServer(server));
    fields.filters =
      filters.size > 0 ? Object.fromEntries([...filters].map(([{ name }, condition]) => [name, condition])) : null;
    if (contract.servers.length > 1 && options.server !== server?.name && options.data === undefined) {
      fields.logs.push(
        log(
          'INFO',
          `Tested the server "${server?.name}", the first of ${contract.servers.length}. Choose another with --server.`,
        ),
      );
    }

    const home = { ...given, contract };
    const now = options.now ?? new Date();
    const scope = { home, tables, filters, now, current };
    const { checks, datasets, unselectedChecks } = options.dryRun
      ? listTables(scope, reading)
      : await checkTablesWithRetry({ ...scope, related: await findRelated(tables, home, reading) }, reading);
    const general = planContractRules(contract.rules, now);
    const selected = general.filter(({ head }) => isSelected(head, options.selection));
    checks.push(...selected.map(({ head, verdict }) => checkWithVerdict(head, verdict)));
    if (
      checks.every((check) => check.result === 'skipped' && !wouldRun(check)) &&
      !options.explain &&
      !(options.metadataOnly && checks.length > 0)
    ) {
      checks.push(
        errorCheck(
          'Check something',
          unselectedChecks > 0
            ? 'No check that can run matches the selection'
            : 'The contract has no rule that can be checked',
        ),
      );
    }
    return newRun(checks, {
      ...fields,
      datasets,
      unselectedChecks: unselectedChecks + general.length - selected.length,
    });
  } catch (error) {
    options.signal?.throwIfAborted();
    return newRun([errorCheck('Test the contract', error)], fields);
  } finally {
    const stale = evidenceFiles(options, tables.map(storedName)).filter((path) => !current.has(path));
    fields.logs.push(...setAside(stale));
  }
}
