// Writes an inferred contract as commented YAML.

import { allColumns } from '../contract/columns.ts';
import { type Contract, formatPath } from '../contract/model.ts';
import { type ContractFormat, contractDocument } from '../convert/export/contract-document.ts';
import type { Note } from '../convert/note.ts';
import type { Mapping } from '../convert/plain-data.ts';
import { flowText, wholeLine, type YamlComments, yamlText } from '../convert/yaml-text.ts';
import { formatCount } from '../support/format-count.ts';
import type { InferredTable } from './infer-table.ts';
import type { Strictness } from './options.ts';
import { withNested } from './profile.ts';
import { observations } from './promises.ts';

export interface Starter {
  text: string;
  notes: Note[];
  document: Mapping;
  comments: YamlComments;
}

const rows = (count: number): string => `${formatCount(count)} ${count === 1 ? 'row' : 'rows'}`;

/** Ends the comment of an inferred rule. It is a checksum of the rule as written, so it shows when that was edited. */
export function markOf(rule: string): string {
  let hash = 0x811c9dc5;
  for (const character of rule) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return `(inferred ${(hash >>> 0).toString(36).padStart(4, '0').slice(-4)})`;
}

/** The contract as YAML, with what was seen in comments. */
export function writeStarter(
  contract: Contract,
  inferred: InferredTable[],
  format: ContractFormat,
  strictness: Strictness,
): Starter {
  const { document, columns: written, rules, notes: omitted } = contractDocument(contract, format);
  const notes = omitted.map(({ path, message }) => ({ path, message: `left out: ${message}` }));
  // Akad's writer works on a copy of its one table.
  const byName = new Map(format === 'akad' ? [...written].map(([{ name }, mapping]) => [name, mapping]) : []);
  const comments: YamlComments = new Map();
  for (const { table, profiles, raggedRows, evidence } of inferred) {
    const seen = profiles.flatMap(withNested);
    const expected = new Set([...evidence.keys()].map(({ column }) => String(column)));
    for (const [index, { column, path }] of allColumns(table.columns).entries()) {
      const profile = seen[index];
      const mapping = written.get(column) ?? (path.length === 1 ? byName.get(column.name) : undefined);
      const [firstKey = ''] = Object.keys(mapping ?? {});
      if (profile && mapping)
        comments.set(mapping, { [firstKey]: observations(profile, column, expected.has(String(path))) });
      if (profile?.reading.doubt)
        notes.push({ path: formatPath([table.name, ...path]), message: profile.reading.doubt });
    }
    for (const [rule, why] of evidence) {
      const entry = rules?.get(rule);
      if (entry) comments.set(entry, { [wholeLine]: `${why} ${markOf(flowText(entry))}` });
    }
    if (raggedRows > 0) {
      notes.push({
        path: table.name,
        message: `${rows(raggedRows)} with more or fewer fields than the header: left out here, and a failure in troth test`,
      });
    }
  }
  const breach = 'change to fail once you trust this contract';
  comments.set(document, { on_breach: breach, volume: 'half to twice the rows seen' });
  for (const property of (document.customProperties ?? []) as Mapping[]) comments.set(property, { value: breach });
  const source = rows(inferred.reduce((sum, { rowCount }) => sum + rowCount, 0));
  const heading = [
    `Inferred by troth infer from ${source}${format === 'odcs' ? `, with --strictness ${strictness}` : ''}.`,
    'It says what the data looked like, not what it should be: review each rule before you rely on it.',
    ...(format === 'odcs'
      ? ['troth infer --update refreshes each rule that is marked as inferred, until you edit it.']
      : []),
  ];
  return { text: yamlText(document, heading, comments), notes, document, comments };
}
