/** dataframely, pandera and pointblank, each on Polars. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pythonEnv } from '../../scripts/python-env.ts';
import type { Contender } from '../harness.ts';
import type { Format, TableRules } from '../tables/rules.ts';

/** The scripts' exit code for bad rows. A Python exception exits 1, and must not pass for a verdict. */
const foundBadRows = 3;

export function polarsPeers(
  cwd: string,
  path: string,
  format: Format | 'iceberg',
  rules: TableRules,
  dirty = false,
): Contender[] {
  // pointblank 1.1 imports importlib_resources without requiring it.
  const python = join(
    pythonEnv('polars', [
      'polars',
      'dataframely',
      'pandera[polars]',
      'pointblank',
      'importlib_resources',
      'pyiceberg[pyarrow]',
    ]),
    'python',
  );
  writeFileSync(join(cwd, 'rules.json'), JSON.stringify({ ...rules, path, format }));
  return ['dataframely', 'pandera', 'pointblank'].map((name) => ({
    name,
    command: [python, fileURLToPath(new URL(`on_${name}.py`, import.meta.url))],
    cwd,
    exitCodes: [dirty ? foundBadRows : 0],
  }));
}
