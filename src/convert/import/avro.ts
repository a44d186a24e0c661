// Imports an Avro schema.

import { type Column, formatPath, itemsStep, type Table } from '../../contract/model.ts';
import type { ColumnPath } from '../../contract/scalars.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { isRecord } from '../../support/records.ts';
import { didYouMean } from '../../support/suggest.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { draftColumn, draftTable } from '../draft.ts';
import type { Mapping } from '../plain-data.ts';
import { columnCounter, type Importer, type ImportSource, listOf, textOf } from './source.ts';

const primitives = new Map<string, Partial<Column>>([
  ['null', {}],
  ['boolean', { logicalType: 'boolean' }],
  ['int', { logicalType: 'integer', format: 'i32' }],
  ['long', { logicalType: 'integer', format: 'i64' }],
  ['float', { logicalType: 'number', format: 'f32' }],
  ['double', { logicalType: 'number', format: 'f64' }],
  ['string', { logicalType: 'string' }],
  ['bytes', { physicalType: 'binary' }],
]);

/** Reads a record, a union of records, a protocol's types, or a schema registry's reply. */
export const importAvro: Importer = (source) => {
  const root = parseYaml(source.text, source.file);
  const registered = textOf(root.at(['schema']).value);
  if (registered) return importAvro({ ...source, text: registered });
  const types = Array.isArray(root.at(['types']).value) ? root.at(['types']) : root;
  return new AvroReader(source).tables(Array.isArray(types.value) ? types.items() : [types]);
};

class AvroReader {
  readonly #source: ImportSource;
  readonly #count: (depth: number) => void;
  /** By full name, and by short name for references within a namespace. */
  readonly #named = new Map<string, YamlNode>();
  readonly #nested = new Set<unknown>();

  constructor(source: ImportSource) {
    this.#source = source;
    this.#count = columnCounter(source.file);
  }

  tables(schemas: YamlNode[]): Table[] {
    const read = schemas.map((node) => {
      const name =
        String(node.at(['name']).value)
          .split('.')
          .at(-1) ?? '';
      return { node, name, type: this.#type(node, [name], '', []) };
    });
    return read.flatMap(({ node, name, type: { properties } }) =>
      properties && !this.#nested.has(node.value)
        ? [draftTable(name, { description: textOf(node.at(['doc']).value), columns: properties })]
        : [],
    );
  }

  #note(path: ColumnPath, message: string): void {
    this.#source.notes.push({ path: formatPath(path), message });
  }

  #column(name: string, node: YamlNode, path: ColumnPath, namespace: string, within: unknown[]): Column {
    const branches = Array.isArray(node.value) ? node.items() : [node];
    const notNull = branches.filter((branch) => branch.value !== 'null' && branch.at(['type']).value !== 'null');
    const types = notNull.map((branch) => this.#type(branch, path, namespace, within));
    if (types.length > 1) this.#note(path, `a union of ${types.map((type) => type.logicalType ?? 'bytes').join(', ')}`);
    return draftColumn(name, {
      ...(types.length === 1 && types[0]),
      required: notNull.length === branches.length || undefined,
    });
  }

  #type(node: YamlNode, path: ColumnPath, namespace: string, within: unknown[]): Partial<Column> {
    this.#count(path.length);
    const { value } = node;
    if (!isRecord(value)) return this.#byName(node, path, namespace, within);
    const space = textOf(value.name)?.match(/^(.*)\./)?.[1] ?? textOf(value.namespace) ?? namespace;
    if (/^(record|error|enum|fixed)$/.test(String(value.type))) {
      if (!textOf(value.name))
        throw new TrothError('import-invalid', `This ${value.type} has no name`, { place: node.place });
      const short = present(String(value.name).split('.').at(-1));
      this.#named.set(`${space}.${short}`, node).set(short, node);
    }
    if (
      value.logicalType === 'decimal' &&
      ![value.precision, value.scale ?? 0].every((digits) => /^\d+$/.test(String(digits)))
    ) {
      throw new TrothError('import-invalid', 'A decimal needs whole numbers for its precision and scale', {
        place: node.place,
      });
    }
    const logical = logicalType(value);
    if (logical) return logical;
    switch (value.type) {
      case 'record':
      case 'error':
        return { logicalType: 'object', properties: this.#fields(node, path, space, within) };
      case 'enum':
        return { logicalType: 'string', allowedValues: listOf(value.symbols).map(String) };
      case 'array':
        return {
          logicalType: 'array',
          items: this.#column('items', node.at(['items']), [...path, itemsStep], space, within),
        };
      case 'map':
        this.#column('values', node.at(['values']), path, space, within);
        this.#note(path, "the type of a map's values");
        return { logicalType: 'object' };
      case 'fixed':
        this.#note(path, `a fixed size of ${value.size} bytes`);
        return { physicalType: 'binary' };
      default:
        return this.#type(node.at(['type']), path, space, within);
    }
  }

  #byName(node: YamlNode, path: ColumnPath, namespace: string, within: unknown[]): Partial<Column> {
    const name = textOf(node.value) ?? '';
    const definition = this.#named.get(`${namespace}.${name}`) ?? this.#named.get(name);
    const type = primitives.get(name) ?? (definition && this.#type(definition, path, namespace, within));
    if (type) return type;
    throw new TrothError('import-invalid', name ? `"${name}" is not an Avro type` : 'An Avro type is missing here', {
      place: node.place,
      hint: didYouMean(name, [...primitives.keys(), ...this.#named.keys()]),
    });
  }

  #fields(record: YamlNode, path: ColumnPath, namespace: string, within: unknown[]): Column[] | undefined {
    if (within.includes(record.value)) {
      this.#note(path, 'the fields of a record that holds itself');
      return undefined;
    }
    if (within.length > 0) this.#nested.add(record.value);
    return record
      .at(['fields'])
      .items()
      .map((field) => {
        const name = textOf(field.at(['name']).value);
        if (!name) throw new TrothError('import-invalid', 'This field has no name', { place: field.place });
        const column = this.#column(name, field.at(['type']), [...path, name], namespace, [...within, record.value]);
        return { ...column, description: textOf(field.at(['doc']).value) };
      });
  }
}

function logicalType({ logicalType: name, precision, scale = 0 }: Mapping): Partial<Column> | undefined {
  if (name === 'decimal')
    return { logicalType: 'number', physicalType: `decimal(${Number(precision)},${Number(scale)})` };
  if (name === 'uuid') return { logicalType: 'string', format: 'uuid' };
  if (name === 'date') return { logicalType: 'date' };
  if (/^time-/.test(String(name))) return { logicalType: 'time' };
  if (/^(local-)?timestamp-/.test(String(name)))
    return { logicalType: 'timestamp', timezone: !/^local/.test(String(name)) };
  return undefined;
}
