// Exports a contract as an Avro schema.

import { type Column, storedName, type Table } from '../../contract/model.ts';
import type { Coverage } from './coverage.ts';
import { Identifiers, isPlainName, plainName, typeName } from './names.ts';
import { type Exporter, jsonText } from './target.ts';
import { valueType } from './value-type.ts';

/** One record per table; several tables make a union. */
export const exportAvro: Exporter = (contract, { coverage }) => {
  const typeNames = new Identifiers();
  const records = contract.tables.map((table) => record(table, table.name, table.columns, { coverage, typeNames }));
  return jsonText(records.length === 1 ? records[0] : records);
};

interface Scope {
  coverage: Coverage;
  typeNames: Identifiers;
}

function record(owner: Table | Column, name: string, columns: Column[], scope: Scope): unknown {
  // A name that is already legal is never given up to a respelt one.
  const fieldNames = new Identifiers(columns.map(storedName));
  return {
    type: 'record',
    name: scope.typeNames.claim('columns' in owner ? legalTypeName(name) : typeName(name)),
    doc: 'columns' in owner ? owner.description : undefined,
    fields: columns.map((column) => {
      const stored = storedName(column);
      const field = isPlainName(stored) ? stored : fieldNames.claim(plainName(stored));
      if (field !== stored)
        scope.coverage.change(column, `named ${field}, since Avro allows only letters, digits and _`);
      const type = nullableType(column, `${name} ${column.name}`, scope);
      return { name: field, doc: column.description, type, default: column.required ? undefined : null };
    }),
  };
}

function legalTypeName(name: string): string {
  return /^(null|boolean|int|long|float|double|bytes|string)$/.test(name) ? typeName(name) : plainName(name);
}

function nullableType(column: Column, name: string, scope: Scope): unknown {
  const type = avroType(column, name, scope);
  return scope.coverage.keep(column, 'required') ? type : ['null', type];
}

function avroType(column: Column, name: string, scope: Scope): unknown {
  const { coverage } = scope;
  const asJson = (): string => {
    coverage.change(column, 'written as a string, since Avro needs the type of every part');
    return 'string';
  };
  coverage.keep(column, 'logicalType');
  const { kind, bits } = valueType(column);
  switch (kind) {
    case 'string': {
      const symbols = coverage.write(column, 'allowedValues', (values) =>
        values.length > 0 && values.every((value) => isPlainName(String(value)))
          ? [...new Set(values.map(String))]
          : undefined,
      );
      return symbols ? { type: 'enum', name: scope.typeNames.claim(typeName(name)), symbols } : 'string';
    }
    case 'uuid':
      coverage.keep(column, 'format');
      return { type: 'string', logicalType: 'uuid' };
    case 'bytes':
    case 'boolean':
      return kind;
    case 'integer':
      if (/^i(32|64)$/.test(column.format ?? '')) coverage.keep(column, 'format');
      if (bits && bits > 64) coverage.change(column, 'written as a long, which has only 64 bits');
      return bits && bits <= 32 ? 'int' : 'long';
    case 'float':
      coverage.keep(column, 'format');
      return bits === 32 ? 'float' : 'double';
    case 'decimal': {
      if (column.precision === undefined && column.scale === undefined) {
        coverage.change(column, 'written as a double, since an Avro decimal needs a precision');
        return 'double';
      }
      const [precision = 38, scale = 0] = [coverage.keep(column, 'precision'), coverage.keep(column, 'scale')];
      return { type: 'bytes', logicalType: 'decimal', precision, scale };
    }
    case 'date':
      return { type: 'int', logicalType: 'date' };
    case 'time':
      return { type: 'long', logicalType: 'time-micros' };
    case 'timestamp':
      return {
        type: 'long',
        logicalType: `${coverage.keep(column, 'timezone') === false ? 'local-' : ''}timestamp-micros`,
      };
    case 'array':
      return column.items ? { type: 'array', items: nullableType(column.items, `${name} item`, scope) } : asJson();
    case 'object':
      return column.properties?.length ? record(column, name, column.properties, scope) : asJson();
    case 'any':
      return asJson();
  }
}
