import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { warehouseTools } from '../../../scripts/server-kit.ts';
import { Pool } from '../../../src/engines/common/pool.ts';
import { describeEngine } from '../../engines/behaviour.ts';
import type { EngineSpelling, TestEngine } from '../../engines/test-engine.ts';

const parseAll = `
import json, sys, sqlglot
def fault(sql):
    try:
        parsed = sqlglot.parse_one(sql, read=sys.argv[1])
        return "not understood: " + sql if isinstance(parsed, sqlglot.exp.Command) and not sql.startswith("SHOW") else None
    except sqlglot.errors.SqlglotError as error:
        return str(error)
print(json.dumps([found for found in map(fault, json.load(sys.stdin)) if found]))`;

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

/** The shared suite, and then a second parser's view, in its own `dialect`, of every statement that was sent. */
export function describeParsedEngine(
  dialect: string,
  spelling: EngineSpelling,
  more?: (engine: () => TestEngine) => void,
) {
  describeEngine(spelling, (engine) => {
    more?.(engine);
    afterAll(() => sent.clear());

    it('sent only statements that sqlglot parses in its dialect', () => {
      expect(sent.size).toBeGreaterThan(0);
      const faults = execFileSync(join(warehouseTools(), 'python'), ['-c', parseAll, dialect], {
        input: JSON.stringify([...sent]),
        encoding: 'utf8',
        stdio: 'pipe',
      });
      expect(JSON.parse(faults)).toEqual([]);
    });
  });
}
