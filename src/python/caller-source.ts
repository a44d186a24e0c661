// The data that Python holds, as a source: frames, a Spark session or a database connection.

import type { Server, Table } from '../contract/model.ts';
import type { Caller, Frame } from '../engines/caller/caller.ts';
import type { CallerDialect } from '../engines/caller/databases.ts';
import { FrameSource } from '../engines/caller/frame-source.ts';
import { ServerSettings } from '../engines/common/server-settings.ts';
import type { Source, SourceContext } from '../sql/source.ts';
import type { Call } from './channel.ts';

export type CallerData =
  | { engine: 'frames'; frames: Frame[] }
  | { engine: 'spark'; frames?: Frame[]; zone: string }
  | { engine: CallerDialect };

export interface CallerScope {
  server?: Server | undefined;
  /** The table that a frame with no name stands for. */
  tested?: Table | undefined;
}

const callerOf = (call: Call): Caller => ({
  query: (sql, maxRows, signal) => call.ask('query', { sql, max_rows: maxRows }, signal),
  repeatedValues: (sql, signal) => call.ask('repeated_values', { sql }, signal),
});

export async function openCallerSource(
  data: CallerData,
  { server, tested }: CallerScope,
  call: Call,
  context: SourceContext,
): Promise<Source> {
  const caller = callerOf(call);
  if (data.engine === 'frames') {
    const { duckDbFrames } = await import('../engines/caller/duckdb-frames.ts');
    return new FrameSource(duckDbFrames(caller, data.frames, tested, context.signal), context);
  }
  if (data.engine !== 'spark')
    return (await import('../engines/caller/databases.ts')).callerDatabase(caller, data.engine, server, context);

  const { frames, zone } = data;
  const namesTables = !frames && server && ['spark', 'databricks'].includes(server.type);
  const own = namesTables ? server : { name: 'spark', type: 'spark', options: {} };
  const settings = new ServerSettings(own.type.toUpperCase(), own, context);
  const schema = settings.option('schema') ?? settings.option('database');
  const namespace = namesTables && schema ? [settings.option('catalog') ?? [], schema].flat() : [];
  const extraTables = { variable: settings.variable('EXTRA_TABLES'), extra: settings.get('EXTRA_TABLES') };
  const { sparkFrames } = await import('../engines/caller/spark-frames.ts');
  return new FrameSource(sparkFrames(caller, { frames, namespace, zone, extraTables, tested }), context);
}
