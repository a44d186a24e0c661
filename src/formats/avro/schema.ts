// Compiles an Avro schema to a decoder. avsc is slower once longs are exact, and ends quietly on a file that is cut off.

import { quoteName } from '../../support/sql-text.ts';
import type { ByteReader } from './byte-reader.ts';
import { type Decoder, type ScalarSchema, scalarDecoder } from './scalars.ts';

export type AvroSchema = string | AvroSchema[] | SchemaObject;

interface SchemaObject extends Omit<ScalarSchema, 'type'> {
  type: AvroSchema;
  name?: string;
  namespace?: string;
  fields?: { name: string; type: AvroSchema }[];
  symbols?: string[];
  items?: AvroSchema;
  values?: AvroSchema;
}

export interface RecordDecoder extends Decoder {
  columns: ({ name: string } & Omit<Decoder, 'read'>)[];
}

// Named types can nest so that a short schema describes a vast one.
const longestType = 1_000_000;

function pick<Choice>(choices: Choice[], reader: ByteReader): Choice {
  const choice = choices[reader.int()];
  if (choice === undefined) throw new Error('it holds a choice that its schema does not list');
  return choice;
}

function unionType(types: string[]): string {
  const distinct = [...new Set(types)];
  if (distinct.length <= 1) return distinct[0] ?? 'VARCHAR';
  if (distinct.every((type) => type === 'INTEGER' || type === 'BIGINT')) return 'BIGINT';
  return distinct.every((type) => /^(INTEGER|FLOAT|DOUBLE)$/.test(type)) ? 'DOUBLE' : 'JSON';
}

function listDecoder(type: string, brackets: string, readItem: (reader: ByteReader) => string): Decoder {
  const read = (reader: ByteReader): string => {
    const items: string[] = [];
    reader.items(() => items.push(readItem(reader)));
    return `${brackets[0]}${items.join(',')}${brackets[1]}`;
  };
  return { type, read };
}

class SchemaCompiler {
  readonly #named = new Map<string, Decoder>();

  compile(schema: AvroSchema | undefined, namespace = ''): Decoder {
    if (typeof schema === 'string') {
      const known =
        scalarDecoder({ type: schema }) ??
        this.#named.get(`${namespace}.${schema}`) ??
        this.#named.get(schema) ??
        this.#named.get(`.${schema}`);
      if (known) return known;
    } else if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace));
      const held = branches.filter((branch) => branch !== scalarDecoder({ type: 'null' }));
      const wide = held.length === 1 ? held[0]?.wide : undefined;
      return {
        type: unionType(held.map(({ type }) => type)),
        wide,
        read: (reader) => pick(branches, reader).read(reader),
      };
    } else if (schema) {
      return this.#compileObject(schema, namespace);
    }
    throw new Error(`its schema uses the unknown type ${JSON.stringify(schema)}`);
  }

  #compileObject(schema: SchemaObject, outerNamespace: string): Decoder {
    const { type, name = '' } = schema;
    if (type === 'array') {
      const item = this.compile(schema.items, outerNamespace);
      return listDecoder(`${item.type}[]`, '[]', (reader) => item.read(reader));
    }
    if (type === 'map') {
      const value = this.compile(schema.values, outerNamespace);
      return listDecoder(
        `MAP(VARCHAR, ${value.type})`,
        '{}',
        (reader) => `${JSON.stringify(reader.string())}:${value.read(reader)}`,
      );
    }
    const fullName = name.includes('.') ? name : `${schema.namespace ?? outerNamespace}.${name}`;
    if (type === 'record' || type === 'error') return this.#compileRecord(schema, fullName);
    const symbols = (schema.symbols ?? []).map((symbol) => JSON.stringify(symbol));
    const decoder: Decoder =
      type === 'enum'
        ? { type: 'VARCHAR', read: (reader) => pick(symbols, reader) }
        : ((typeof type === 'string' ? scalarDecoder({ ...schema, type }) : undefined) ??
          this.compile(type, outerNamespace));
    if (type === 'enum' || type === 'fixed') this.#named.set(fullName, decoder);
    return decoder;
  }

  #compileRecord({ fields = [] }: SchemaObject, fullName: string): RecordDecoder {
    const members: { label: string; decoder: Decoder }[] = [];
    const read = (reader: ByteReader): string => {
      let text = '{';
      for (const { label, decoder } of members) text += label + decoder.read(reader);
      return `${text}}`;
    };
    // Where a record holds itself, no fixed type can describe it.
    this.#named.set(fullName, { type: 'JSON', read });
    const columns = fields.map(({ name, type }, index) => {
      const decoder = this.compile(type, fullName.slice(0, fullName.lastIndexOf('.')));
      members.push({ label: `${index > 0 ? ',' : ''}${JSON.stringify(name)}:`, decoder });
      return { name, type: decoder.type, wide: decoder.wide };
    });
    const struct = `STRUCT(${columns.map(({ name, type }) => `${quoteName(name)} ${type}`).join(', ')})`;
    if (struct.length > longestType) throw new Error('its schema is too large');
    const record = { type: columns.length > 0 ? struct : 'JSON', read, columns };
    this.#named.set(fullName, record);
    return record;
  }
}

/** `references` define the named types that the schema uses, each before its first use. */
export function compileRecordSchema(schema: AvroSchema, references: AvroSchema[] = []): RecordDecoder {
  const compiler = new SchemaCompiler();
  for (const reference of references) compiler.compile(reference);
  const decoder = compiler.compile(schema) as Partial<RecordDecoder>;
  if (!decoder.columns?.length) throw new Error('its schema is not a record with fields');
  return decoder as RecordDecoder;
}
