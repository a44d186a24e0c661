// SQL that makes each row a DataRow message of PostgreSQL's protocol, so that the engine writes a result ready to send.
import { quoteName } from '../../../support/sql-text.ts';
import type { SeenColumn } from '../../logic/cast.ts';
import { columnTypeOf } from './types.ts';

const bigEndian = (value: string, type: 'SMALLINT' | 'INTEGER'): string => `(${value})::${type}::BIT::BLOB`;

function scalarText(value: string, typeName: string, engineType: string): string {
  const text = `${value}::VARCHAR`;
  switch (typeName) {
    case 'bool':
      return `CASE WHEN ${value} THEN 't' WHEN NOT ${value} THEN 'f' END`;
    case 'bytea':
      return `'\\x' || lower(hex(${value}))`;
    case 'float4':
    case 'float8':
      return `CASE WHEN isnan(${value}) THEN 'NaN' WHEN isinf(${value}) THEN replace(${text}, 'inf', 'Infinity') ELSE ${text} END`;
    case 'numeric':
      return /\((\d+),\1\)/.test(engineType) ? `regexp_replace(${text}, '^(-?)\\.', '\\10.')` : text;
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return `CASE WHEN ${value} < DATE '0001-01-01' THEN regexp_replace(${text}, ' \\(BC\\)(.*)', '\\1 BC') ELSE ${text} END`;
    case 'interval':
      return `replace(${text}, ' month', ' mon')`;
    case 'json':
      return engineType === 'JSON' ? text : `to_json(${value})::VARCHAR`;
    default:
      return text;
  }
}

function valueText(value: string, engineType: string): string {
  const { base, isArray } = columnTypeOf(engineType);
  if (!isArray) return scalarText(value, base.name, engineType);
  const item = scalarText('item', base.name, engineType.replace(/\[\d*\]$/, ''));
  const quoted = `'"' || regexp_replace(${item}, '["\\\\]', '\\\\\\0', 'g') || '"'`;
  const items = `list_transform(${value}, lambda item: coalesce(${'NB'.includes(base.category) ? item : quoted}, 'NULL'))`;
  return `CASE WHEN ${value} IS NOT NULL THEN '{' || coalesce(array_to_string(${items}, ','), '') || '}' END`;
}

/** Joins by halves, because a chain would copy the first column once for every other. */
function joined(parts: string[]): string {
  const half = parts.length >> 1;
  return half === 0 ? parts.join('') : `(${joined(parts.slice(0, half))} || ${joined(parts.slice(half))})`;
}

/** One BLOB for each row of `rows`, with the values in text format. */
export function dataRows(rows: string, columns: SeenColumn[]): string {
  const texts = columns.map(({ name, type }, index) => `encode(${valueText(quoteName(name), type)}) AS c${index}`);
  const fields = columns.map(
    (_, index) =>
      `coalesce(${bigEndian(`octet_length(c${index})`, 'INTEGER')} || c${index}, '\\xFF\\xFF\\xFF\\xFF'::BLOB)`,
  );
  const count = bigEndian(String(columns.length), 'SMALLINT');
  return `SELECT 'D'::BLOB || ${bigEndian('octet_length(fields) + 6', 'INTEGER')} || ${count} || fields
    FROM (SELECT ${joined(fields)} AS fields FROM (SELECT ${texts.join(', ')} FROM (${rows})))`;
}
