// Imports a JSON Schema.

import { basename } from 'node:path';
import { type Column, formatPath, itemsStep, type LogicalType, type Table } from '../../contract/model.ts';
import type { ColumnPath, Scalar } from '../../contract/scalars.ts';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { didYouMean } from '../../support/suggest.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { draftColumn, draftTable } from '../draft.ts';
import { isNumeral, type Mapping } from '../plain-data.ts';
import { columnCounter, type Importer, type ImportSource, listOf, textOf } from './source.ts';

const jsonTypes = ['string', 'integer', 'number', 'boolean', 'array', 'object'];
const timeTypes = new Map<unknown, LogicalType>([
  ['date', 'date'],
  ['date-time', 'timestamp'],
  ['time', 'time'],
]);
const keywordsByType: Partial<Record<LogicalType, string[]>> = {
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  array: ['minItems', 'maxItems', 'uniqueItems'],
  object: ['minProperties', 'maxProperties'],
};
const bounds = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'] as const;
const numberWidths = new Map([
  ['int32', 'i32'],
  ['int64', 'i64'],
  ['float', 'f32'],
  ['double', 'f64'],
]);
const inexpressible =
  'anyOf oneOf not if contains prefixItems patternProperties propertyNames dependencies dependentRequired dependentSchemas'.split(
    ' ',
  );

/** Reads any draft. The root describes a row, a list of rows, or a choice among tables. */
export const importJsonSchema: Importer = (source) => new SchemaReader(source).tables();

class SchemaReader {
  readonly #source: ImportSource;
  readonly #root: unknown;
  readonly #count: (depth: number) => void;

  constructor(source: ImportSource) {
    this.#source = source;
    this.#root = parseYaml(source.text, source.file).value;
    this.#count = columnCounter(source.file);
  }

  tables(): Table[] {
    const fileName = basename(this.#source.file).replace(/(\.schema)?\.\w+$/, '');
    const root = isRecord(this.#root) ? this.#root : {};
    const defined = root.$defs ?? root.definitions ?? (isRecord(root.components) ? root.components.schemas : {});
    const choices = root.properties ? [] : listOf(root.anyOf ?? root.oneOf);
    const tables = (choices.length > 0 ? choices : [root.items ?? root]).flatMap((schema, index) => {
      const target = isRecord(schema) ? textOf(schema.$ref)?.split('/').at(-1) : undefined;
      return this.#table(
        schema,
        target ?? (index === 0 ? fileName : `${fileName}_${index + 1}`),
        textOf(root.title),
        choices.length === 0,
      );
    });
    if (tables.length > 0) return tables;
    return Object.entries(isRecord(defined) ? defined : {}).flatMap(([name, schema]) => this.#table(schema, name));
  }

  #table(schema: unknown, fallbackName: string, rootTitle?: string, isOnly = false): Table[] {
    const followed: unknown[] = [];
    const flat = this.#flatten(schema, [fallbackName], followed);
    if (!isRecord(flat.properties)) return [];
    const name = textOf(flat.title) ?? (isOnly ? rootTitle : undefined) ?? fallbackName;
    this.#noteInexpressible(flat, [name]);
    const forbidsExtraColumns = flat.additionalProperties === false || flat.unevaluatedProperties === false;
    const columns = this.#fields(flat, [name], followed);
    return [draftTable(name, { description: textOf(flat.description), forbidsExtraColumns, columns })];
  }

  #note(path: ColumnPath, message: string): void {
    this.#source.notes.push({ path: formatPath(path), message });
  }

