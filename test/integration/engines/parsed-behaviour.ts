import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { pythonEnv } from '../../../scripts/python-env.ts';
import { warehouseTools } from '../../../scripts/server-kit.ts';
import { Pool } from '../../../src/engines/common/pool.ts';
import { describeEngine } from '../../engines/behaviour.ts';
import type { EngineSpelling, TestEngine } from '../../engines/test-engine.ts';

const parseWithSqlglot = `
import json, sys, sqlglot
def fault(sql):
    try:
        parsed = sqlglot.parse_one(sql, read=sys.argv[1])
        return "not understood: " + sql if isinstance(parsed, sqlglot.exp.Command) and not sql.startswith("SHOW") else None
    except sqlglot.errors.SqlglotError as error:
        return str(error)
print(json.dumps([found for found in map(fault, json.load(sys.stdin)) if found]))`;

// SQLFluff lacks Hive's SHOW and DESCRIBE and Oracle's IS INFINITE, and takes minutes for a table of 1,000 columns.
const parseWithSqlFluff = `
import json, sys
from sqlfluff.core import FluffConfig, Linter
linter = Linter(config=FluffConfig(overrides={"dialect": sys.argv[1], "templater": "raw"}))
known = [sql for sql in json.load(sys.stdin) if len(sql) < 20000 and not sql.startswith(("SHOW", "DESCRIBE"))]
parsed = [linter.parse_string(sql.replace(" IS INFINITE", " IS NAN") + "\\n") for sql in known]
print(json.dumps([fault.desc() for each in parsed for fault in each.violations]))`;

/** For the sources that no real server of their own tests. */
const sqlFluffDialects: Record<string, string> = {
  'SQL Server': 'tsql',
  Oracle: 'oracle',
  Hive: 'hive',
  Impala: 'impala',
  Athena: 'athena',
  ClickHouse: 'clickhouse',
};

const sent = new Set<string>();
const { use } = Pool.prototype;
vi.spyOn(Pool.prototype, 'use').mockImplementation(function (this: Pool, work) {
  return use.call(this, (connection) =>
    work({
      close: connection.close,
      query(sql, options) {
        sent.add(sql);
        return connection.query(sql, options);
      },
    }),
  );
});

function faultsFound(bin: string, script: string, dialect: string) {
  expect(sent.size).toBeGreaterThan(0);
  const input = JSON.stringify([...sent]);
  return JSON.parse(
    execFileSync(join(bin, 'python'), ['-c', script, dialect], { input, encoding: 'utf8', stdio: 'pipe' }),
  );
}

/** The shared suite, and then other parsers' views, in its own `dialect`, of every statement that was sent. */
export function describeParsedEngine(
  dialect: string,
  spelling: EngineSpelling,
  more?: (engine: () => TestEngine) => void,
) {
  describeEngine(spelling, (engine) => {
    more?.(engine);
    afterAll(() => sent.clear());

    it('sent only statements that sqlglot parses in its dialect', () => {
      expect(faultsFound(warehouseTools(), parseWithSqlglot, dialect)).toEqual([]);
    });

    const fluffDialect = sqlFluffDialects[spelling.name];
    if (fluffDialect) {
      it('sent only queries that SQLFluff parses in its dialect', () => {
        expect(faultsFound(pythonEnv('sqlfluff', ['sqlfluff==4.6.1']), parseWithSqlFluff, fluffDialect)).toEqual([]);
      });
    }
  });
}
