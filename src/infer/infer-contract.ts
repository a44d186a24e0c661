// Infers a contract from data.

import { parseDatePattern } from '../contract/date-pattern.ts';
import { type Contract, type Server, storedName, type Table } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import type { Note } from '../convert/note.ts';
import { compact } from '../convert/plain-data.ts';
import { readingOptions } from '../formats/reading-options.ts';
import { isFromFiles, openSource, readsFiles } from '../run/open-source.ts';
import type { RunOptions } from '../run/options.ts';
import type { Source } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { Disproved, writeExcerpt } from './excerpt.ts';
import { fewestValues } from './expectations/columns.ts';
import { addForeignKeys } from './foreign-keys.ts';
import { refuseHeaderFaults } from './header-faults.ts';
import {
  addExpectations,
  addVolumeGuarantee,
  type InferredTable,
  inferTable,
  type TableOptions,
} from './infer-table.ts';
import type { InferOptions, Inferred, InferSource, Strictness } from './options.ts';
import { formatRead, standardServer } from './server.ts';
import { chosenTables, type OpenedSource, type Subject, subjectOf } from './subject.ts';
import { writeStarter } from './write-starter.ts';

/** A contract that has not been written yet. */
export interface Profiled {
  draft: Contract;
  inferred: InferredTable[];
  notes: Note[];
  strictness: Strictness;
}

class ReadAgain extends Error {}

/** Akad's format has no warnings, so all that it can say is a guarantee. */
const strictnessOf = ({ as, strictness }: InferOptions): Strictness =>
  as === 'akad' ? 'strict' : (strictness ?? 'normal');

/** Profiles a path, URL or connection string, rows in memory, or another contract's server. */
export function inferContract(source: InferSource, options: InferOptions = {}): Promise<Inferred> {
  return inferFrom(source, options);
}

export async function inferFrom(source: InferSource | OpenedSource, options: InferOptions): Promise<Inferred> {
  return written(await profileSource(source, options), options);
}

/** One contract for each table, by its file's name. A foreign key points at the file beside its own. */
export async function inferContracts(source: InferSource, options: InferOptions = {}): Promise<Map<string, Inferred>> {
  const { draft, inferred, notes, strictness } = await profileSource(source, options);
  const files = new Map<string, string>();
  for (const { name } of draft.tables) {
    let stem = name.replace(/[^\p{L}\p{N}_-]+/gu, '_');
    while ([...files.values()].some((file) => file.toLowerCase().startsWith(`${stem.toLowerCase()}.`))) stem += '_';
    files.set(name, `${stem}.${options.as ?? 'odcs'}.yaml`);
  }
  return new Map(
    inferred.map((own, index) => {
      const { table } = own;
      for (const rule of table.rules)
        if (rule.kind === 'foreignKey' && rule.target.table !== table.name)
          rule.target.contract = files.get(rule.target.table);
      const file = String(files.get(table.name));
      const id = `${draft.id}_${file.replace(/\..*/, '')}`;
      return [
        file,
        written(
          { draft: { ...draft, id, tables: [table] }, inferred: [own], notes: index === 0 ? notes : [], strictness },
          options,
        ),
      ];
    }),
  );
}

function written({ draft, inferred, notes, strictness }: Profiled, options: InferOptions): Inferred {
  const format = options.as ?? 'odcs';
  const starter = writeStarter(draft, inferred, format, strictness);
  return {
    contract: parseContract(starter.text, { location: `${draft.id}.${format}.yaml` }),
    text: starter.text,
    notes: [...notes, ...starter.notes],
    rowCounts: Object.fromEntries(inferred.map(({ table, rowCount }) => [table.name, rowCount])),
  };
}

/** A handful of rows shows no distribution to take tolerances from, so by default it is taken as an example to follow. */
export async function profileSource(source: InferSource | OpenedSource, options: InferOptions): Promise<Profiled> {
  const profiled = await profileOnce(source, options);
  const isExample = profiled.inferred.every(({ rowCount }) => rowCount < fewestValues);
  return isExample && !options.strictness && profiled.strictness !== 'strict'
    ? profileOnce(source, { ...options, strictness: 'strict' })
    : profiled;
}

async function profileOnce(source: InferSource | OpenedSource, options: InferOptions): Promise<Profiled> {
  const format = options.as ?? 'odcs';
  if (options.dateFormat) parseDatePattern(options.dateFormat);
  const subject = await subjectOf(source, options);
  const notes: Note[] = [];
  const inferred = (await profileExcerpt(subject, options)) ?? (await profileWithRetry(subject, options, notes));
  for (const table of inferred) {
    if (format === 'akad') addVolumeGuarantee(table);
    else addExpectations(table, strictnessOf(options), options.now ?? new Date());
  }

  const [first] = inferred;
  const servers = subject.draft.servers.map((server): Server => {
    const { path, location } = server.options;
    if (!first || !isFromFiles(first.dataset))
      return format === 'odcs' ? standardServer(server, first?.schema, notes) : server;
    const read = ['kafka', 'iceberg'].includes(server.type)
      ? undefined
      : formatRead(first.dataset, String(path ?? location));
    const decimalSeparator = inferred.find((table) => table.decimalSeparator)?.decimalSeparator;
    return {
      ...server,
      options: { ...server.options, ...compact({ format: server.options.format ?? read, decimalSeparator }) },
    };
  });
  const { team, email } = options.owner ?? {};
  const tables = inferred.map(({ table }) => table);
  const owner = team || email ? { team, email } : undefined;
  return {
    draft: { ...subject.draft, servers, tables, onBreach: 'warn', owner },
    inferred,
    notes,
    strictness: strictnessOf(options),
  };
}

