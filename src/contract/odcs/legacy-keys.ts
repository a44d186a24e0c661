// Keys from older versions and other formats that real contracts carry. Those that state a rule are enforced.

import * as z from 'zod/mini';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { flag } from '../fields.ts';
import type { Findings } from '../findings.ts';
import { type OdcsProperty, typeOptions } from './schema.ts';

/** With what ODCS 3 has instead. */
export const odcsLegacyKeys: Record<string, string> = {
  example: 'examples',
  sampleValues: 'examples',
  isUnique: 'unique',
  isNullable: 'required',
  nullable: 'required',
  isPrimary: 'primaryKey',
  isPrimaryKey: 'primaryKey',
  partitionStatus: 'partitioned',
  criticalDataElementStatus: 'criticalDataElement',
  encryptedColumnName: 'encryptedName',
  transformSourceTables: 'transformSourceObjects',
  dataGranularity: 'dataGranularityDescription',
};

/** Each of these flags, with the value at which it makes a promise. */
const promisingValues = { isUnique: true, isNullable: false, nullable: false, isPrimary: true, isPrimaryKey: true };

const { required: _required, enum: _enum, ...misplacedOptions } = typeOptions;
const ruleKeys = { ...misplacedOptions, ...Object.fromEntries(Object.keys(promisingValues).map((key) => [key, flag])) };
const ruleKeysSchema = z.object(ruleKeys);

/** Whether a property has keys that state rules in an older way, and all of them can be read. */
export function hasLegacyRules(property: YamlNode<OdcsProperty>, findings: Findings): boolean {
  if (!Object.keys(property.value).some((key) => Object.hasOwn(ruleKeys, key))) return false;
  const { problems } = findProblems(property, ruleKeysSchema, { looseTypes: 'accept' });
  for (const { code, message, place, hint } of problems) findings.error(code, message, place, hint);
  return problems.length === 0;
}

/** Where the property makes this promise, under its own key or an older one. */
export function statedFlag(
  property: YamlNode<OdcsProperty>,
  key: 'required' | 'unique' | 'primaryKey',
): YamlNode | undefined {
  if (property.value[key]) return property.get(key);
  const [older] =
    Object.entries(promisingValues).find(
      ([name, value]) => odcsLegacyKeys[name] === key && Reflect.get(property.value, name) === value,
    ) ?? [];
  return older === undefined ? undefined : property.at([older]);
}
