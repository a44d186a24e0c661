import { expect, vi } from 'vitest';
import { DuckDbDriver } from '../../src/sql/duckdb/driver.ts';
import { checkPath, problems } from '../run/harness.ts';

const verdicts = ({ checks }) =>
  checks.map(({ key, result, diagnostics, failedSamples, sampleLocations }) => [
    key,
    result,
    diagnostics?.value,
    failedSamples,
    sampleLocations,
  ]);

/** Checks that a shortcut changes no verdict, sample or place, and gives the statements that ran with it. */
export async function checkWithAndWithout(shortcut: string, path: string, properties: object[], extras = {}) {
  const check = (isOn) => checkPath(path, properties, { ...extras, shortcuts: { [shortcut]: isOn } });
  const query = vi.spyOn(DuckDbDriver.prototype, 'query');
  const run = await check(true);
  const statements = query.mock.calls.map(([sql]) => sql);
  query.mockRestore();
  expect(verdicts(run)).toEqual(verdicts(await check(false)));
  return { run, problems: problems(run), statements };
}

/** What DuckDB had to do for every row of a Parquet file, because its pages were no help. */
export const leftToDuckDb = (statements: string[]) =>
  Object.entries({ pattern: /regexp_matches.*read_parquet/s, key: /^(?!CREATE).*read_parquet.*HAVING count/s })
    .filter(([, work]) => statements.some((sql) => work.test(sql)))
    .map(([name]) => name);
