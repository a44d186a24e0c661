import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edgesNear, pastOfNumbers } from '../../src/checks/drift-reference.ts';
import type { Distribution } from '../../src/checks/history.ts';
import { Settings } from '../../src/config/settings.ts';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { RegistryLink } from '../../src/sdk/registry-link.ts';
import { testAndReport } from '../../src/sdk/test-and-report.ts';
import { folderWith } from '../support/cli.ts';
import { column, contractOf } from './harness.ts';

type Row = { kind: string; size: number };

const drift = (id: string, more: object = {}) => ({
  ...{ id, type: 'custom', engine: 'troth' },
  implementation: { drift: 'history', ...more },
});
const contractWith = (ofKind: object = {}) =>
  contractOf([
    {
      name: 't',
      properties: [
        column('kind', 'string', { required: true, quality: [drift('kind', ofKind)] }),
        column('size', 'number', {
          quality: [drift('deciles'), drift('bins', { bins: [20, 70], where: "kind = 'a'" })],
        }),
        column('secret', 'string', { classification: 'pii', quality: [drift('secret')] }),
      ],
    },
  ]);

let seed = 7;
function random(): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
const batch = (kinds = ['a', 'a', 'b', "it's"], shift = 0): Row[] =>
  Array.from({ length: 400 + Math.floor(random() * 200) }, () => ({
    kind: kinds[Math.floor(random() * kinds.length)],
    size: Math.round(random() * 10_000) / 100 + shift,
  }));

/** The index by its definition, from the rows themselves. */
function psi(now: Row[], before: Row[], bucketOf: (row: Row) => unknown): number {
  const share = (rows: Row[], bucket: unknown) =>
    Math.max(rows.filter((row) => bucketOf(row) === bucket).length / rows.length, 0.0001);
  return [...new Set([...now, ...before].map(bucketOf))].reduce<number>((total, bucket) => {
    const [seen, usual] = [share(now, bucket), share(before, bucket)];
    return total + (seen - usual) * Math.log(seen / usual);
  }, 0);
}
const binOf = (edges: number[]) => (row: Row) => edges.filter((edge) => row.size >= edge).length;

test('drift is the index against the recorded runs that did not fail', async () => {
  const folder = folderWith();
  const settings = new Settings({ TROTH_HOME: join(folder, 'home') });
  const registry = new RegistryLink({ settings, record: true });
  const run = async (rows: Row[], contract = contractWith()) => {
    const csv = ['kind,size,secret', ...rows.map(({ kind, size }) => `${kind},${size},planted`)].join('\n');
    const data = join(folderWith({ 't.csv': csv }), 't.csv');
    const report = await testAndReport(contract, { data, settings, registry });
    expect(JSON.stringify(report)).not.toContain('planted');
    return Object.fromEntries(report.checks.map((check) => [check.qualityId, check]));
  };
  try {
    const sound = Array.from({ length: 7 }, () => batch());
    const first = await run(sound[0]);
    expect(first.secret.result).toBe('error');
    // This one fails `required`, and so is neither counted nor a part of the reference.
    await run(batch(['z', '']));
    for (const [index, rows] of sound.slice(1).entries()) {
      const { kind, deciles, bins } = await run(rows);
      for (const check of [kind, deciles, bins]) expect(check.reason).toMatch(new RegExp(`there are ${index + 1}$`));
    }

    const edges = first.deciles.diagnostics.distribution.nextEdges;
    const sizes = sound[0].map(({ size }) => size).sort((a, b) => a - b);
    expect(edges).toHaveLength(9);
    for (const [index, edge] of edges.entries())
      expect(Math.abs(edge - sizes[Math.round(((index + 1) * (sizes.length - 1)) / 10)])).toBeLessThan(1.5);

    const expectIndexes = async (rows: Row[], result: string) => {
      const { kind, deciles, bins } = await run(rows);
      const ofA = (all: Row[]) => all.filter((row) => row.kind === 'a');
      expect([kind, deciles, bins].map((check) => [check.result, check.diagnostics.value])).toEqual(
        [
          psi(rows, sound.flat(), (row) => row.kind),
          psi(rows, sound.slice(1).flat(), binOf(edges)),
          psi(ofA(rows), ofA(sound.flat()), binOf([20, 70])),
        ].map((index) => [result, expect.closeTo(index, 9)]),
      );
      return kind;
    };
    const changed = () => batch(['a', 'b', 'new'], 25);
    expect((await expectIndexes(changed(), 'failed')).observed).toContain('(other values: ');
    const added = batch(['a', 'a', 'b', "it's", 'new'], 25);
    expect((await expectIndexes(added, 'failed')).observed).toContain('other values, such as new');
    await expectIndexes(batch(), 'passed');

    expect((await run(changed(), contractWith({ since: '2999-01-01' }))).kind.reason).toMatch(
      /^Too little history.*record runs/,
    );
    expect((await run(changed(), contractWith({ where: 'size > 0' }))).kind.reason).toMatch(
      /^Too little history.*record runs/,
    );
  } finally {
    await registry.close();
  }
});

test('bins follow a moving column, and the rule is never without a reference', () => {
  const runs: Distribution[] = [];
  const used = new Set<number>();
  for (let day = 0; day < 70; day++) {
    const { counted, surveys, runs: seen, reference } = pastOfNumbers(runs, undefined);
    const { edges } = counted as { edges: number[] };
    expect(seen).toBeGreaterThanOrEqual(Math.min(day, 7));
    if (day >= 7) {
      const { edges: judged } = reference as { edges: number[] };
      expect(edges).toEqual(expect.arrayContaining(judged));
      used.add(judged[0]);
    }
    runs.push({ total: 2, edges, counts: edges.map(() => 1), ...(surveys && { nextEdges: [day] }) });
  }
  expect([...used]).toEqual([0, 29, 58]);
});

test('edges are short, keep close values apart, and set a common value apart', () => {
  expect(edgesNear([1.2345, 20.678, 311.11])).toEqual([1, 21, 310]);
  expect(edgesNear([1_700_000_001.26, 1_700_000_003.41])).toEqual([1_700_000_001.3, 1_700_000_003.4]);
  expect(edgesNear([0, 0, 0])).toEqual([0, 0.000001]);
});

test('the rule survives an export, and diff sees a new start and a looser limit', () => {
  const old = contractWith({ since: '2026-01-01' });
  expect(compareContracts(old, contractFromDocument(odcsDocument(old), { location: 'c.yaml' })).changes).toEqual([]);
  const severities = (next: object) =>
    compareContracts(old, contractWith(next)).changes.map(({ severity }) => severity);
  expect(severities({ since: '2026-02-01' })).toEqual(['BREAKING']);
  expect(severities({ since: '2026-01-01', mustBeLessThan: 0.5 })).toEqual(['BREAKING']);
  expect(severities({ since: '2026-01-01', mustBeLessThan: 0.1 })).toEqual(['NON_BREAKING']);
});
