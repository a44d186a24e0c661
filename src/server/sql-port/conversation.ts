// The simple and the extended query protocol: what a signed-in client's messages mean.
import type { Parameter, Parameters } from '../../products/query/parameters.ts';
import { readArrayText } from '../../products/query/postgres/array-text.ts';
import { columnTypeOf, typeWithOid } from '../../products/query/postgres/types.ts';
import { fromBinary } from './binary-format.ts';
import type { Channel } from './channel.ts';
import { readCommands } from './commands.ts';
import { SqlError } from './errors.ts';
import { type Column, type Fields, type Formats, isBinary, replies, utf8 } from './messages.ts';
import type { Queries } from './queries.ts';
import type { Prepared, Session } from './session.ts';

export interface Conversation {
  channel: Channel;
  session: Session;
  queries: Queries;
  errorOf(thrown: unknown): SqlError;
}

type Handler = (conversation: Conversation, fields: Fields) => Promise<void> | void;

const textOid = columnTypeOf('VARCHAR').oid;

function engineTypeOf(oid: number): string | undefined {
  const type = typeWithOid(oid);
  return type && type.base.engineType + (type.isArray ? '[]' : '');
}

function parameterOf(bytes: Buffer | null, oid: number, isInBinary: boolean): Parameter {
  const [known, type] = [typeWithOid(oid), engineTypeOf(oid)];
  if (bytes === null) return { value: null, type };
  if (!isInBinary) return { value: known?.isArray ? readArrayText(utf8(bytes)) : utf8(bytes), type };
  if (!known && oid !== 0) throw new SqlError('notSupported', `A parameter of the type ${oid} must be sent as text`);
  return { value: known ? fromBinary(bytes, known) : utf8(bytes), type };
}

const numbered = (parameters: Parameter[]): Parameters =>
  Object.fromEntries(parameters.map((each, index) => [index + 1, each]));

function describeRows(channel: Channel, columns: Column[] | undefined, formats: Formats): void {
  channel.send(columns ? replies.rowDescription(columns, formats) : replies.noData);
}

async function describeStatement({ channel, session, queries }: Conversation, prepared: Prepared): Promise<void> {
  const { command, parameterOids } = prepared;
  session.assertUsable(command);
  const query = command.kind === 'declare' ? command.query : command;
  if (query.kind === 'query') {
    const declared = numbered(parameterOids.map((oid) => ({ type: engineTypeOf(oid) })));
    const { columns, parameterTypes } = await queries.ask(query.sql, declared, true);
    prepared.parameterOids = parameterOids.map(
      (oid, index) => oid || columnTypeOf(parameterTypes[index + 1] ?? 'VARCHAR').oid,
    );
    if (query === command) prepared.described = columns;
  }
  const columns =
    command.kind === 'query' ? prepared.described : await session.columnsOf({ command, parameters: {}, formats: [] });
  channel.send(replies.parameterDescription(prepared.parameterOids.map((oid) => oid || textOid)));
  describeRows(channel, columns, []);
}

const simpleQuery: Handler = async ({ channel, session }, fields) => {
  const commands = readCommands(fields.text());
  if (commands.length === 0) channel.send(replies.emptyQuery);
  for (const command of commands) {
    const portal = await session.open('', { command, parameters: {}, formats: [] });
    const columns = await session.columnsOf(portal);
    if (columns) describeRows(channel, columns, []);
    await session.execute(portal);
  }
};

const parse: Handler = ({ channel, session }, fields) => {
  const [name, sql, declared] = [fields.text(), fields.text(), fields.list(() => fields.int32())];
  const [command = { kind: 'empty' as const }, ...others] = readCommands(sql);
  if (others.length > 0) throw new SqlError('syntaxError', 'cannot insert multiple commands into a prepared statement');
  session.assertUsable(command);
  const query = command.kind === 'declare' ? command.query : command;
  const length = Math.max(declared.length, query.kind === 'query' ? query.parameterCount : 0);
  session.prepare(name, {
    size: sql.length,
    command,
    parameterOids: Array.from({ length }, (_, index) => declared[index] ?? 0),
  });
  channel.send(replies.parseComplete);
};

const bind: Handler = async ({ channel, session }, fields) => {
  const [name, { command, parameterOids, described }] = [fields.text(), session.prepared(fields.text())];
  const [given, values] = [fields.list(() => fields.int16()), fields.list(() => fields.value())];
  if (values.length !== parameterOids.length) {
    throw new SqlError(
      'ruleViolation',
      `The statement has ${parameterOids.length} parameters, and ${values.length} were given`,
    );
  }
  const parameters = numbered(
    parameterOids.map((oid, index) => parameterOf(values[index] ?? null, oid, isBinary(given, index))),
  );
  await session.open(name, { command, described, parameters, formats: fields.list(() => fields.int16()) });
  channel.send(replies.bindComplete);
};

const isStatement = (fields: Fields): boolean => fields.bytes(1).toString() === 'S';

const describe: Handler = async (conversation, fields) => {
  const { channel, session } = conversation;
  if (isStatement(fields)) return describeStatement(conversation, session.prepared(fields.text()));
  const portal = session.portal(fields.text());
  describeRows(channel, await session.columnsOf(portal), portal.formats);
};

const execute: Handler = ({ session }, fields) => {
  const [portal, most] = [session.portal(fields.text()), fields.int32()];
  return session.execute(portal, most > 0 ? most : Infinity);
};

const close: Handler = async ({ channel, session }, fields) => {
  const [closesStatement, name] = [isStatement(fields), fields.text()];
  if (closesStatement) session.deallocate(name);
  else await session.close((other) => other === name);
  channel.send(replies.closeComplete);
};

const handlers: Record<string, Handler> = {
  Q: simpleQuery,
  P: parse,
  B: bind,
  D: describe,
  E: execute,
  C: close,
  H: ({ channel }) => channel.flush(),
  S: () => {},
};

/** Answers messages until the client says goodbye. It throws what ends the connection otherwise. */
export async function converse(conversation: Conversation): Promise<void> {
  const { channel, session } = conversation;
  // After an error, the rest of a group of extended messages is skipped.
  let awaitsSync = false;
  for (let { type, fields } = await channel.read(); type !== 'X'; { type, fields } = await channel.read()) {
    const handler = handlers[type];
    if (!handler) throw new SqlError('protocolViolation', `There is no message of the type ${JSON.stringify(type)}`);
    if (awaitsSync && type !== 'S') continue;
    try {
      await handler(conversation, fields);
    } catch (thrown) {
      channel.closed.throwIfAborted();
      const error = conversation.errorOf(thrown);
      if (error.isFatal) throw error;
      session.transaction.fail();
      channel.send(replies.error(error));
      awaitsSync = true;
    }
    if (type === 'Q' || type === 'S') {
      awaitsSync = false;
      await session.becomeReady();
    } else await (awaitsSync ? channel.flush() : channel.flushIfFull());
  }
}
