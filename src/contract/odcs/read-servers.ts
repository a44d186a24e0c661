// Reads an ODCS server.

import type { YamlNode } from '../../support/yaml/node.ts';
import { stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import type { Server } from '../model.ts';
import { type OdcsServer, serverTypes } from './server-schema.ts';

const aliases = new Map([
  ['postgresql', 'postgres'],
  ['mssql', 'sqlserver'],
  ['mariadb', 'mysql'],
]);

export function serverType(written: string): string {
  const type = written.toLowerCase();
  return aliases.get(type) ?? type;
}

export function readServer(node: YamlNode<OdcsServer>, findings: Findings): Server {
  const { server: name, type, customProperties, roles: _roles, ...keys } = node.value;
  const custom = Object.fromEntries((customProperties ?? []).map(({ property, value }) => [property, value]));
  const { customType, ...options } = { ...custom, ...stated(keys) } as Record<string, unknown>;
  for (const key of Object.hasOwn(serverTypes, type) ? (serverTypes[type] ?? []) : []) {
    if (options[key] === undefined) {
      findings.flaw('missing-key', `The ${type} server "${name}" has no ${key}`, node.place, `Add "${key}".`);
    }
  }
  const actualType = type === 'custom' && typeof customType === 'string' ? customType : type;
  return { name, type: serverType(actualType), options, place: node.place };
}
