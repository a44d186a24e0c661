// Carries out a connection's statements, and holds what they leave behind: prepared statements, cursors and settings.
import assert from 'node:assert';
import type { Parameters } from '../../products/query/parameters.ts';
import type { Channel } from './channel.ts';
import type { Command } from './commands.ts';
import { copyOut } from './copy.ts';
import { SqlError } from './errors.ts';
import { type Column, type Formats, replies } from './messages.ts';
import type { Queries } from './queries.ts';
import { inFormats, Rows, type RowValues, textColumns } from './rows.ts';
import type { SessionSettings } from './session-settings.ts';
import { Transaction } from './transaction.ts';

export interface Prepared {
  /** Characters of SQL. */
  size: number;
  command: Command;
  /** 0 where neither the client nor the engine has named a type. */
  parameterOids: number[];
  /** What the client was told, and will read the rows by. */
  described?: Column[] | undefined;
}

/** A statement with its values. A cursor is one too. */
export interface Portal extends Pick<Prepared, 'command' | 'described'> {
  parameters: Parameters;
  formats: Formats;
  /** Set once the query has run. */
  rows?: Rows;
  /** Whether it outlives its transaction. */
  isHeld?: boolean;
}

const mostPrepared = { statements: 2000, characters: 5_000_000 };
const mostPortals = 32;
const endsFailure = new Set<Command['kind']>(['commit', 'rollback', 'rollback-to', 'empty']);

export class Session {
  readonly transaction: Transaction;
  readonly #channel: Channel;
  readonly #settings: SessionSettings;
  readonly #queries: Queries;
  readonly #prepared = new Map<string, Prepared>();
  readonly #portals = new Map<string, Portal>();

  constructor(channel: Channel, settings: SessionSettings, queries: Queries) {
    this.#channel = channel;
    this.#settings = settings;
    this.#queries = queries;
    this.transaction = new Transaction(settings);
  }