  #noteInexpressible(schema: Mapping, path: ColumnPath): void {
    const keywords = inexpressible.filter((keyword) => keyword in schema);
    if (isRecord(schema.additionalProperties) || (schema.additionalProperties === false && path.length > 1))
      keywords.push('additionalProperties');
    if (keywords.length > 0) this.#note(path, keywords.join(', '));
  }

  /** One schema for this one, its `$ref`, its `allOf` and a choice between one schema and null. */
  #flatten(schema: unknown, path: ColumnPath, followed: unknown[]): Mapping {
    this.#count(path.length);
    if (!isRecord(schema)) return {};
    if (followed.includes(schema)) {
      this.#note(path, 'the parts of a schema that holds itself');
      return { type: schema.type };
    }
    const { $ref, allOf, ...own } = schema;
    const parts = [...(typeof $ref === 'string' ? [this.#resolve($ref, path)] : []), ...listOf(allOf)];
    const choices = listOf(own.anyOf ?? own.oneOf).filter(isRecord);
    const notNull = choices.filter((choice) => choice.type !== 'null');
    const isListOfConstants = notNull.length > 1 && notNull.every((choice) => 'const' in choice);
    if (notNull.length === 1 || isListOfConstants) {
      parts.push(isListOfConstants ? { enum: notNull.map((choice) => choice.const) } : notNull[0]);
      if (notNull.length < choices.length) own.nullable = true;
      delete own[own.anyOf ? 'anyOf' : 'oneOf'];
    }
    const visited = parts.map(() => [...followed, schema]);
    const flat = parts.map((part, index) => this.#flatten(part, path, visited[index] ?? []));
    followed.push(...new Set([schema, ...visited.flat()].filter((seen) => !followed.includes(seen))));
    return [...flat, own].reduce((merged, next) => this.#merge(merged, next, path));
  }

  #merge(first: Mapping, second: Mapping, path: ColumnPath): Mapping {
    const merged = { ...first, ...second };
    for (const key of [...bounds, ...Object.values(keywordsByType).flat(), 'enum']) {
      const differs = key in first && key in second && JSON.stringify(first[key]) !== JSON.stringify(second[key]);
      if (differs) this.#note(path, `a second ${key}: ${JSON.stringify(first[key])}`);
    }
    if (isRecord(first.properties) && isRecord(second.properties)) {
      const earlier = new Map(Object.entries(first.properties));
      const later = Object.entries(second.properties).map(([name, own]) => [name, { allOf: [earlier.get(name), own] }]);
      merged.properties = Object.fromEntries([...earlier, ...later]);
    }
    return { ...merged, required: [...listOf(first.required), ...listOf(second.required)] };
  }

  #resolve(reference: string, path: ColumnPath): unknown {
    if (!/^#(\/|$)/.test(reference)) {
      this.#note(path, `$ref ${reference}: only pointers within the file are followed`);
      return {};
    }
    let target = this.#root;
    for (const step of reference.split('/').slice(1)) {
      const key = decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
      target =
        typeof target === 'object' && target && Object.hasOwn(target, key) ? (target as Mapping)[key] : undefined;
    }
    if (target !== undefined) return target;
    throw new TrothError('import-invalid', `${formatPath(path)} refers to ${reference}, which is not in the file`, {
      place: { file: this.#source.file },
    });
  }

  #fields(schema: Mapping, path: ColumnPath, followed: unknown[]): Column[] {
    const required = new Set(listOf(schema.required).map(String));
    const properties = new Map(Object.entries(isRecord(schema.properties) ? schema.properties : {}));
    return [...new Set([...properties.keys(), ...required])].map((name) =>
      this.#column(name, properties.get(name), required.has(name), [...path, name], [...followed]),
    );
  }

  #column(name: string, written: unknown, isPresent: boolean, path: ColumnPath, followed: unknown[]): Column {
    const schema = this.#flatten(written, path, followed);
    this.#noteInexpressible(schema, path);
    const listed = 'const' in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
    const types = typesOf(schema, listed);
    const notNull = types.filter((type) => type !== 'null' && !(type === 'integer' && types.includes('number')));
    if (notNull.length > 1) this.#note(path, `a choice of types: ${notNull.join(', ')}`);
    const [type] = notNull.length === 1 ? notNull : [];
    if (type !== undefined && !jsonTypes.includes(type)) {
      const details = { place: { file: this.#source.file }, hint: didYouMean(type, jsonTypes) };
      throw new TrothError('import-invalid', `${formatPath(path)} has the unknown type "${type}"`, details);
    }
    const logicalType = (type === 'string' && timeTypes.get(schema.format)) || (type as LogicalType | undefined);
    const values = listed?.filter((value) => value !== null);
    const isScalarList = values?.every((value) => typeof value !== 'object');
    if (values && !isScalarList) this.#note(path, 'an enum of objects or arrays');
    const allowsNull =
      schema.nullable === true || ((types.length === 0 || types.includes('null')) && (listed?.includes(null) ?? true));
    const column = draftColumn(name, {
      logicalType,
      description: textOf(schema.description),
      required: (isPresent && !allowsNull) || undefined,
      allowedValues: isScalarList ? (values as Scalar[]) : undefined,
      timezone: logicalType === 'timestamp' || undefined,
      ...Object.fromEntries(
        (keywordsByType[logicalType ?? 'boolean'] ?? []).map((key) => [key, this.#keyword(schema, key, path)]),
      ),
      ...((logicalType === 'integer' || logicalType === 'number') && this.#numberLimits(schema, path)),
    });
    if (logicalType === 'object' && (schema.properties || listOf(schema.required).length))
      column.properties = this.#fields(schema, path, followed);
    if (logicalType === 'array' && isRecord(schema.items))
      column.items = this.#column('items', schema.items, true, [...path, itemsStep], followed);
    if (Array.isArray(schema.items)) this.#note(path, 'a type for each position');
    return column;
  }

  #keyword(schema: Mapping, key: string, path: ColumnPath): unknown {
    const value = schema[key] ?? undefined;
    const isCount = /^m(in|ax)[A-Z]/.test(key);
    if (value === undefined || !(isCount || bounds.some((bound) => bound === key))) return value;
    if (isCount ? /^\d+$/.test(String(value)) : isNumeral(String(value)))
      return isCount ? Number(value) : String(value);
    throw new TrothError('import-invalid', `The ${key} of ${formatPath(path)} is not a number`, {
      place: { file: this.#source.file },
    });
  }

  #numberLimits(written: Mapping, path: ColumnPath): Partial<Column> {
    const schema = { ...written };
    // Draft 4 marks a bound as exclusive with a flag.
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const) {
      if (schema[flag] === true) Object.assign(schema, { [flag]: schema[bound], [bound]: undefined });
      else if (schema[flag] === false) delete schema[flag];
    }
    return {
      format: numberWidths.get(String(schema.format)),
      ...Object.fromEntries(bounds.map((key) => [key, this.#keyword(schema, key, path)])),
    };
  }
}

function typesOf(schema: Mapping, listed: unknown[] | undefined): string[] {
  const typeOf = (value: unknown): string =>
    value === null ? 'null' : Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value;
  const implied = listed?.map(typeOf) ?? (schema.properties ? ['object'] : schema.items ? ['array'] : []);
  return [...new Set(schema.type === undefined ? implied : [schema.type].flat().map(String))];
}