/** Unset where the source is no large CSV file, or its excerpt misleads. Strict guarantees take a full profile. */
async function profileExcerpt(subject: Subject, options: InferOptions): Promise<InferredTable[] | undefined> {
  const { draft } = subject;
  const [server] = draft.servers;
  if (!server || subject.data || draft.tables.length !== 1 || strictnessOf(options) === 'strict') return undefined;
  const [scratch, { settings, signal, memoryLimit }] = [new Scratch(), options];
  let whole: Source | undefined;
  const openWhole: TableOptions['openWhole'] = async (table, decimalSeparator) => {
    const home = {
      contract: { ...draft, tables: [table] },
      server: { ...server, options: { ...server.options, ...compact({ decimalSeparator }) } },
    };
    whole = await openSource(home, new Map(), { settings, signal, memoryLimit }, { isOnlyMeasured: () => true });
    return whole.open(table);
  };
  try {
    const data = writeExcerpt(server, scratch);
    return data ? await profileWithRetry({ ...subject, data }, options, [], openWhole) : undefined;
  } catch (error) {
    // The full profile meets any fault that is the file's own, and names its place.
    if (error instanceof Disproved || error instanceof TrothError) return undefined;
    throw error;
  } finally {
    await whole?.close();
    scratch.remove();
  }
}

/** Text is first read strictly and with no words for null, which is fast. What shows otherwise starts it again. */
async function profileWithRetry(
  { draft, data, open }: Subject,
  options: InferOptions,
  notes: Note[],
  openWhole?: TableOptions['openWhole'],
): Promise<InferredTable[]> {
  const [server] = draft.servers;
  const { settings, signal, memoryLimit } = options;
  const runOptions: RunOptions = { data, source: open, settings, signal, memoryLimit };
  const onNullMarkers = (markers: string[]): void => {
    const known = readingOptions(server?.options ?? {}).nullValues;
    if (!server || markers.every((marker) => known.includes(marker))) return;
    server.options.nullValues = [...new Set([...known, ...markers])];
    throw new ReadAgain();
  };
  const { decimalSeparator } = readingOptions(readsFiles(server, runOptions) ? (server?.options ?? {}) : {});
  const tableOptions: TableOptions = {
    dateFormat: options.dateFormat,
    allowsFormats: options.as !== 'akad',
    strictness: strictnessOf(options),
    decimalSeparator,
    onNullMarkers,
    openWhole,
  };
  for (;;) {
    const source = await openSource({ contract: draft, server }, new Map(), runOptions);
    try {
      const isListed = draft.tables.length === 0;
      const tables = isListed ? await chosenTables((await source.catalog?.tableNames()) ?? [], options) : draft.tables;
      return await profileTables(tables, source, tableOptions, notes, isListed && tables.length > 1);
    } catch (error) {
      if (!(error instanceof ReadAgain)) throw error;
    } finally {
      await source.close();
    }
  }
}

/** Under `skipsUnreadable`, a table that the database refuses to read is left out with a note. */
async function profileTables(
  tables: Table[],
  source: Source,
  options: TableOptions,
  notes: Note[],
  skipsUnreadable: boolean,
): Promise<InferredTable[]> {
  const { catalog } = source;
  const promises = catalog && (await import('./catalog-promises.ts'));
  const inferred: InferredTable[] = [];
  const declarations = [];
  for (const table of tables) {
    try {
      const dataset = await source.open(table);
      if (isFromFiles(dataset)) refuseHeaderFaults(dataset);
      const declared = catalog && (await promises?.declarationsOf(storedName(table), catalog, dataset.location));
      const hasDeclaredKey = declared?.keys.some(({ kind }) => kind === 'primary');
      const own = await inferTable(table, dataset, source, { ...options, hasDeclaredKey });
      inferred.push(own);
      if (declared) declarations.push({ ...declared, inferred: own });
    } catch (error) {
      const isOwnFault =
        error instanceof TrothError && ['query-failed', 'table-missing', 'data-empty'].includes(error.code);
      if (!skipsUnreadable || !isOwnFault || (inferred.length === 0 && table === tables.at(-1))) throw error;
      notes.push({ path: table.name, message: `left out: ${error.message}` });
    }
  }
  for (const declared of declarations) await promises?.addCatalogPromises(declared, inferred, notes);
  // A database that declares foreign keys has declared those that it means.
  const declaresReferences = declarations.some(({ keys }) => keys.some(({ kind }) => kind === 'foreign'));
  if (!declaresReferences && inferred.length > 1) await addForeignKeys(inferred);
  return inferred;
}