  /** The unnamed statement, like the unnamed portal, is replaced by the next. */
  prepare(name: string, prepared: Prepared): void {
    if (name && this.#prepared.has(name))
      throw new SqlError('duplicateStatement', `prepared statement "${name}" already exists`);
    const size = [...this.#prepared.values()].reduce((sum, { size }) => sum + size, 0);
    if (name && (this.#prepared.size >= mostPrepared.statements || size > mostPrepared.characters)) {
      throw new SqlError('pastLimit', 'The connection has too many prepared statements: deallocate some');
    }
    this.#prepared.set(name, prepared);
  }

  prepared(name: string): Prepared {
    const prepared = this.#prepared.get(name);
    if (!prepared) throw new SqlError('unknownStatement', `prepared statement "${name}" does not exist`);
    return prepared;
  }

  deallocate(name: string): void {
    this.#prepared.delete(name);
  }

  async open(name: string, portal: Portal): Promise<Portal> {
    if (name && this.#portals.has(name)) throw new SqlError('duplicateCursor', `cursor "${name}" already exists`);
    if (name && this.#portals.size >= mostPortals)
      throw new SqlError('pastLimit', `${mostPortals} cursors are open already`);
    await this.close((other) => other === name);
    this.#portals.set(name, portal);
    return portal;
  }

  portal(name: string): Portal {
    const portal = this.#portals.get(name);
    if (!portal) throw new SqlError('unknownCursor', `cursor "${name}" does not exist`);
    return portal;
  }

  async close(isChosen: (name: string, portal: Portal) => boolean = () => true): Promise<void> {
    for (const [name, portal] of this.#portals) {
      if (!isChosen(name, portal)) continue;
      this.#portals.delete(name);
      await portal.rows?.close();
    }
  }

  /** Ends a group of statements, which outside a transaction is one of its own. */
  async becomeReady(): Promise<void> {
    if (this.transaction.status === 'I') await this.#endTransaction(true);
    const changes = this.#settings.takeChanges().map(([name, value]) => replies.parameterStatus(name, value));
    this.#channel.send(...changes, replies.readyForQuery(this.transaction.status));
    await this.#channel.flush();
  }

  assertUsable(command: Command): void {
    if (this.transaction.status !== 'E' || endsFailure.has(command.kind)) return;
    throw new SqlError(
      'failedTransaction',
      'current transaction is aborted, commands ignored until end of transaction block',
    );
  }

  /** Nothing for a statement that gives no rows. A query is run to tell. */
  async columnsOf(portal: Portal): Promise<Column[] | undefined> {
    return (await this.#rowsOf(portal))?.columns;
  }

  /** Sends up to `most` of the portal's rows, or carries out its command. */
  async execute(portal: Portal, most = Infinity): Promise<void> {
    const { command, formats } = portal;
    const rows = await this.#rowsOf(portal);
    if (!rows) {
      this.#channel.send(
        command.kind === 'empty' ? replies.emptyQuery : replies.commandComplete(await this.#obey(portal)),
      );
      return;
    }
    const wanted = command.kind === 'fetch' ? command.count : Infinity;
    const encode = (texts: RowValues): Buffer => replies.dataRow(inFormats(texts, rows.columns, formats));
    const count = await rows.send(this.#channel, Math.min(wanted, most), formats.includes(1) ? encode : undefined);
    const tag = command.kind === 'show' ? 'SHOW' : `${command.kind === 'fetch' ? 'FETCH' : 'SELECT'} ${count}`;
    this.#channel.send(count === most && most < wanted ? replies.portalSuspended : replies.commandComplete(tag));
  }

  async #rowsOf(portal: Portal): Promise<Rows | undefined> {
    const { command, parameters, described } = portal;
    this.assertUsable(command);
    if (command.kind === 'fetch') return this.#rowsOf(this.portal(command.name));
    if (command.kind === 'show') {
      portal.rows ??=
        command.name === 'all'
          ? new Rows(textColumns(['name', 'setting']), Object.entries(this.#settings.values))
          : new Rows(textColumns([command.name]), [[this.#settings.get(command.name)]]);
    }
    if (command.kind !== 'query' || portal.rows) return portal.rows;
    const { columns, file } = await this.#queries.ask(command.sql, parameters);
    assert(file);
    if (described && !canBeReadAs(columns, described)) {
      await file.close();
      // Drivers know this error, and prepare the statement again.
      throw new SqlError('notSupported', 'cached plan must not change result type', 'RevalidateCachedQuery');
    }
    portal.rows = new Rows(described ?? columns, file);
    return portal.rows;
  }

  async #endTransaction(commit: boolean): Promise<boolean> {
    await this.close((_, { isHeld }) => !isHeld);
    return this.transaction.end(commit);
  }

  /** Gives the command's tag. */
  async #obey({ command, parameters }: Portal): Promise<string> {
    const { transaction } = this;
    if ('wantsSnapshot' in command && command.wantsSnapshot) {
      this.#channel.send(
        replies.warning('The isolation level stays READ COMMITTED: each statement reads the latest versions'),
      );
    }
    switch (command.kind) {
      case 'begin':
        transaction.begin();
        return 'BEGIN';
      case 'commit':
      case 'rollback':
        return (await this.#endTransaction(command.kind === 'commit')) ? 'COMMIT' : 'ROLLBACK';
      case 'savepoint':
        transaction.save(command.name);
        return 'SAVEPOINT';
      case 'release':
        transaction.release(command.name);
        return 'RELEASE';
      case 'rollback-to':
        transaction.rollBackTo(command.name);
        return 'ROLLBACK';
      case 'set':
        this.#settings.set(command.name, command.value, command.isLocal);
        return 'SET';
      case 'set-transaction':
        return 'SET';
      case 'reset':
        if (command.name === undefined) this.#settings.resetAll();
        else this.#settings.set(command.name, undefined);
        return 'RESET';
      case 'deallocate':
        if (command.name === undefined) this.#prepared.clear();
        else this.deallocate(command.name);
        return command.name === undefined ? 'DEALLOCATE ALL' : 'DEALLOCATE';
      case 'discard':
        this.#settings.resetAll();
        this.#prepared.clear();
        await this.close();
        return 'DISCARD ALL';
      case 'declare': {
        const { name, query, isHeld } = command;
        if (!isHeld && transaction.status === 'I')
          throw new SqlError('noTransaction', 'DECLARE CURSOR can only be used in a transaction');
        const cursor = await this.open(name, { command: query, parameters, formats: [] });
        await this.#rowsOf(cursor);
        cursor.isHeld = isHeld;
        return 'DECLARE CURSOR';
      }
      case 'copy': {
        const rows = await this.#rowsOf({ command: command.query, parameters, formats: [] });
        assert(rows);
        return `COPY ${await copyOut(this.#channel, rows, command.options).finally(() => rows.close())}`;
      }
      case 'close':
        await this.close((name) => (command.name ?? name) === name);
        return 'CLOSE CURSOR';
      default:
        assert(command.kind === 'ignored');
        return command.tag;
    }
  }
}

/** Any value can be read as text, and any integer as a wider number. */
function canBeReadAs(columns: Column[], described: Column[]): boolean {
  const widening = ['int2', 'int4', 'int8', 'numeric', 'float8'];
  return (
    columns.length === described.length &&
    columns.every(({ type }, index) => {
      const told = described[index]?.type;
      const rank = widening.indexOf(type.base.name);
      const isWider = rank >= 0 && told?.isArray === type.isArray && widening.indexOf(told.base.name) > rank;
      return told?.oid === type.oid || isWider || (told?.base.name === 'text' && !told.isArray);
    })
  );
}
