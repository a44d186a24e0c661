// Imports SodaCL files and Great Expectations suites as native rules.

import { basename } from 'node:path';
import { findNamed } from '../../contract/columns.ts';
import { logicalTypeOf } from '../../contract/declared-type.ts';
import { translateExpectations } from '../../contract/foreign/great-expectations.ts';
import { rulesOf } from '../../contract/foreign/read-translation.ts';
import { translateSodaCl } from '../../contract/foreign/sodacl.ts';
import type { Translation } from '../../contract/foreign/translation.ts';
import type { Column, Table } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import { isRecord } from '../../support/records.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { draftColumn, draftRule, draftTable } from '../draft.ts';
import { type Importer, type ImportSource, textOf } from './source.ts';

/** Where names may be paths, `address.city` is a field of the column `address`. */
function declare(columns: Column[], name: string, hasPaths: boolean): Column {
  const [first = name, ...rest] = hasPaths && /^\w+(\.\w+)+$/.test(name) ? name.split('.') : [];
  const column = findNamed(columns, first) ?? draftColumn(first);
  if (!columns.includes(column)) columns.push(column);
  if (rest.length === 0) return column;
  column.logicalType = 'object';
  column.properties ??= [];
  return declare(column.properties, rest.join('.'), hasPaths);
}

function tablesOf(translations: Translation[], usualName: string, { notes }: ImportSource, hasPaths = false): Table[] {
  const tables: Table[] = [];
  const tableNamed = (name: string): Table => {
    const table = findNamed(tables, name) ?? draftTable(name);
    if (!tables.includes(table)) tables.push(table);
    return table;
  };
  for (const translation of translations) {
    const name = translation.table ?? usualName;
    // A check that cannot be read must declare nothing.
    const columns = 'columns' in translation ? [...translation.columns.keys()].map((each) => draftColumn(each)) : [];
    const trial = rulesOf(translation, { table: draftTable(name, { columns }) });
    if (typeof trial === 'string' || 'obstacle' in translation) {
      notes.push({ path: name, message: `${translation.label}: ${trial}` });
      continue;
    }
    const table = tableNamed(name);
    for (const [other, keys] of translation.tables) {
      const { columns } = tableNamed(other);
      for (const key of keys) declare(columns, key, hasPaths);
    }
    for (const [column, logicalType] of translation.columns)
      declare(table.columns, column, hasPaths).logicalType ??= logicalType;
    for (const [column, type] of translation.types)
      Object.assign(
        declare(table.columns, column, hasPaths),
        { logicalType: logicalTypeOf(parsePhysicalType(type.physicalType ?? '')) },
        type,
      );
    const rules = rulesOf(translation, { table, tables });
    if (typeof rules === 'string') notes.push({ path: name, message: `${translation.label}: ${rules}` });
    else table.rules.push(...rules.map((rule) => draftRule(rule)));
  }
  return tables;
}

const nameOfFile = (file: string): string => basename(file).replace(/[<>]|(?<=.)\..*/g, '');

export const importSodaCl: Importer = (source) => {
  source.describe = () => ({ hasVariables: true });
  const translations = translateSodaCl(parseYaml(source.text, source.file).value, true);
  return tablesOf(translations, nameOfFile(source.file), source, true);
};

export const importExpectations: Importer = (source) => {
  const suite = parseYaml(source.text, source.file).value;
  const name = isRecord(suite) ? textOf(suite.name ?? suite.expectation_suite_name) : undefined;
  return tablesOf(translateExpectations(suite), name ?? nameOfFile(source.file), source);
};
