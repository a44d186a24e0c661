// What a contract tells its readers and no check uses: terms of use, people, support channels and examples.

import { isRecord } from '../support/records.ts';
import type { DcsDocument } from './dcs/schema.ts';
import { stated } from './fields.ts';
import { type Contract, formatPath, itemsStep } from './model.ts';
import type { OdcsDocument } from './odcs/schema.ts';
import type { ColumnPath } from './scalars.ts';

export interface Contact {
  name?: string;
  /** Often an email address. */
  username?: string;
  role?: string;
}

export interface SupportChannel {
  channel: string;
  url?: string;
  description?: string;
}

export interface Documentation {
  usage?: string;
  limitations?: string;
  contacts: Contact[];
  support: SupportChannel[];
  /** By table, then by column path as `formatPath` writes it. */
  examples: Map<string, Map<string, unknown[]>>;
}

type Mapping = Record<string, unknown>;

const mappingOf = (value: unknown): Mapping => (isRecord(value) ? value : {});

/** The readers accept a number where text is due, and the document keeps it as written. */
function textsOf<Key extends string>(value: unknown, ...keys: Key[]): Partial<Record<Key, string>> {
  const written = keys.map((key) => [key, mappingOf(value)[key]] as const);
  const texts = written.map(([key, own]) => [key, typeof own === 'object' ? undefined : own?.toString()]);
  return stated(Object.fromEntries(texts)) as Partial<Record<Key, string>>;
}

/** ODCS lists named `properties`; DCS has a mapping of `fields`. */
function childrenOf({ properties, fields }: Mapping): [name: string, Mapping][] {
  if (Array.isArray(properties)) return properties.map(mappingOf).map((child) => [String(child.name), child]);
  return Object.entries(mappingOf(fields)).map(([name, child]) => [name, mappingOf(child)]);
}

function examplesIn(table: Mapping, definitions: Mapping): Map<string, unknown[]> {
  const found = new Map<string, unknown[]>();
  const visit = (column: Mapping, path: ColumnPath): void => {
    const defined = mappingOf(definitions[String(column.$ref).replace('#/definitions/', '')]);
    const examples = [column.examples ?? column.example ?? defined.examples ?? defined.example ?? []].flat();
    if (examples.length > 0) found.set(formatPath(path), examples);
    for (const [name, child] of childrenOf(column)) visit(child, [...path, name]);
    if (isRecord(column.items)) visit(column.items, [...path, itemsStep]);
  };
  for (const [name, column] of childrenOf(table)) visit(column, [name]);
  return found;
}

function fromOdcs({ description, team, support, schema }: OdcsDocument): Documentation {
  const members = (Array.isArray(team) ? team : team?.members) ?? [];
  return {
    ...textsOf(description, 'usage', 'limitations'),
    contacts: members.filter(({ dateOut }) => !dateOut).map((member) => textsOf(member, 'name', 'username', 'role')),
    support: (support ?? []).map((own) => ({ channel: String(own.channel), ...textsOf(own, 'url', 'description') })),
    examples: new Map((schema ?? []).map((table) => [String(table.name), examplesIn(table, {})])),
  };
}

function fromDcs({ terms, info, models, definitions }: DcsDocument): Documentation {
  const { name, email, url } = textsOf(info.contact, 'name', 'email', 'url');
  const tables = Object.entries(models ?? {});
  return {
    ...textsOf(terms, 'usage', 'limitations'),
    contacts: name || email ? [stated({ name, username: email })] : [],
    support: url ? [{ channel: name ?? 'Contact', url }] : [],
    examples: new Map(tables.map(([table, model]) => [table, examplesIn(mappingOf(model), mappingOf(definitions))])),
  };
}

export function documentationOf({ origin: { format, document } }: Contract): Documentation {
  if (format === 'dcs') return fromDcs(document as DcsDocument);
  if (format === 'akad') return { contacts: [], support: [], examples: new Map() };
  return fromOdcs(document as OdcsDocument);
}
