import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DuckDb } from '../../../src/duckdb/duckdb.ts';
import { RecordReader } from '../../../src/formats/csv/records.ts';
import { readParts } from '../../../src/formats/table/read-table.ts';
import { contractOf } from '../../run/harness.ts';
import { folderWith } from '../../support/cli.ts';

const numRuns = Number(process.env.TROTH_FUZZ_RUNS ?? 100);
const cellText = fc.string({ unit: fc.constantFrom(...'ab é",;:\t\n\r#\\'), maxLength: 4 });
const file = fc.record({
  rows: fc.array(fc.array(fc.tuple(cellText, fc.boolean()), { minLength: 3, maxLength: 3 }), { maxLength: 4 }),
  lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
  mark: fc.constantFrom('', '\ufeff'),
  above: fc.constantFrom([], [], [''], ['Title', ''], ['"A title"'], ['', '5" title']),
  trailing: fc.boolean(),
  ending: fc.nat(2),
});

test('whichever reader takes a file, its rows are the ones that were written', async () => {
  const [database, folder] = [await DuckDb.open(), folderWith()];
  let [written, inPlace] = [0, 0];
  const sets = [
    fc.constantFrom(',', ';', '\t', '::'),
    fc.integer({ min: 1, max: 3 }),
    fc.array(file, { minLength: 1, maxLength: 2 }),
  ] as const;
  const property = fc.asyncProperty(...sets, async (delimiter, width, specs) => {
    const names = ['x', 'y', 'z'].slice(0, width);
    const expected: string[] = [];
    const files = specs.map(({ rows, lineEnd, mark, above, trailing, ending }) => {
      const filled = rows.map((row) => row.slice(0, width)).filter((row) => row.some(([text]) => text.trim()));
      const field = ([text, isQuoted]: [string, boolean]) =>
        isQuoted || /^ *"|[\r\n]/.test(text) || text.includes(delimiter[0]) ? `"${text.replaceAll('"', '""')}"` : text;
      const lines = filled.map((row) => row.map(field).join(delimiter) + (trailing ? delimiter : ''));
      const titles = width > 1 ? above : [];
      const text = mark + [...titles, names.join(delimiter), ...lines].join(lineEnd) + lineEnd.repeat(ending);
      expected.push(...filled.map((row) => JSON.stringify(row.map(([cell]) => cell || null))));
      const path = join(folder, `${written++}.csv`);
      writeFileSync(path, text);
      return { name: path, path, size: Buffer.byteLength(text), partition: {} };
    });
    const [table] = contractOf([{ name: 't', properties: names.map((name) => ({ name })) }]).tables;
    const request = { database, table, keys: { delimiter, quote: '"' }, needsEveryColumn: true, notes: [] };
    const parts = await readParts({ location: folder, format: 'csv', files, notes: [] }, request);
    inPlace += Number(!parts[0].numbering);
    const read: string[] = [];
    for (const { cells, scan } of parts) {
      const rows = await database.rows(`SELECT ${cells.map(({ sql }) => sql)} FROM ${scan}`);
      read.push(...rows.map((row) => JSON.stringify(Object.values(row))));
    }
    expect(read.sort()).toEqual(expected.sort());
  });
  await fc.assert(property, { seed: 20270102, numRuns }).finally(() => database.close());
  expect(inPlace).toBeGreaterThan(numRuns / 4);
}, 300_000);

test('records do not depend on where the pieces of a file meet', () => {
  const read = (pieces: Buffer[], delimiter: string, isSpaced: boolean) => {
    const reader = new RecordReader({ delimiter, hasQuotes: true, isSpaced });
    const records: unknown[] = [];
    for (const [index, piece] of pieces.entries()) {
      reader.feed(piece, index === pieces.length - 1);
      while (reader.next()) records.push([reader.line, reader.lineEnd, reader.texts()]);
    }
    return [records, reader.fault];
  };
  const text = fc.string({ unit: fc.constantFrom(...'a"" ,,\n\r'), maxLength: 14, size: 'max' });
  const property = fc.property(text, fc.constantFrom(',', ',,'), fc.boolean(), (written, delimiter, isSpaced) => {
    const pieces = [...written, ''].map((character) => Buffer.from(character));
    expect(read(pieces, delimiter, isSpaced)).toEqual(read([Buffer.from(written)], delimiter, isSpaced));
  });
  fc.assert(property, { seed: 20270102, numRuns: 3000 });
});
