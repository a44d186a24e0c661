// Infers a contract from data.

import { chooseServer } from '../contract/choose-server.ts';
import { parseDatePattern } from '../contract/date-pattern.ts';
import type { Contract, Server, Table } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import { draftContract, draftTable } from '../convert/draft.ts';
import type { Note } from '../convert/note.ts';
import { compact } from '../convert/plain-data.ts';
import type { DataInput } from '../formats/data-input.ts';
import { readingOptions } from '../formats/reading-options.ts';
import { isFromFiles, openSource, readsFiles } from '../run/open-source.ts';
import { serverAt } from '../run/server-at.ts';
import type { Source, SourceContext } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';

import { refuseHeaderFaults } from './header-faults.ts';
import { type InferredTable, inferTable } from './infer-table.ts';
import type { InferOptions, Inferred, ServerOfContract } from './options.ts';
import { formatRead, nameAt, standardServer } from './server.ts';
import { writeStarter } from './write-starter.ts';

interface Subject {
  /** Has the server and the tables, which declare nothing. */
  draft: Contract;
  /** Rows that no server holds. */
  data?: DataInput | undefined;
  open?: OpenedSource['open'] | undefined;
}

/** Tables on an engine that the caller supplies. */
interface OpenedSource {
  open(context: SourceContext): Promise<Source>;
}

class ReadAgain extends Error {}

/** Profiles all rows of a path, URL or connection string, of rows in memory, or of another contract's server. */
export function inferContract(source: DataInput | ServerOfContract, options: InferOptions = {}): Promise<Inferred> {
  return inferFrom(source, options);
}

export async function inferFrom(
  source: DataInput | ServerOfContract | OpenedSource,
  options: InferOptions,
): Promise<Inferred> {
  const format = options.as ?? 'odcs';
  if (options.dateFormat) parseDatePattern(options.dateFormat);
  const subject = subjectOf(source, options);
  const notes: Note[] = [];
  const inferred = await profileWithRetry(subject, options, notes);

  const [first] = inferred;
  const servers = subject.draft.servers.map((server): Server => {
    const { path, location } = server.options;
    if (!first || !isFromFiles(first.dataset))
      return format === 'odcs' ? standardServer(server, first?.schema, notes) : server;
    const read = ['kafka', 'iceberg'].includes(server.type)
      ? undefined
      : formatRead(first.dataset, String(path ?? location));
    return {
      ...server,
      options: {
        ...server.options,
        ...compact({ format: server.options.format ?? read, decimalSeparator: first.decimalSeparator }),
      },
    };
  });
  const { team, email } = options.owner ?? {};
  const tables = inferred.map(({ table }) => table);
  const draft: Contract = {
    ...subject.draft,
    servers,
    tables,
    onBreach: 'warn',
    owner: team || email ? { team, email } : undefined,
  };
  const { text, notes: written } = writeStarter(draft, inferred, format);
  return {
    contract: parseContract(text, { location: `${draft.id}.${format}.yaml` }),
    text,
    notes: [...notes, ...written],
    rowCounts: Object.fromEntries(inferred.map(({ table, rowCount }) => [table.name, rowCount])),
  };
}

function subjectOf(source: DataInput | ServerOfContract | OpenedSource, options: InferOptions): Subject {
  const draftOf = (fallback: string, parts: Partial<Contract>, known: Table[] = []): Contract => {
    const id = options.name ?? (options.tables?.length === 1 ? options.tables[0] : undefined) ?? fallback;
    const tables = options.tables?.map((name) => draftTable(name)) ?? (known.length > 0 ? known : [draftTable(id)]);
    return draftContract(id, { ...parts, tables });
  };
  if (typeof source === 'string') {
    const server = serverAt(source, options);
    if (server.type !== 'sql') return { draft: draftOf(nameAt(source), { servers: [server] }) };
    const draft = draftOf(nameAt(source.replace(/.*@[^/]*/s, '')), { servers: [server] });
    return { draft: options.tables ? draft : { ...draft, tables: [] } };
  }
  if ('open' in source) return { draft: draftOf('data', {}), open: source.open };
  if (!('contract' in source)) return { draft: draftOf('data', {}), data: source };
  const { contract } = source;
  const server = chooseServer(contract, source.server);
  const servers = server ? [{ ...server, options: { ...server.options, ...options.serverOptions } }] : [];
  const known = contract.tables.map(({ name, physicalName }) => draftTable(name, { physicalName }));
  return { draft: draftOf(contract.id, { servers, origin: { ...contract.origin, document: {} } }, known) };
}

/** Text is first read strictly and with no words for null, which is fast. What shows otherwise starts it again. */
async function profileWithRetry(
  { draft, data, open }: Subject,
  options: InferOptions,
  notes: Note[],
): Promise<InferredTable[]> {
  const [server] = draft.servers;
  const { settings, signal, memoryLimit } = options;
  const runOptions = { data, source: open, settings, signal, memoryLimit };
  const onNullMarkers = (markers: string[]): void => {
    const known = readingOptions(server?.options ?? {}).nullValues;
    if (!server || markers.every((marker) => known.includes(marker))) return;
    server.options.nullValues = [...new Set([...known, ...markers])];
    throw new ReadAgain();
  };
  const { decimalSeparator } = readingOptions(readsFiles(server, runOptions) ? (server?.options ?? {}) : {});
  const tableOptions = {
    dateFormat: options.dateFormat,
    allowsFormats: options.as !== 'akad',
    decimalSeparator,
    onNullMarkers,
  };
  for (;;) {
    const source = await openSource({ contract: draft, server }, new Map(), runOptions);
    try {
      const inferred: InferredTable[] = [];
      for (const table of draft.tables.length > 0 ? draft.tables : [await onlyTable(source)]) {
        const dataset = await source.open(table);
        if (isFromFiles(dataset)) refuseHeaderFaults(dataset);
        inferred.push(await inferTable(table, dataset, source, tableOptions));
      }
      if (source.catalog)
        await (await import('./catalog-promises.ts')).addCatalogPromises(inferred, source.catalog, notes);
      return inferred;
    } catch (error) {
      if (!(error instanceof ReadAgain)) throw error;
    } finally {
      await source.close();
    }
  }
}

async function onlyTable(source: Source): Promise<Table> {
  const [only, ...others] = (await source.catalog?.tableNames()) ?? [];
  if (only && others.length === 0) return draftTable(only);
  throw new TrothError('usage', 'Name the table to profile with --table-name', {
    hint: only
      ? `The database has ${[only, ...others].slice(0, 30).join(', ')}.`
      : 'The database has none that this account may read.',
  });
}
