// Changes that leave the promises alone, but change where a contract is tested, who hears of a breach, or what is shown.

import { isDeepStrictEqual } from 'node:util';
import { allColumns } from '../columns.ts';
import { type Contract, formatPath, type Server, type Table } from '../model.ts';
import { type Change, change } from './change.ts';
import { columnsSection } from './column-guarantees.ts';

function changed(path: string, from: string | undefined, to: string | undefined, place?: Change['place']): Change[] {
  const noun = path.slice(path.lastIndexOf('.') + 1);
  if (from === to) return [];
  if (from === undefined) return [change('added', false, path, `${noun} is now ${to}`, place)];
  if (to === undefined) return [change('removed', false, path, `${noun} removed (was ${from})`, place)];
  return [change('changed', false, path, `${noun} changed from ${from} to ${to}`, place)];
}

/** Names the keys that differ, and never their values, which may be secret. */
function changedSettings(path: string, noun: string, from?: object, to?: object, place?: Change['place']): Change[] {
  if (!from) return to ? [change('added', false, path, `${noun} added`, place)] : [];
  if (!to) return [change('removed', false, path, `${noun} removed`, place)];
  const keys = Object.keys({ ...from, ...to }).filter(
    (key) => !isDeepStrictEqual(Reflect.get(from, key), Reflect.get(to, key)),
  );
  return keys.length > 0 ? [change('changed', false, path, `${noun} has another ${keys.join(', ')}`, place)] : [];
}

function serverChanges(old: Server[], next: Server[]): Change[] {
  const settingsOf = (server: Server | undefined): object | undefined =>
    server && { ...server.options, type: server.type, id: undefined, description: undefined };
  const changes = [...new Set([...old, ...next].map(({ name }) => name))].flatMap((name) => {
    const [from, to] = [old, next].map((servers) => servers.find((server) => server.name === name));
    return changedSettings(`servers.${name}`, 'server', settingsOf(from), settingsOf(to), (to ?? from)?.place);
  });
  // A test that names no server takes the first.
  const [from, to] = [old[0]?.name, next[0]?.name];
  return from && to ? [...changes, ...changed('servers.default', from, to, next[0]?.place)] : changes;
}

function classificationChanges(old: Table, next: Table, prefix: string): Change[] {
  const before = new Map(allColumns(old.columns).map(({ column, path }) => [formatPath(path), column]));
  return allColumns(next.columns).flatMap(({ column, path }) => {
    const earlier = before.get(formatPath(path));
    const where = `${prefix}${columnsSection}${formatPath(path)}.classification`;
    return earlier ? changed(where, earlier.classification, column.classification, column.place) : [];
  });
}

/** None of them is breaking, or needs a new version. */
export function handlingChanges(old: Contract, next: Contract): Change[] {
  // Akad's own comparison leaves these out, and its format cannot say most of them.
  if ([old, next].some(({ origin }) => origin.format === 'akad')) return [];
  const classified = old.tables.flatMap((table) => {
    const successor = next.tables.find(({ name }) => name === table.name);
    return successor
      ? classificationChanges(table, successor, old.tables.length > 1 ? `tables.${table.name}.` : '')
      : [];
  });
  const [from, to] = [old, next].map(({ notifications }): Record<string, object> => ({ ...notifications }));
  return [
    ...classified,
    ...changed('status', old.status ?? 'active', next.status ?? 'active'),
    ...changed('on_breach', old.onBreach ?? 'fail', next.onBreach ?? 'fail'),
    ...serverChanges(old.servers, next.servers),
    ...Object.keys({ ...from, ...to }).flatMap((channel) =>
      changedSettings(`notifications.${channel}`, 'alert channel', from?.[channel], to?.[channel]),
    ),
  ];
}
