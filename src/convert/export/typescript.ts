// Exports a contract as TypeScript interfaces.

import { type Column, storedName } from '../../contract/model.ts';
import type { Coverage } from './coverage.ts';
import { Identifiers, isPlainName, typeName } from './names.ts';
import { type Exporter, indent, provenance } from './target.ts';
import { allowedJsonValues, valueType } from './value-type.ts';

/** One interface per table, for rows as they are in JSON. */
export const exportTypeScript: Exporter = (contract, { coverage }) => {
  const names = new Identifiers(['Array', 'Record']);
  const tables = contract.tables.map(
    (table) =>
      `${docComment(table.description)}export interface ${names.claim(typeName(table.name))} ${members(table.columns, coverage)}`,
  );
  return `${[`// ${provenance(contract)}`, ...tables].join('\n\n')}\n`;
};

function docComment(text: string | undefined): string {
  if (!text) return '';
  const lines = text
    .trim()
    .replaceAll('*/', '*\\/')
    .split(/\r\n|[\r\n\u2028\u2029]/);
  return lines.length === 1 ? `/** ${lines[0]} */\n` : `/**\n${lines.map((line) => ` * ${line}\n`).join('')} */\n`;
}

export function propertyKey(column: Column): string {
  const name = storedName(column);
  // Written any other way, this key would set an object literal's prototype.
  if (name === '__proto__') return '["__proto__"]';
  return isPlainName(name) ? name : JSON.stringify(name);
}

function members(columns: Column[], coverage: Coverage): string {
  const lines = columns.map(
    (column) =>
      `${docComment(column.description)}${propertyKey(column)}${column.required ? '' : '?'}: ${columnType(column, coverage)};\n`,
  );
  return `{\n${indent(lines.join(''))}}`;
}

function columnType(column: Column, coverage: Coverage): string {
  coverage.keep(column, 'logicalType');
  const literals = coverage.write(column, 'allowedValues', () => allowedJsonValues(column));
  const type = literals?.map((value) => JSON.stringify(value)).join(' | ') ?? plainType(column, coverage);
  if (type === 'unknown') return type;
  return coverage.keep(column, 'required') ? type : `${type} | null`;
}

function plainType(column: Column, coverage: Coverage): string {
  switch (valueType(column).kind) {
    case 'integer':
    case 'float':
    case 'decimal':
      return 'number';
    case 'boolean':
      return 'boolean';
    case 'array':
      return `Array<${column.items ? columnType(column.items, coverage) : 'unknown'}>`;
    case 'object':
      return column.properties?.length ? members(column.properties, coverage) : 'Record<string, unknown>';
    case 'any':
      return 'unknown';
    default:
      return 'string';
  }
}
