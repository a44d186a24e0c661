// The types in which rows travel to and from a cluster.

import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import { quoteName } from '../../support/sql-text.ts';

/** How one engine writes the types that a value can have on its way to a cluster and back. */
export interface TypeSyntax {
  array(items: string): string;
  struct: string;
  timestamp: string;
}

export const duckDbTypes: TypeSyntax = { array: (items) => `${items}[]`, struct: 'STRUCT', timestamp: 'TIMESTAMPTZ' };

/** The nearest type that every engine has. What has none, such as a UUID or a time of day, is text. */
export function carriedType(written: string, syntax: TypeSyntax): string {
  const render = (type: DataType): string => {
    switch (type.family) {
      case 'array':
        return syntax.array(type.element ? render(type.element) : 'VARCHAR');
      case 'map': {
        const [, keys = ''] = /[(<]((?:[^,(]|\([^)]*\))+),/.exec(type.written) ?? [];
        return `MAP(${carriedType(keys, syntax)}, ${type.element ? render(type.element) : 'VARCHAR'})`;
      }
      case 'object':
        return `${syntax.struct}(${type.fields?.map((field) => `${quoteName(field.name)} ${render(field.type)}`).join(', ')})`;
      case 'integer':
        return (type.bits ?? 32) + (type.unsigned ? 1 : 0) > 64 ? 'DECIMAL(38,0)' : 'BIGINT';
      case 'decimal':
        return `DECIMAL(${type.precision ?? 38},${type.scale ?? 0})`;
      case 'float':
        return 'DOUBLE';
      case 'boolean':
      case 'date':
        return type.family.toUpperCase();
      case 'timestamp':
        return syntax.timestamp;
      default:
        return 'VARCHAR';
    }
  };
  return render(parsePhysicalType(written));
}
