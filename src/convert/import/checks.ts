// Imports SodaCL files and Great Expectations suites as native rules.

import { basename } from 'node:path';
import { translateExpectations } from '../../contract/foreign/great-expectations.ts';
import { rulesOf } from '../../contract/foreign/read-translation.ts';
import { translateSodaCl } from '../../contract/foreign/sodacl.ts';
import type { Translation } from '../../contract/foreign/translation.ts';
import type { Table } from '../../contract/model.ts';
import { isRecord } from '../../support/records.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { draftColumn, draftRule, draftTable } from '../draft.ts';
import { type Importer, type ImportSource, textOf } from './source.ts';

function tablesOf(translations: Translation[], usualName: string, { notes }: ImportSource): Table[] {
  const tables = new Map<string, Table>();
  for (const translation of translations) {
    const name = translation.table ?? usualName;
    const table = tables.get(name) ?? draftTable(name);
    const rules = rulesOf(translation, { table });
    if (typeof rules === 'string' || 'obstacle' in translation) {
      notes.push({ path: name, message: `${translation.label}: ${rules}` });
      continue;
    }
    tables.set(name, table);
    table.rules.push(...rules.map((rule) => draftRule(rule)));
    for (const [columnName, logicalType] of translation.columns) {
      const declared = table.columns.find((column) => column.name === columnName);
      if (!declared) table.columns.push(draftColumn(columnName, { logicalType }));
      else declared.logicalType ??= logicalType;
    }
  }
  return [...tables.values()];
}

const nameOfFile = (file: string): string => basename(file).replace(/[<>]|(?<=.)\..*/g, '');

export const importSodaCl: Importer = (source) =>
  tablesOf(translateSodaCl(parseYaml(source.text, source.file).value), nameOfFile(source.file), source);

export const importExpectations: Importer = (source) => {
  const suite = parseYaml(source.text, source.file).value;
  const name = isRecord(suite) ? textOf(suite.name ?? suite.expectation_suite_name) : undefined;
  return tablesOf(translateExpectations(suite), name ?? nameOfFile(source.file), source);
};
