// The column types of a manifest.

const simpleKinds = ['string', 'integer', 'float', 'boolean', 'date', 'timestamp', 'uuid', 'json'] as const;

export type ColumnType =
  | { kind: (typeof simpleKinds)[number] }
  | { kind: 'decimal'; precision: number; scale: number }
  | { kind: 'array'; items: ColumnType }
  | { kind: 'map'; keys: ColumnType; values: ColumnType };

export const typeNames: string[] = [...simpleKinds, 'decimal(p,s)', 'array(T)', 'map(K,V)'];

const longestType = 200;
const integerDigits = 19;

/** Nothing when the text is no type. `bigint` is another name for `integer`. */
export function parseType(written: string): ColumnType | undefined {
  const text = written.toLowerCase().replace(/\s/g, '');
  if (text.length > longestType) return undefined;
  const kind = simpleKinds.find((simple) => simple === (text === 'bigint' ? 'integer' : text));
  if (kind) return { kind };
  const [, name, inner = ''] = /^(decimal|array|map)\((.+)\)$/.exec(text) ?? [];
  if (name === 'decimal') {
    const [precision = 0, scale = 0] = /^\d+,\d+$/.test(inner) ? inner.split(',').map(Number) : [];
    return precision >= 1 && precision <= 38 && scale <= precision ? { kind: name, precision, scale } : undefined;
  }
  if (name === 'array') {
    const items = parseType(inner);
    return items && { kind: name, items };
  }
  const [, keyText, valueText] = (name === 'map' && /^(\w+(?:\(\d+,\d+\))?),(.+)$/.exec(inner)) || [];
  if (keyText === undefined || valueText === undefined) return undefined;
  const [keys, values] = [parseType(keyText), parseType(valueText)];
  return keys && values && { kind: 'map', keys, values };
}

/** The type of a column that has passed its schema. */
export function typeOf(column: { type: string }): ColumnType {
  const type = parseType(column.type);
  if (!type) throw new TypeError(`"${column.type}" is not a column type`);
  return type;
}

export function formatType(type: ColumnType): string {
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale})`;
  if (type.kind === 'array') return `array(${formatType(type.items)})`;
  if (type.kind === 'map') return `map(${formatType(type.keys)},${formatType(type.values)})`;
  return type.kind;
}

export function isNumeric({ kind }: ColumnType): boolean {
  return kind === 'integer' || kind === 'float' || kind === 'decimal';
}

const engineTypes = {
  string: 'VARCHAR',
  integer: 'BIGINT',
  float: 'DOUBLE',
  boolean: 'BOOLEAN',
  date: 'DATE',
  timestamp: 'TIMESTAMP WITH TIME ZONE',
  uuid: 'UUID',
  json: 'JSON',
};

/** The DuckDB type that SQL sees or, with `stored`, the one in the lake, where a UUID or JSON value is text. */
export function engineType(type: ColumnType, form: 'seen' | 'stored' = 'seen'): string {
  if (type.kind === 'decimal') return `DECIMAL(${type.precision},${type.scale})`;
  if (type.kind === 'array') return `${engineType(type.items, form)}[]`;
  if (type.kind === 'map') return `MAP(${engineType(type.keys, form)}, ${engineType(type.values, form)})`;
  return form === 'stored' && (type.kind === 'uuid' || type.kind === 'json') ? 'VARCHAR' : engineTypes[type.kind];
}

/** Whether `to` is `from` or holds more of the same kind of value. */
export function holds(to: ColumnType, from: ColumnType): boolean {
  if (to.kind === 'array') return from.kind === 'array' && holds(to.items, from.items);
  if (to.kind === 'map') return from.kind === 'map' && holds(to.keys, from.keys) && holds(to.values, from.values);
  if (to.kind === 'decimal') {
    const wholeDigits = to.precision - to.scale;
    if (from.kind === 'integer') return wholeDigits >= integerDigits;
    return from.kind === 'decimal' && to.scale >= from.scale && wholeDigits >= from.precision - from.scale;
  }
  return (
    ['integer float', 'date timestamp', 'uuid string'].includes(`${from.kind} ${to.kind}`) || to.kind === from.kind
  );
}

/** Whether a value written in a manifest is one that a column of this type can hold. */
export function suitsType(value: string | number | boolean, type: ColumnType): boolean {
  const text = String(value);
  switch (type.kind) {
    case 'string':
      return typeof value === 'string';
    case 'integer':
      return /^-?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
    case 'float':
      return /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text);
    case 'decimal': {
      const [, whole, fraction = ''] = /^-?0*(\d*?)(?:\.(\d*?)0*)?$/.exec(text) ?? [];
      const fits = whole !== undefined && whole.length <= type.precision - type.scale && fraction.length <= type.scale;
      return fits && /\d/.test(text);
    }
    case 'boolean':
      return typeof value === 'boolean';
    case 'date':
      return isCalendarDate(text);
    case 'timestamp':
      return isCalendarDate(text.slice(0, 10)) && !Number.isNaN(Date.parse(text));
    case 'uuid':
      return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
    default:
      return false;
  }
}

export function isCalendarDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}
