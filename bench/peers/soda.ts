import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { soda } from '../../scripts/python-env.ts';
import type { Contender } from '../harness.ts';

/** Soda's best case: a database in `cwd` that holds only views. `views` has what follows FROM, by name. */
export function sodaOnViews(
  cwd: string,
  views: Record<string, string>,
  contract: Record<string, unknown>,
  dirty = false,
): Contender {
  const statements = Object.entries(views).map(([name, from]) => `CREATE OR REPLACE VIEW ${name} AS FROM ${from}`);
  const script = 'import duckdb, sys; duckdb.connect("view.duckdb").execute(sys.argv[1])';
  execFileSync(join(soda(), 'python'), ['-c', script, statements.join(';')], { cwd });
  writeFileSync(
    join(cwd, 'ds.yml'),
    JSON.stringify({ name: 'ds', type: 'duckdb', connection: { database: 'view.duckdb', read_only: true } }),
  );
  writeFileSync(join(cwd, 'soda.yml'), JSON.stringify(contract));
  const command = [join(soda(), 'soda'), 'contract', 'verify', '-ds', 'ds.yml', '-c', 'soda.yml'];
  return { name: 'Soda', command, cwd, exitCodes: [dirty ? 1 : 0] };
}
