// Resolves the format and tables that a conversion asks for.

import { findNamed } from '../contract/columns.ts';
import type { Table } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';

const formatAliases = new Map([
  ['json-schema', 'jsonschema'],
  ['ts', 'typescript'],
  ['ddl', 'sql'],
  ['avsc', 'avro'],
  ['md', 'markdown'],
  ['pydantic-model', 'pydantic'],
  ['dbt', 'dbt-models'],
]);

export function chooseFormat(written: string, formats: string[]): string {
  const name = written.toLowerCase();
  const format = formats.find((own) => own === name || own === formatAliases.get(name));
  if (format) return format;
  throw new TrothError('format-unknown', `There is no format "${written}"`, {
    hint: didYouMean(name, formats) ?? `Choose one of ${formats.join(', ')}.`,
  });
}

/** All tables when no names are given. */
export function chooseTables(tables: Table[], names: string[] | undefined): Table[] {
  if (!names) return tables;
  const chosen = names.map((name) => {
    const table = findNamed(tables, name);
    if (table) return table;
    const known = tables.map((own) => own.name);
    throw new TrothError('table-unknown', `There is no table "${name}"`, {
      hint: didYouMean(name, known) ?? `There are ${known.slice(0, 20).join(', ')}.`,
    });
  });
  return [...new Set(chosen)];
}
