// Exports a contract as Zod schemas.

import type { Column, Constraints } from '../../contract/model.ts';
import { exactNumber } from '../plain-data.ts';
import type { Coverage } from './coverage.ts';
import { Identifiers, typeName } from './names.ts';
import { type Exporter, indent, provenance } from './target.ts';
import { propertyKey } from './typescript.ts';
import { allowedJsonValues, isIsoText, valueType } from './value-type.ts';

const stringFormats = new Map([
  ['email', 'z.email()'],
  ['uuid', 'z.guid()'],
  ['uri', 'z.url()'],
  ['hostname', 'z.hostname()'],
  ['ipv4', 'z.ipv4()'],
  ['ipv6', 'z.ipv6()'],
]);

const numberMethods = {
  minimum: 'gte',
  maximum: 'lte',
  exclusiveMinimum: 'gt',
  exclusiveMaximum: 'lt',
  multipleOf: 'multipleOf',
};

/** One Zod 4 schema and its type per table, for rows as they are in JSON. */
export const exportZod: Exporter = (contract, { coverage }) => {
  const names = new Identifiers(['RegExp', 'Set', 'JSON', 'Object']);
  const tables = contract.tables.map((table) => {
    const name = names.claim(typeName(table.name));
    const builder = coverage.keep(table, 'forbidsExtraColumns') ? 'strictObject' : 'looseObject';
    const schema = `z.${builder}(${shape(table.columns, coverage)})${described(table.description)}`;
    return `export const ${name} = ${schema};\nexport type ${name} = z.infer<typeof ${name}>;`;
  });
  return `${[`// ${provenance(contract)}\nimport * as z from "zod";`, ...tables].join('\n\n')}\n`;
};

const described = (text: string | undefined): string => (text ? `.describe(${JSON.stringify(text)})` : '');

function shape(columns: Column[], coverage: Coverage): string {
  const lines = columns.map((column) => `${propertyKey(column)}: ${columnSchema(column, coverage, 'nullish')},\n`);
  return `{\n${indent(lines.join(''))}}`;
}

function columnSchema(column: Column, coverage: Coverage, absence: 'nullish' | 'nullable'): string {
  coverage.keep(column, 'logicalType');
  const plain = typeSchema(column, coverage);
  const literals = coverage.write(column, 'allowedValues', () => allowedJsonValues(column));
  const listed = `z.literal(${JSON.stringify(literals)})`;
  const hasChecks = /\)\./.test(plain) || column.format !== undefined;
  const schema = !literals ? plain : hasChecks ? `${plain}.pipe(${listed})` : listed;
  const present = schema === 'z.unknown()' ? '.refine((value) => value != null, "Required")' : '';
  return `${schema}${coverage.keep(column, 'required') ? present : `.${absence}()`}${described(column.description)}`;
}

function typeSchema(column: Column, coverage: Coverage): string {
  const call = (key: keyof Constraints, method: string): string =>
    coverage.write(column, key, (value) =>
      exactNumber(String(value)) === undefined ? undefined : `.${method}(${Number(value)})`,
    ) ?? '';
  const bounds = (): string =>
    Object.entries(numberMethods)
      .map(([key, method]) => call(key as keyof Constraints, method))
      .join('');
  const { kind } = valueType(column);
  switch (kind) {
    case 'string':
    case 'uuid':
    case 'bytes': {
      const base = coverage.write(column, 'format', (format) => stringFormats.get(format)) ?? 'z.string()';
      return `${base}${call('minLength', 'min')}${call('maxLength', 'max')}${coverage.write(column, 'pattern', regexCall) ?? ''}`;
    }
    case 'integer':
      return `z.int()${bounds()}`;
    case 'float':
    case 'decimal':
      return `z.number()${bounds()}`;
    case 'boolean':
      return 'z.boolean()';
    case 'date':
    case 'time':
    case 'timestamp':
      return isIsoText(column) ? timeSchema(column, kind, coverage) : 'z.string()';
    case 'array': {
      const items = column.items ? columnSchema(column.items, coverage, 'nullable') : 'z.unknown()';
      const distinct = coverage.keep(column, 'uniqueItems')
        ? '.refine((items) => new Set(items.map((item) => JSON.stringify(item))).size === items.length, "Items repeat")'
        : '';
      return `z.array(${items})${call('minItems', 'min')}${call('maxItems', 'max')}${distinct}`;
    }
    case 'object':
      return column.properties?.length
        ? `z.looseObject(${shape(column.properties, coverage)})`
        : 'z.record(z.string(), z.unknown())';
    case 'any':
      return 'z.unknown()';
  }
}

function timeSchema(column: Column, kind: 'date' | 'time' | 'timestamp', coverage: Coverage): string {
  coverage.keep(column, 'format');
  if (kind === 'date') return 'z.iso.date()';
  if (kind === 'time') return column.timezone ? 'z.string()' : 'z.iso.time()';
  if (column.timezone) coverage.keep(column, 'timezone');
  return `z.iso.datetime({ offset: ${column.timezone !== false}, local: ${!column.timezone} })`;
}

function regexCall(pattern: string): string | undefined {
  for (const flags of ['u', '']) {
    try {
      return `.regex(${new RegExp(pattern, flags)})`;
    } catch {
      // The `u` flag refuses needless escapes such as `\-`; a pattern that fails without it too is left out.
    }
  }
  return undefined;
}
