// The rules on fixtures and contract tests.

import { posix } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describeError } from '../../../support/errors.ts';
import { didYouMean } from '../../../support/suggest.ts';
import type { DeclaredColumn } from '../../logic/cast.ts';
import { type Upstreams, usesPartitionKey } from '../../logic/template.ts';
import { type Input, tableName } from '../../manifest/inputs-schema.ts';
import { columnsOf, type Product, placeOf, productInputs } from '../../manifest/product.ts';
import type { Fixture } from '../../manifest/quality-schema.ts';
import { calendarOf, parsePeriod } from '../../partitions.ts';
import type { Findings } from '../findings.ts';

export function fixturePath(name: string): string {
  const path = posix.normalize(name);
  return path.startsWith('tests/fixtures/') ? path : `tests/fixtures/${path}`;
}

/** Nothing for a connector input that declares none. */
export function columnsOfInput(input: Input, upstreams: Upstreams): DeclaredColumn[] | undefined {
  const upstream = upstreams.get(input.id);
  return input.type === 'connector' ? input.columns : upstream && columnsOf(upstream);
}

/** Fixtures and contract tests name things that exist. */
export function checkTests(product: Product, upstreams: Upstreams, findings: Findings): void {
  const keys = findings.rule('Cross-references', 'XVAL-015');
  const files = findings.rule('Cross-references', 'XVAL-016');
  const producers = findings.rule('Cross-references', 'XVAL-017');
  const { fixtures, contract_tests } = product.manifests.quality;
  const { inputs } = product.manifests.inputs;
  const ids = inputs.map(({ id }) => id);

  for (const [index, fixture] of fixtures.entries()) {
    const at = (...path: string[]) => placeOf(product, 'quality', 'fixtures', index, ...path);
    const checkRows = (rows: Fixture['expected'], path: string[], owner: string, declared?: DeclaredColumn[]): void => {
      const text = typeof rows === 'string' ? product.files.read(fixturePath(rows)) : undefined;
      if (typeof rows === 'string' && text === undefined) {
        const hint = didYouMean(fixturePath(rows), product.files.list('tests/fixtures'));
        files.error(at(...path), `${fixturePath(rows)} does not exist`, hint);
        return;
      }
      const known = declared?.map(({ name }) => name.toLowerCase());
      try {
        for (const key of known ? keysIn(rows, text ?? '', known) : []) {
          if (known?.includes(key.trim().toLowerCase())) continue;
          keys.error(
            at(...path),
            `fixture "${fixture.name}" has the key "${key}", which is no column of ${owner}`,
            didYouMean(key, known ?? []),
          );
        }
      } catch (error) {
        keys.error(at(...path), `${rows} cannot be read: ${describeError(error)}`);
      }
    };
    for (const [id, rows] of Object.entries(fixture.inputs)) {
      const input = inputs.find((each) => tableName(each.id) === tableName(id));
      const isSideTable = inputs.some(
        (each) => each.type === 'connector' && tableName(id).startsWith(`${tableName(each.id)}__`),
      );
      if (input || isSideTable) checkRows(rows, ['inputs', id], id, input && columnsOfInput(input, upstreams));
      else
        keys.error(
          at('inputs', id),
          `fixture "${fixture.name}" has rows for "${id}", which is not an input`,
          didYouMean(id, ids),
        );
    }
    checkRows(fixture.expected, ['expected'], 'the output', columnsOf(product));
    try {
      if (fixture.partition !== undefined) parsePeriod(String(fixture.partition), calendarOf(product));
      else if (usesPartitionKey(product))
        keys.error(at(), `fixture "${fixture.name}" needs a partition, since the logic uses the key`);
    } catch (error) {
      keys.error(at('partition'), describeError(error));
    }
  }

  const upstreamIds = productInputs(product).map(({ id }) => id);
  for (const [index, { name, producer }] of contract_tests.entries()) {
    if (upstreamIds.includes(producer)) continue;
    const place = placeOf(product, 'quality', 'contract_tests', index, 'producer');
    producers.error(
      place,
      `contract test "${name}" names "${producer}", which is not a data_product input`,
      didYouMean(producer, upstreamIds),
    );
  }
}

export function isJsonFixture(rows: Fixture['expected']): boolean {
  return typeof rows !== 'string' || /\.(nd)?jsonl?$/i.test(rows);
}

/** The keys in a JSON array of records, or in one record a line. */
export function recordKeys(text: string): string[] {
  const records: object[] = text.trimStart().startsWith('[')
    ? JSON.parse(text)
    : text.split('\n').flatMap((line) => (line.trim() ? [JSON.parse(line)] : []));
  return [...new Set(records.flatMap((record) => Object.keys(record ?? {})))];
}

function keysIn(rows: Fixture['expected'], text: string, known: string[]): string[] {
  if (!isJsonFixture(rows)) return headerOf(text, known);
  // An object's key is the start of its flattened columns.
  const keys = recordKeys(typeof rows === 'string' ? text : JSON.stringify(rows));
  return keys.filter((key) => !known.some((name) => name.startsWith(`${key.toLowerCase()}__`)));
}

/** The first line that names a known column, since a title may come before it. */
function headerOf(text: string, known: string[]): string[] {
  const options = {
    delimiter: [',', ';', '\t', '|'],
    to: 20,
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
  };
  const lines: string[][] = parse(text, options);
  return (
    lines.find((cells) => cells.some((cell) => known.includes(cell.trim().toLowerCase()))) ??
    lines[0] ??
    []
  ).filter(Boolean);
}
