// Chooses a column's type in exported DDL.

import { type Column, storedName } from '../../../contract/model.ts';
import type { Coverage } from '../coverage.ts';
import type { ExportContext } from '../target.ts';
import { valueType } from '../value-type.ts';
import { type DdlDialect, ddlDialect, dialectNamed } from './dialects.ts';

export interface SqlScope {
  dialect: DdlDialect;
  coverage: Coverage;
  /** Whether the contract's `physicalType`s are this dialect's own. */
  isNative: boolean;
}

/** The dialect asked for, else the server's, else the fallback. */
export function sqlScope({ coverage, server, dialect }: ExportContext, fallback: string): SqlScope {
  const scheme = /^[a-z]+/.exec(String(server?.options.connectionString ?? ''))?.[0];
  const own = dialectNamed(server?.type) ?? dialectNamed(scheme);
  const chosen = ddlDialect(dialect === undefined || dialect === 'auto' ? (own ?? fallback) : dialect);
  return { dialect: chosen, coverage, isNative: own !== undefined && ddlDialect(own) === chosen };
}

// A name with sizes and nothing else, so that no text of the contract can add to the statement.
const simpleType =
  /^[a-z]\w*( (precision|varying))?( ?\((\d+(, ?\d+)?|max)\))?( (unsigned|with(out)? time zone))?(\[\])*$/i;
// These need their parts spelt out.
const incompleteType = /^(array|struct|row|map|record|object|list|tuple|enum|set|string|long|double)$/i;

export function sqlType(column: Column, scope: SqlScope, isKey = false): string {
  const mapped = mappedType(column, scope, isKey);
  const { physicalType = '' } = column;
  const isWritten = scope.isNative && simpleType.test(physicalType) && !incompleteType.test(physicalType);
  // The mapped type accounted for a length, precision and scale, so the written one must state the same.
  const sizesOf = (type: string): string => type.match(/\d+(?=[,)])/g)?.join() ?? '';
  const hasSizes = column.maxLength !== undefined || column.precision !== undefined || column.scale !== undefined;
  const type = isWritten && (!hasSizes || sizesOf(physicalType) === sizesOf(mapped)) ? physicalType : mapped;
  return column.required ? type : (scope.dialect.nullable?.(type) ?? type);
}

function mappedType(column: Column, scope: SqlScope, isKey: boolean): string {
  const { dialect, coverage } = scope;
  const { types, varchar, keyLength } = dialect;
  coverage.keep(column, 'logicalType');
  const { kind, bits = 64 } = valueType(column);
  switch (kind) {
    case 'string': {
      const bounded = coverage.write(column, 'maxLength', (length) =>
        varchar && length > 0 && length <= varchar.longest ? varchar.write(length) : undefined,
      );
      if (bounded || !isKey || !varchar || !keyLength) return bounded ?? types.text;
      coverage.change(column, `limited to ${keyLength} characters, since a key needs a length`);
      return varchar.write(keyLength);
    }
    case 'uuid':
      if (/^U/.test(types.uuid)) coverage.keep(column, 'format');
      return types.uuid;
    case 'integer':
      if (/^i(16|32|64)$/.test(column.format ?? '')) coverage.keep(column, 'format');
      return bits > 64 ? `${dialect.decimal}(38, 0)` : bits > 32 ? types.i64 : bits > 16 ? types.i32 : types.i16;
    case 'float':
      coverage.keep(column, 'format');
      return bits > 32 ? types.f64 : types.f32;
    case 'decimal': {
      const [precision, scale] = [coverage.keep(column, 'precision'), coverage.keep(column, 'scale')];
      if (precision !== undefined || scale !== undefined)
        return `${dialect.decimal}(${precision ?? 38}, ${scale ?? 0})`;
      if (dialect.decimal === 'NUMERIC') return dialect.decimal;
      coverage.change(column, 'given 9 decimal places, since the contract states no scale');
      return `${dialect.decimal}(38, 9)`;
    }
    case 'timestamp':
      return coverage.keep(column, 'timezone') === false ? types.local : types.zoned;
    case 'array':
      return dialect.array && column.items ? dialect.array(sqlType(column.items, scope)) : types.json;
    case 'object':
      return dialect.struct && column.properties?.length
        ? dialect.struct(column.properties.map((field) => [dialect.name(storedName(field)), sqlType(field, scope)]))
        : types.json;
    case 'any':
      return column.physicalType ? types.json : types.text;
    default:
      return types[kind];
  }
}
