/** `troth.validate` on pandas and Polars frames in a warm process, beside each library's own validators. */

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { requirements, sourceEnv } from '../../integrations/python/tests/environment.ts';
import { pythonEnv } from '../../scripts/python-env.ts';
import { workFolder } from '../harness.ts';
import { publicFile, publicTables } from '../tables/public.ts';
import { odcsContract } from '../tables/rules.ts';

const peers = ['pandas', 'polars', 'dataframely', 'pandera', 'pointblank', 'importlib_resources', 'great-expectations'];
const script = fileURLToPath(new URL('../peers/in_process.py', import.meta.url));
const cases = [
  ['all', 'clean'],
  ['all', 'dirty'],
  ['100', 'clean'],
] as const;

export async function run(only: RegExp): Promise<void> {
  const python = join(pythonEnv('frame-peers', [...requirements, ...peers]), 'python');
  const cwd = workFolder('frames');
  const keyed = publicTables.filter(({ primaryKey, columns }) => primaryKey || columns.some(({ unique }) => unique));
  for (const table of keyed) {
    for (const library of ['polars', 'pandas']) {
      for (const [rows, verdict] of cases) {
        const label = `${table.name} ${library} ${rows === 'all' ? 'large' : 'small'} ${verdict}`;
        if (!only.test(label)) continue;
        const path = publicFile(table, 'parquet', table.copies, verdict === 'dirty');
        // The peers have no rule on the number of rows.
        const contract = JSON.stringify(odcsContract(table, { type: 'local', format: 'parquet', path }));
        writeFileSync(join(cwd, 'contract.json'), contract.replace(/(?<="mustBeGreaterOrEqualTo":)1000/, '1'));
        writeFileSync(join(cwd, 'rules.json'), JSON.stringify({ ...table, path, format: 'parquet' }));
        const env = { ...sourceEnv, GX_ANALYTICS_ENABLED: 'false', PYTHONWARNINGS: 'ignore' };
        const line = execFileSync(python, [script, library, rows, verdict], { cwd, env, encoding: 'utf8' });
        console.log(`${label} | ${line.trim()}`);
      }
    }
  }
}
