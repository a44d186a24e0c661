// Reads an ODCS property into a column.

import type { YamlNode } from '../../support/yaml/node.ts';
import { findNamed } from '../columns.ts';
import { boundNames, constrain, copyConstraints, readValues } from '../constraints.ts';
import { stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import { type Column, formatPath, itemsStep, type LogicalType } from '../model.ts';
import type { ColumnPath } from '../scalars.ts';
import { hasLegacyRules, statedFlag } from './legacy-keys.ts';
import { readExtension } from './read-extensions.ts';
import { logicalTypes, type OdcsProperty } from './schema.ts';

const numberOptions = [...boundNames, 'multipleOf', 'format', 'precision', 'scale'] as const;
const timeOptions = [...boundNames, 'format', 'timezone', 'defaultTimezone'] as const;
const optionsByType = {
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  integer: numberOptions,
  number: numberOptions,
  boolean: [],
  // Before 3.1 a timestamp was a `date`, so the zone options are let through.
  date: timeOptions,
  timestamp: timeOptions,
  time: timeOptions,
  array: ['minItems', 'maxItems', 'uniqueItems'],
  object: ['minProperties', 'maxProperties'],
  map: [],
} as const satisfies Record<LogicalType, readonly string[]>;
export const optionNames = [...new Set(Object.values(optionsByType).flat())];

/** A property with its declared path, for the rules that are read once the table's columns are known. */
export interface ReadProperty {
  node: YamlNode<OdcsProperty>;
  column: Column;
  path: ColumnPath;
}

/** Reads a property, and adds it and everything inside it to `seen`. */
export function readProperty(
  node: YamlNode<OdcsProperty>,
  path: ColumnPath,
  seen: ReadProperty[],
  findings: Findings,
): Column {
  const { name, id, physicalName, description, classification, tags, logicalType, properties, items } = node.value;
  const column: Column = {
    name: name ?? 'items',
    tags: tags ?? [],
    place: node.place,
    ...stated({ id, physicalName, description, classification }),
  };
  seen.push({ node, column, path });
  if (logicalTypes.some((known) => known === logicalType)) copyConstraints(column, node, ['logicalType']);
  copyConstraints(column, node, ['physicalType', 'required', 'unique']);
  const isLegacy = hasLegacyRules(node, findings);
  if (isLegacy) copyConstraints(column, node, optionNames);
  for (const key of isLegacy ? (['required', 'unique'] as const) : []) {
    const flag = statedFlag(node, key);
    if (flag) constrain(column, key, true, flag);
  }
  const key = statedFlag(node, 'primaryKey');
  if (key) column.places = { ...column.places, primaryKey: key.place };
  if (node.value.enum) {
    constrain(column, 'allowedValues', readValues(node.get('enum'), column.logicalType), node.get('enum'));
  }
  if (properties) {
    column.properties = node
      .get('properties')
      .items()
      .map((field) => readProperty(field, [...path, field.value.name ?? ''], seen, findings));
  }
  if (items)
    column.items = readProperty(node.get('items') as YamlNode<OdcsProperty>, [...path, itemsStep], seen, findings);
  if (logicalType === 'vector') readVector(column, node, findings);
  readDigits(column, node, findings);
  if (node.value.logicalTypeOptions) readOptions(column, node.get('logicalTypeOptions'), formatPath(path), findings);
  for (const { value, place } of node.value.authoritativeDefinitions
    ? node.get('authoritativeDefinitions').items()
    : []) {
    if (!/^(semantics?|definition)$/.test(value.type)) continue;
    const message = `The linked definition of ${formatPath(path)} is not fetched, so what only it states is not checked`;
    findings.warn('definition-not-fetched', message, place);
  }
  return column;
}

/** A vector is an array of a fixed number of numbers. Bits are packed in many ways, so `binary` is left unchecked. */
function readVector(column: Column, node: YamlNode<OdcsProperty>, findings: Findings): void {
  const { dimensions, elementType } = node.value.logicalTypeOptions ?? {};
  if (!dimensions) findings.flaw('missing-key', `The vector ${column.name} has no dimensions`, node.place);
  if (elementType === 'binary') return;
  const written = node.at(['logicalTypeOptions', 'dimensions']);
  constrain(column, 'logicalType', 'array', node.get('logicalType'));
  for (const key of ['minItems', 'maxItems'] as const) constrain(column, key, dimensions, written);
  const format = elementType === 'int8' ? 'i8' : elementType === 'uint8' ? 'u8' : undefined;
  const element = { logicalType: format ? 'integer' : 'number', required: true, ...stated({ format }) } as const;
  column.items ??= { name: 'items', tags: [], place: node.place, ...element };
}

function readDigits(column: Column, node: YamlNode<OdcsProperty>, findings: Findings): void {
  const [, precision, scale = '0'] =
    /^(?:decimal|numeric|number)\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)$/i.exec(column.physicalType ?? '') ?? [];
  if (precision && (column.logicalType ?? 'number') === 'number') {
    constrain(column, 'precision', Number(precision), node.get('physicalType'));
    constrain(column, 'scale', Number(scale), node.get('physicalType'));
  }
  if (!node.value.customProperties || (column.logicalType ?? 'number') !== 'number') return;
  for (const key of ['precision', 'scale'] as const) {
    const custom = readExtension(node.get('customProperties'), key, findings);
    if (custom) constrain(column, key, custom.value, custom);
  }
}

function readOptions(
  column: Column,
  options: YamlNode<OdcsProperty['logicalTypeOptions']>,
  label: string,
  findings: Findings,
): void {
  const type = column.logicalType;
  copyConstraints(column, options, optionNames);
  for (const [exclusive, inclusive] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (options.value?.[exclusive] !== true) continue;
    const { place } = options.get(exclusive);
    if (column[inclusive] === undefined) findings.flaw('missing-key', `${exclusive}: true needs a ${inclusive}`, place);
    constrain(column, exclusive, column[inclusive], options.get(inclusive));
    delete column[inclusive];
  }
  if (options.value?.enum)
    constrain(column, 'allowedValues', readValues(options.get('enum'), type), options.get('enum'));
  for (const node of options.get('required').items()) {
    column.properties ??= [];
    const declared = findNamed(column.properties, node.value);
    const field = declared ?? { name: node.value, tags: [], place: node.place };
    if (!declared) column.properties.push(field);
    constrain(field, 'required', true, node);
  }
  for (const key of optionNames.filter((name) => options.value?.[name] !== undefined)) {
    if (!type || options.value?.[key] === null) continue;
    if ((optionsByType[type] as readonly string[]).includes(key)) continue;
    findings.flaw('option-not-for-type', `${label} is of type ${type}, which has no ${key}`, options.get(key).place);
  }
}
