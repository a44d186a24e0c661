import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { soda } from '../../scripts/python-env.ts';
import { type Contender, trothCommand } from '../harness.ts';
import { raceFastest } from '../peers/fastest.ts';
import { polarsPeers } from '../peers/polars.ts';
import { sodaOnViews } from '../peers/soda.ts';
import { shapeContract, shapeFolder, shapePolarsRules, shapeSodaContract, shapes, smallShape } from '../shapes.ts';

/** Inputs that are wide, scattered, nested, dirty or many, beside the fastest peer. */

const [contractCount, callCount] = [500, 100];

const sdkCalls = `
import { validateData } from ${JSON.stringify(new URL('../../dist/sdk/index.js', import.meta.url).href)};
for (let call = 0; call < ${callCount}; call++) {
  const { result } = await validateData('facts/all.csv', 'contract.yaml');
  if (result !== 'passed') throw new Error(result);
}`;

/** Soda's command takes one contract, so many runs go through its Python API, in one process. */
const sodaCalls = `
import sys
from soda_core.contracts import verify_contract_locally
for _ in range(int(sys.argv[1])):
    assert verify_contract_locally(data_source_file_path="ds.yml", contract_file_path="soda.yml").is_passed`;

export async function run(only: RegExp): Promise<void> {
  for (const shape of shapes.filter(({ label }) => only.test(label))) {
    const { label, format, parents, isDirty } = shape;
    const cwd = await shapeFolder(shape);
    writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(shapeContract(shape)));
    const own = {
      name: 'Troth',
      command: [...trothCommand, 'test', 'contract.yaml'],
      cwd,
      exitCodes: [isDirty ? 1 : 0],
    };
    const views = { facts: `'facts/*.${format}'`, ...(parents && { parents: `'parents/*.${format}'` }) };
    const peers = [
      sodaOnViews(cwd, views, shapeSodaContract(shape), isDirty),
      ...polarsPeers(cwd, `facts/*.${format}`, format, shapePolarsRules(shape), isDirty),
    ];
    raceFastest(label, own, peers, 3);
  }

  const cwd = await shapeFolder(smallShape);
  writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(shapeContract(smallShape)));
  const sodaTimes = (calls: number): Contender => ({
    ...sodaOnViews(cwd, { facts: "'facts/all.csv'" }, shapeSodaContract(smallShape)),
    command: [join(soda(), 'python'), '-c', sodaCalls, String(calls)],
  });
  const [many, repeated] = [`${contractCount} contracts`, `${callCount} SDK calls on 100 rows`];
  if (only.test(many)) {
    mkdirSync(join(cwd, 'contracts'), { recursive: true });
    for (let index = 0; index < contractCount; index++) {
      const contract = JSON.stringify(shapeContract(smallShape, `shape-${index}`), null, 1);
      writeFileSync(join(cwd, `contracts/${index}.odcs.yaml`), contract);
    }
    raceFastest(
      many,
      { name: 'Troth', command: [...trothCommand, 'test', 'contracts'], cwd },
      [sodaTimes(contractCount)],
      1,
    );
  }
  if (only.test(repeated)) {
    writeFileSync(join(cwd, 'calls.mjs'), sdkCalls);
    raceFastest(repeated, { name: 'Troth', command: [process.execPath, 'calls.mjs'], cwd }, [sodaTimes(callCount)], 3);
  }
}
