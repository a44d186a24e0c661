// Exports a contract as JSON Schema.

import { type Column, storedName, type Table } from '../../contract/model.ts';
import { compact, exactNumber, type Mapping } from '../plain-data.ts';
import type { Coverage } from './coverage.ts';
import { Identifiers, plainName } from './names.ts';
import { type Exporter, jsonText } from './target.ts';
import { allowedJsonValues, isIsoText, numberBounds, valueType } from './value-type.ts';

const stringFormats = /^(email|hostname|ipv4|ipv6|uri|uri-reference|uuid|date|date-time|time|duration|regex)$/;
const clock = '([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\\.[0-9]+)?';
const offset = '(Z|[+-][0-9]{2}:[0-9]{2})';

/** Draft 7, which every validator reads. It describes one row; with several tables, a row of any of them. */
export const exportJsonSchema: Exporter = (contract, { coverage }) => {
  const $schema = 'http://json-schema.org/draft-07/schema#';
  const [only, ...others] = contract.tables;
  if (only && others.length === 0) return jsonText({ $schema, ...tableSchema(only, coverage) });
  const names = new Identifiers();
  const tables = contract.tables.map((table) => [names.claim(plainName(table.name)), tableSchema(table, coverage)]);
  return jsonText({
    $schema,
    title: contract.title ?? contract.id,
    description: contract.description,
    anyOf: tables.map(([name]) => ({ $ref: `#/definitions/${name}` })),
    definitions: Object.fromEntries(tables),
  });
};

function tableSchema(table: Table, coverage: Coverage): Mapping {
  return compact({
    title: table.name,
    description: table.description,
    type: 'object',
    ...fields(table.columns, coverage),
    additionalProperties: coverage.keep(table, 'forbidsExtraColumns') ? false : undefined,
  });
}

function fields(columns: Column[], coverage: Coverage): Mapping {
  return {
    properties: Object.fromEntries(columns.map((column) => [storedName(column), columnSchema(column, coverage)])),
    required: columns.filter((column) => column.required).map(storedName),
  };
}

function columnSchema(column: Column, coverage: Coverage): Mapping {
  const required = coverage.keep(column, 'required');
  coverage.keep(column, 'logicalType');
  const { type, ...keywords } = typeKeywords(column, coverage);
  const values = coverage.write(column, 'allowedValues', () => allowedJsonValues(column));
  return compact({
    type: type && !required ? [type, 'null'] : type,
    description: column.description,
    ...keywords,
    enum: values && !required ? [...values, null] : values,
    not: required && !type ? { type: 'null' } : undefined,
  });
}

function typeKeywords(column: Column, coverage: Coverage): Mapping {
  const copied = (...keys: Parameters<typeof coverage.write>[1][]): Mapping =>
    Object.fromEntries(keys.map((key) => [key, coverage.keep(column, key)]));
  const { kind } = valueType(column);
  switch (kind) {
    case 'string':
    case 'uuid':
    case 'bytes':
      return {
        type: 'string',
        format: coverage.write(column, 'format', (format) => format.match(stringFormats)?.[0]),
        ...copied('minLength', 'maxLength', 'pattern'),
      };
    case 'integer':
    case 'float':
    case 'decimal':
      return {
        type: kind === 'integer' ? 'integer' : 'number',
        ...Object.fromEntries(numberBounds.map((key) => [key, coverage.write(column, key, exactNumber)])),
      };
    case 'boolean':
      return { type: 'boolean' };
    case 'date':
    case 'time':
    case 'timestamp':
      return { type: 'string', ...(isIsoText(column) && timeKeywords(column, kind, coverage)) };
    case 'array':
      return {
        type: 'array',
        items: column.items && columnSchema(column.items, coverage),
        ...copied('minItems', 'maxItems', 'uniqueItems'),
      };
    case 'object':
      return {
        type: 'object',
        ...fields(column.properties ?? [], coverage),
        ...copied('minProperties', 'maxProperties'),
      };
    case 'any':
      return {};
  }
}

function timeKeywords(column: Column, kind: 'date' | 'time' | 'timestamp', coverage: Coverage): Mapping {
  coverage.keep(column, 'format');
  if (kind === 'date') return { format: 'date' };
  // JSON Schema's formats demand an offset, which a contract does only when it says so.
  const zoned = coverage.keep(column, 'timezone');
  if (zoned) return { format: kind === 'time' ? 'time' : 'date-time' };
  const day = kind === 'time' ? '' : '[0-9]{4}-[0-9]{2}-[0-9]{2}[T ]';
  return { pattern: `^${day}${clock}${zoned === false ? '' : `${offset}?`}$` };
}
