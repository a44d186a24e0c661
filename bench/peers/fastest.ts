/** Troth against whichever peer is fastest on a case. */

import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quoteText } from '../../src/support/sql-text.ts';
import { type Contender, printRace, race, trothCommand } from '../harness.ts';
import { type Format, odcsContract, sodaContract, type TableRules } from '../tables/rules.ts';
import { polarsPeers } from './polars.ts';
import { sodaOnViews } from './soda.ts';

/**
 * Each peer runs once, and the fastest then takes turns with Troth.
 * TROTH_BENCH_PEERS is a pattern for the peers' names, and TROTH_BENCH_ROUNDS the number of turns.
 */
export function raceFastest(label: string, own: Contender, peers: Contender[], rounds = 5): void {
  const entrants = peers.filter(({ name }) => new RegExp(process.env.TROTH_BENCH_PEERS ?? '', 'i').test(name));
  const heats = entrants.length > 1 ? race(entrants, 1).toSorted((a, b) => a.seconds - b.seconds) : [];
  const finalists = entrants.filter(({ name }) => heats.length === 0 || name === heats[0]?.name);
  const final = race([own, ...finalists], Number(process.env.TROTH_BENCH_ROUNDS ?? rounds));
  printRace(label, [...final, ...heats.slice(1)]);
}

export function trothOnFile(rules: TableRules, path: string, format: Format | 'iceberg', dirty: boolean): Contender {
  const cwd = dirname(path);
  writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(odcsContract(rules, { type: 'local', format, path })));
  return { name: 'Troth', command: [...trothCommand, 'test', 'contract.yaml'], cwd, exitCodes: [dirty ? 1 : 0] };
}

export function peersOnFile(rules: TableRules, path: string, format: Format, dirty: boolean): Contender[] {
  const { name, nullText, columns } = rules;
  const cwd = dirname(path);
  // Soda checks no types, so its view names those that a sample of the first rows would get wrong.
  const doubles = columns.filter(({ type }) => type === 'number').map((each) => `${quoteText(each.name)}: 'DOUBLE'`);
  const csvOptions = [`nullstr = ${quoteText(nullText ?? '')}`, ...(doubles.length ? [`types = {${doubles}}`] : [])];
  const view = format === 'csv' ? `read_csv(${quoteText(path)}, ${csvOptions})` : quoteText(path);
  return [
    sodaOnViews(cwd, { [name]: view }, sodaContract(rules, `ds/main/${name}`), dirty),
    ...polarsPeers(cwd, path, format, rules, dirty),
  ];
}
