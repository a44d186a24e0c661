// Imports each kind of check, and compares its verdict with that of Soda or Great Expectations, on planted faults.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { noTelemetry, pythonEnv, soda } from '../../scripts/python-env.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { withDuckDb } from '../../src/duckdb/with-duckdb.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { expectationSuites, sodaClChecks, sodaContracts } from '../foreign-checks.ts';
import { workFolder } from '../harness.ts';

const clean = `SELECT i::INT AS id, 'P-' || (1000 + i) AS code, ['S', 'M', 'L'][1 + i % 3] AS size, (1 + i % 50)::DOUBLE AS weight,
  (1 + i % 5)::INT AS items, (1 + i % 5)::INT AS depot, now()::TIMESTAMP - INTERVAL 9 DAY AS sent, now()::TIMESTAMP - INTERVAL 1 DAY AS arrived
  FROM range(200) AS numbers(i)`;
const set = (change: string, rows: string): string => `UPDATE parcels SET ${change} WHERE ${rows}`;

/** Each table has a few faults, some just under a check's tolerance and some just over it. */
const faults: string[][] = [
  [],
  [set('code = NULL', 'id IN (7, 8)'), set('weight = NULL', 'id IN (1, 2, 4)'), set("size = 'n/a'", 'id = 9')],
  [
    set('weight = NULL', 'id < 5'),
    set("size = 'XL'", 'id > 194'),
    set('depot = NULL', 'id = 3'),
    set('arrived = NULL', 'id = 5'),
  ],
  [
    set("id = 0, code = 'P-1000'", 'id IN (3, 6)'),
    set('weight = -1', 'id IN (11, 12)'),
    'DELETE FROM depots WHERE id > 9',
  ],
  [
    set('id = id % 3', 'id < 6'),
    set("code = 'p-1'", 'id = 20'),
    set('weight = 900', 'id = 21'),
    set('depot = 999', 'id = 22'),
  ],
  [
    set("code = 'P-1234567'", 'id = 1'),
    set('weight = 0', 'id < 3'),
    set('weight = 500', 'id > 196'),
    set('sent = arrived + INTERVAL 1 SECOND', 'id = 4'),
  ],
  [
    'DELETE FROM parcels WHERE id >= 195',
    set('arrived = arrived - INTERVAL 2 DAY', 'TRUE'),
    'ALTER TABLE parcels ADD note TEXT',
    set("code = '123456'", 'id = 2'),
  ],
  ['DELETE FROM parcels WHERE id >= 150', 'ALTER TABLE parcels ALTER items TYPE DOUBLE', set('items = 1.5', 'id = 1')],
];

async function writeTables(statements: string[], index: number): Promise<string> {
  const folder = workFolder(`verdicts/${index}`);
  const tables = [
    `CREATE TABLE parcels AS ${clean}`,
    'CREATE TABLE depots AS SELECT i::INT AS id FROM range(200) AS numbers(i)',
  ];
  const copies = ['parcels', 'depots'].map((table) => `COPY ${table} TO '${folder}/${table}.parquet'`);
  await withDuckDb((database) => database.run([...tables, ...statements, ...copies].join(';')));
  return folder;
}

async function trothVerdict(format: string, document: unknown, folder: string): Promise<string> {
  const { contract, notes } = importContract(format, JSON.stringify(document), { file: 'parcels.json' });
  const leftOut = notes.find(({ message }) => !message.includes('Soda ignores'));
  if (leftOut) return `not imported: ${leftOut.message}`;
  const written = contractFromDocument(odcsDocument(contract), { location: 'parcels.odcs.yaml' });
  return (await runContract(written, { data: join(folder, '{object}.parquet') })).result;
}

const tools = [
  {
    tool: 'sodacl',
    format: 'sodacl',
    checks: sodaClChecks,
    bin: () => pythonEnv('sodacl', ['soda-core-duckdb', 'setuptools']),
  },
  { tool: 'soda', format: 'sodacl', checks: sodaContracts, bin: soda },
  {
    tool: 'expectations',
    format: 'great-expectations',
    checks: expectationSuites,
    bin: () => pythonEnv('expectations', ['great-expectations', 'pyarrow', 'sqlalchemy']),
  },
];

export async function run(only: RegExp): Promise<void> {
  const folders = await Promise.all(faults.map(writeTables));
  const script = fileURLToPath(new URL('../peers/verdicts.py', import.meta.url));
  for (const { tool, format, checks, bin } of tools.filter((each) => only.test(each.tool))) {
    const file = join(workFolder('verdicts'), `${tool}.json`);
    writeFileSync(file, JSON.stringify(checks));
    const env = { ...process.env, ...noTelemetry, GX_ANALYTICS_ENABLED: 'false', TZ: 'UTC' };
    execFileSync(join(bin(), 'python'), [script, tool, file, ...folders], { env });
    const theirs: string[][] = JSON.parse(readFileSync(`${file}.out`, 'utf8'));
    let agreed = 0;
    for (const [index, check] of checks.entries()) {
      const wanted = theirs.map((verdicts) => verdicts[index]);
      const found: string[] = [];
      for (const folder of folders) found.push(await trothVerdict(format, check, folder));
      // A check that gives one verdict on every table has shown nothing.
      if (wanted.join() === found.join() && new Set(wanted).size > 1) agreed++;
      else console.log(`${JSON.stringify(check)}\n  ${tool}: ${wanted}\n  Troth: ${found}`);
    }
    console.log(`${tool} | ${agreed} of ${checks.length} checks agree on all ${folders.length} tables`);
    if (agreed < checks.length) process.exitCode = 1;
  }
}
