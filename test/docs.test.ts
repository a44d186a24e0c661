import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { DataContractValidator, renderTerminal } from '../src/index.ts';
import { folderWith, projectRoot, troth } from './support/cli.ts';
import { pages } from './support/doc-pages.ts';

test('links between the pages lead somewhere', () => {
  const anchorsOf = (path: string) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap(({ page, markdown }) =>
    [...markdown.matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = file ? join(projectRoot, dirname(page), file) : join(projectRoot, page);
      return existsSync(path) && (!anchor || anchorsOf(path).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

describe('each rule in the reference prints what the page shows', () => {
  const { markdown } = pages.find(({ page }) => page === 'docs/contracts/checks.md');
  const [, csv] = /```csv\n(.*?)```/s.exec(markdown);
  const examples = markdown.split(/^### /m).flatMap((section) => {
    const [, yaml, output] = /```yaml\n((?:(?!```).)*)```\n\n```text\n(.*?)```/s.exec(section) ?? [];
    return yaml ? { title: section.split('\n')[0], section, keys: load(yaml), output } : [];
  });

  test('the examples are found', () => expect(examples.length).toBeGreaterThan(20));

  test.for(examples)('$title', async ({ section, keys, output }) => {
    const [, row] = /the one row `(.*?)`/.exec(section) ?? [];
    const orders = row ? [JSON.parse(row)] : join(folderWith({ 'orders.csv': csv }), 'orders.csv');
    const head = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 'orders', version: '1.0.0', status: 'active' };
    const body = keys.schema ? keys : { schema: [{ name: 'orders', ...keys }] };
    const [, file, definition] = /This is `(.*?)`:\n\n```yaml\n(.*?)```/s.exec(section) ?? [];
    const earlier = /seven recorded runs each had the statuses `(.*?)`/.exec(section)?.[1].split(', ') ?? [];
    const categories = [...new Set(earlier)];
    const counts = categories.map((name) => earlier.filter((status) => status === name).length);
    const value = Number(/seven recorded runs each had (\d+) rows/.exec(section)?.[1] ?? 0);
    const point = { at: new Date(0), value, distribution: { total: earlier.length, categories, counts } };
    const result = await new DataContractValidator({
      contractText: JSON.stringify({ ...head, ...body }),
      history: section.includes('seven recorded runs') ? async () => Array(7).fill(point) : undefined,
      settings: file && { DATACONTRACT_CUSTOM_QUALITY_CHECKS: folderWith({ [file]: definition }) },
      reader: { read: ({ name }) => (name === 'customers' ? [{ id: 7 }, { id: 8 }] : orders) },
      now: new Date('2024-03-05T00:00:00Z'),
      onBreach: 'warn',
      notifiers: [],
      record: false,
      samples: true,
    }).validate();
    expect(renderTerminal(result).replace(/^ {2}rule .*\n/gm, '')).toContain(output);
  });
});

test('the example manifests make a valid product', async () => {
  const { markdown } = pages.find(({ page }) => page === 'docs/products/product-manifests.md');
  const manifests = [...markdown.matchAll(/^## (\w+\.yaml)\n\n```yaml\n(.*?)```/gms)];
  expect(manifests).toHaveLength(6);
  const [, sql] = /```sql\n(.*?)```/s.exec(markdown);
  const files = Object.fromEntries(manifests.map(([, name, yaml]) => [name, yaml]));
  const { code, stdout } = await troth(['validate', '--fast', '.'], {
    cwd: folderWith({ ...files, 'logic/transform.sql': sql }),
  });
  expect(code, stdout).toBe(0);
});
