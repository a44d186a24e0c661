import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { runWithoutServerPaths, withoutServerPaths } from '../../src/products/server-paths.ts';

const owner = { tenant: 'acme', lake: 's3://ours/lake/acme', settings: new Settings({ TROTH_HOME: '/my disk/t (1)' }) };

test.each([
  ['No file at /my disk/t (1)/data/acme/in/a.csv', 'No file at in/a.csv'],
  ['/my disk/t (1)/data/acme-2/a.csv: gone', '…/a.csv: gone'],
  ['Cannot write to /my disk/t (1)/work/acme: No space', 'Cannot write to …: No space'],
  ['s3://ours/lake/acme/shop/sales/v1 is no table', 'shop/sales/v1 is no table'],
  ['File "/usr/lib/python3/json/decoder.py", line 3', 'File "…/decoder.py", line 3'],
  ['at read (file:///usr/lib/x/read.js:1:2)', 'at read (…/read.js:1:2)'],
])('%s is shown as %s', (text, shown) => expect(withoutServerPaths(text, owner)).toBe(shown));

test.each(['GET https://example.com/usr/1 gave 404', 's3://theirs/tmp/a.csv', 'No list at /results/0', '1 / 2'])(
  '%s names no folder of the server',
  (text) => expect(withoutServerPaths(text, owner)).toBe(text),
);

test("a run's samples stay as they are", () => {
  const check = { reason: '/usr/a.csv', failedSamples: [{ file: '/usr/a.csv' }] };
  expect(runWithoutServerPaths({ checks: [check] }, owner)).toEqual({ checks: [{ ...check, reason: '…/a.csv' }] });
});
