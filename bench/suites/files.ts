import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dataContractCli } from '../../scripts/python-env.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { type Contender, printRace, race, trothCommand } from '../harness.ts';
import { ordersContract, ordersFile, ordersSodaContract } from '../orders.ts';
import { sodaOnViews } from '../soda.ts';

/** `troth test` on local files, beside Soda and the Data Contract CLI. */

type Format = 'parquet' | 'csv';

const workloads: [Format, rows: number][] = [
  ['parquet', 1000],
  ['parquet', 1_000_000],
  ['parquet', 10_000_000],
  ['csv', 1_000_000],
  ['csv', 5_000_000],
];

function troth(path: string, format: Format, dirty: boolean, name = 'Troth', args: string[] = []): Contender {
  const cwd = dirname(path);
  writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(ordersContract({ type: 'local', format, path })));
  return { name, command: [...trothCommand, 'test', 'contract.yaml', ...args], cwd, exitCodes: [dirty ? 1 : 0] };
}

const soda = (path: string, dirty: boolean): Contender =>
  sodaOnViews(dirname(path), { orders: quoteText(path) }, ordersSodaContract('ds/main/orders'), dirty);

export async function run(only: RegExp): Promise<void> {
  for (const [format, rows] of workloads) {
    for (const dirty of [false, true]) {
      const label = `${format} ${rows} ${dirty ? 'dirty' : 'clean'}`;
      if (!only.test(label)) continue;
      const path = await ordersFile(rows, format, { dirty });
      const own = troth(path, format, dirty);
      const peer = {
        ...own,
        name: 'Data Contract CLI',
        command: [join(dataContractCli(), 'datacontract'), 'test', 'contract.yaml'],
      };
      // The slower peer sets no ratio, so it runs once.
      printRace(label, [...race([own, soda(path, dirty)], 7), ...race([peer], 1)]);
    }
  }

  for (const codec of only.test('codecs') ? ['zstd', 'gzip'] : []) {
    const path = await ordersFile(10_000_000, 'parquet', { label: `-${codec}`, copyOptions: `, COMPRESSION ${codec}` });
    printRace(`codecs: parquet 10000000 ${codec}`, race([troth(path, 'parquet', false), soda(path, false)], 3));
  }
  if (only.test('semicolons')) {
    const saved = await ordersFile(1_000_000, 'csv', {
      label: '-quoted',
      copyOptions: ", DELIMITER ';', FORCE_QUOTE *",
    });
    const clean = troth(await ordersFile(1_000_000, 'csv'), 'csv', false, 'clean');
    printRace('semicolons: quoted over clean', race([clean, troth(saved, 'csv', false, 'quoted')], 5));
  }
  for (const format of only.test('samples') ? (['parquet', 'csv'] as const) : []) {
    const path = await ordersFile(1_000_000, format, { dirty: true });
    const withSamples = troth(path, format, true, 'with', ['--json', '--include-failed-samples']);
    printRace(
      `samples, ${format}: with over without`,
      race([troth(path, format, true, 'without', ['--json']), withSamples], 7),
    );
  }
  // It writes 3.5 GB, so it runs only when asked for by name.
  if (only.source === 'scale') {
    const limited = async (rows: number): Promise<Contender> =>
      troth(await ordersFile(rows, 'parquet'), 'parquet', false, `${rows} rows`, ['--memory-limit', '1GB']);
    printRace('scale: 100M over 10M', race([await limited(10_000_000), await limited(100_000_000)], 1));
  }
}
