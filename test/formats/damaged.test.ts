import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { project } from '../pipelines/support.ts';
import { checkPath, checkText, column, contractOf, problems, query, reasons } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { zipOf } from './zip-kit.ts';

// Longer than the start that is read to find the layout.
const rowCount = 40_000;
const rows = Array.from({ length: rowCount }, (_, id) => `${id},${(id * 2_654_435_761) % 1e9}\n`);
const csv = `id,note\n${rows.join('')}`;
const columns = [column('id', 'integer'), column('note', 'string')];

const flipped = (bytes: Buffer, at: number) =>
  Buffer.from(bytes).fill(
    bytes.at(at) ^ 1,
    (at + bytes.length) % bytes.length,
    ((at + bytes.length) % bytes.length) + 1,
  );

async function zstdOf(text: string) {
  const folder = folderWith({ text });
  await query(`COPY (SELECT content FROM read_text('${folder}/text')) TO '${folder}/packed'
    (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', COMPRESSION zstd)`);
  return readFileSync(join(folder, 'packed'));
}

const zstd = await zstdOf(csv.trimEnd());
const gzip = gzipSync(csv);
const packed = { 't.csv.gz': gzip, 't.csv.zst': zstd, 't.csv.zip': zipOf({ 't.csv': csv }) };

test.each(Object.entries(packed))('%s passes whole, and is unreadable wherever it is cut off', async (name, bytes) => {
  expect((await checkText(name, bytes, columns)).datasets).toMatchObject([{ rowCount }]);
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: bytes.length - 10 }), async (lost) => {
      expect(problems(await checkText(name, bytes.subarray(0, -lost), columns))).toEqual({ general: 'error' });
    }),
    { seed: 3, numRuns: 6, examples: [[1], [bytes.length >> 1]] },
  );
});

test.each([
  ['checksum', flipped(gzip, -6)],
  ['length', flipped(gzip, -2)],
  ['second member', Buffer.concat([gzip, flipped(gzipSync('1,2\n'), 0)])],
])('gzip with a wrong %s is refused by a test and by a load', async (_, bytes) => {
  expect(reasons(await checkText('t.csv.gz', bytes, columns))).toContain('t.csv.gz is damaged or cut off');
  const load = project({ 't.csv.gz': bytes }).run({ kind: 'file', resources: [{ name: 't', path: 't.csv.gz' }] });
  await expect(load).rejects.toThrow('t.csv.gz is damaged or cut off');
});

test('a zstd checksum is verified by either reader, frame after frame', async () => {
  // From `printf 'id,note\n1,a\n' | zstd` and `printf '2,b\n' | zstd`, with a skippable frame between them.
  const frames = Buffer.from(
    '28b52ffd045861000069642c6e6f74650a312c610af84a2202502a4d18010000000028b52ffd0458210000322c620a1b891819',
    'hex',
  );
  for (const keys of [{}, { encoding: 'windows-1252' }]) {
    expect((await checkText('t.csv.zst', frames, columns, { keys })).datasets).toMatchObject([{ rowCount: 2 }]);
    expect(reasons(await checkText('t.csv.zst', flipped(frames, -6), columns, { keys }))).toContain('damaged');
  }
});

test('a damaged file takes no other table with it', async () => {
  const folder = folderWith({ 't.csv.gz': flipped(gzip, -6), 'sound.csv.gz': gzip });
  const tables = ['t', 'sound'].map((name) => ({ name, properties: columns }));
  const run = await runContract(contractOf(tables, { path: join(folder, '{model}.csv.gz') }));
  expect([problems(run), run.datasets]).toMatchObject([{ general: 'error' }, [{ model: 'sound', rowCount }]]);
});

test('remembered measures never vouch for a damaged file', async () => {
  const path = join(folderWith({ 't.csv.gz': gzip }), 't.csv.gz');
  const options = { incremental: true, settings: new Settings({ TROTH_HOME: folderWith() }) };
  const result = async () => (await checkPath(path, columns, options)).result;
  expect([await result(), await result()]).toEqual(['passed', 'passed']);
  writeFileSync(path, flipped(gzip, -6));
  expect([await result(), await result()]).toEqual(['error', 'error']);
});

test.each([
  ['t.xlsx', '', 'it is empty, cut off or of another format'],
  ['t.json', '[{"id": 1, "note": "a"},\n]', 'a comma has no value after it'],
])('the fault in %s is named', async (name, content, cause) => {
  expect(reasons(await checkText(name, content, columns))).toContain(cause);
});
