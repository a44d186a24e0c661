/** `troth test` on the generated table of orders, beside the fastest peer. */

import { type Contender, printRace, race } from '../harness.ts';
import { ordersFile, ordersRules } from '../orders.ts';
import { peersOnFile, raceFastest, trothOnFile } from '../peers/fastest.ts';
import type { Format } from '../tables/rules.ts';

const workloads: [Format, rows: number][] = [
  ['parquet', 1000],
  ['parquet', 1_000_000],
  ['parquet', 10_000_000],
  ['csv', 1_000_000],
  ['csv', 5_000_000],
  ['json', 1_000_000],
];

function troth(path: string, format: Format, dirty: boolean, name = 'Troth', args: string[] = []): Contender {
  const own = trothOnFile(ordersRules, path, format, dirty);
  return { ...own, name, command: [...own.command, ...args] };
}

export async function run(only: RegExp): Promise<void> {
  for (const [format, rows] of workloads) {
    for (const dirty of [false, true]) {
      const label = `${format} ${rows} ${dirty ? 'dirty' : 'clean'}`;
      if (!only.test(label)) continue;
      const path = await ordersFile(rows, format, { dirty });
      raceFastest(label, troth(path, format, dirty), peersOnFile(ordersRules, path, format, dirty));
    }
  }

  for (const codec of only.test('codecs') ? ['zstd', 'gzip'] : []) {
    const path = await ordersFile(10_000_000, 'parquet', { label: `-${codec}`, copyOptions: `, COMPRESSION ${codec}` });
    const peers = peersOnFile(ordersRules, path, 'parquet', false);
    raceFastest(`codecs: parquet 10000000 ${codec}`, troth(path, 'parquet', false), peers, 3);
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
