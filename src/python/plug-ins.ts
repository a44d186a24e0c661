// Custom validators and notifiers that are written in Python.

import { chooseServer } from '../contract/choose-server.ts';
import type { Contract, Table } from '../contract/model.ts';
import type { Notifier } from '../notify/alert.ts';
import { akadStatus } from '../report/akad.ts';
import { openSource } from '../run/open-source.ts';
import type { CustomCheck, CustomValidator, RunOptions } from '../run/options.ts';
import { duckDbDialect } from '../sql/duckdb/dialect.ts';
import type { DuckDbDriver } from '../sql/duckdb/driver.ts';
import { fromClause } from '../sql/probes.ts';
import type { Dataset } from '../sql/source.ts';
import { describeError } from '../support/errors.ts';
import { quoteText } from '../support/sql-text.ts';
import { describeContract } from './access.ts';
import type { Call } from './channel.ts';

/** A table's rows as Python reads them: a Parquet file where the embedded engine has them, and text otherwise. */
async function rowsOf({ shape, relation, dialect, driver }: Dataset): Promise<object> {
  const values = shape.columns.map((column) => relation.value(column));
  const names = shape.columns.map(({ name }) => name);
  const about = { names, modified_at: shape.modifiedAt?.toISOString() };
  const select = (outputs: string[]): string =>
    `SELECT ${outputs.map((sql, index) => `${sql} AS c${index}`).join(', ')} FROM ${fromClause(relation)}`;
  if (dialect === duckDbDialect && 'database' in driver) {
    const path = (driver as DuckDbDriver).database.scratch.newPath('.parquet');
    await driver.query(`COPY (${select(values.map(({ sql }) => sql))}) TO ${quoteText(path)} (FORMAT parquet)`);
    return { ...about, parquet: path };
  }
  const { rows } = await driver.query(select(values.map((value) => dialect.toText(value))));
  return { ...about, rows, types: values.map(({ type: { family, zoned } }) => (zoned ? `zoned ${family}` : family)) };
}

/** Python gets each table once, however many validators it has. */
async function handOver(table: Table, contract: Contract, options: RunOptions, call: Call): Promise<void> {
  const home = { contract, server: chooseServer(contract, options.server) };
  // With a validator among the options, undeclared columns are read too.
  const reading = { ...options, validators: [{ validate: (): CustomCheck[] => [] }] };
  const source = await openSource(home, new Map(), reading);
  try {
    await call.ask('take_rows', { table: table.name, ...(await rowsOf(await source.open(table))) });
  } finally {
    await source.close();
  }
}

/** `hasFrames` says that Python holds the rows already. */
export function pythonValidators(
  names: string[],
  options: RunOptions,
  hasFrames: boolean,
  call: Call,
): CustomValidator[] {
  const handed = new Map<Table, Promise<void>>();
  return names.map((name, index) => ({
    async validate({ contract, table }) {
      try {
        if (!hasFrames && !handed.has(table)) handed.set(table, handOver(table, contract, options, call));
        await handed.get(table);
        return await call.ask<CustomCheck[]>('validate', {
          index,
          table: table.name,
          contract: describeContract(contract),
        });
      } catch (error) {
        call.signal.throwIfAborted();
        return [{ name, result: 'error', reason: describeError(error) }];
      }
    },
  }));
}

/** As in Akad, these hear of breaches and errors, and would mistake a recovery for one. */
export function pythonNotifiers(names: string[], call: Call): Notifier[] {
  return names.map((channel, index) => ({
    channel,
    async notify({ contract, run }) {
      const status = run && akadStatus(run);
      if (status === undefined || status === 'COMPLIANT') return;
      await call.ask('notify', { index, contract: describeContract(contract), run, status });
    },
  }));
}
