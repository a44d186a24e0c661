// Writes an inferred contract as commented YAML.

import { allColumns } from '../contract/columns.ts';
import { type Contract, formatPath } from '../contract/model.ts';
import { type ContractFormat, contractDocument } from '../convert/export/contract-document.ts';
import type { Note } from '../convert/note.ts';
import type { Mapping } from '../convert/plain-data.ts';
import { type YamlComments, yamlText } from '../convert/yaml-text.ts';
import type { InferredTable } from './infer-table.ts';
import { withNested } from './profile.ts';
import { observations, withCommas } from './promises.ts';

const rows = (count: number): string => `${withCommas(count)} ${count === 1 ? 'row' : 'rows'}`;

/** The contract as YAML, with what was seen in comments. */
export function writeStarter(
  contract: Contract,
  inferred: InferredTable[],
  format: ContractFormat,
): { text: string; notes: Note[] } {
  const { document, columns: written, notes: omitted } = contractDocument(contract, format);
  const notes = omitted.map(({ path, message }) => ({ path, message: `left out: ${message}` }));
  // Akad's writer works on a copy of its one table.
  const byName = new Map(format === 'akad' ? [...written].map(([{ name }, mapping]) => [name, mapping]) : []);
  const comments: YamlComments = new Map();
  for (const { table, profiles, raggedRows } of inferred) {
    const seen = profiles.flatMap(withNested);
    for (const [index, { column, path }] of allColumns(table.columns).entries()) {
      const profile = seen[index];
      const mapping = written.get(column) ?? (path.length === 1 ? byName.get(column.name) : undefined);
      const [firstKey = ''] = Object.keys(mapping ?? {});
      if (profile && mapping) comments.set(mapping, { [firstKey]: observations(profile, column) });
      if (profile?.reading.doubt)
        notes.push({ path: formatPath([table.name, ...path]), message: profile.reading.doubt });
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
  for (const object of Array.isArray(document.schema) ? document.schema : []) {
    if (object.quality?.[0]?.metric === 'rowCount')
      comments.set(object.quality[0], { mustBeBetween: 'half to twice the rows seen' });
  }
  const heading = [
    `Inferred by troth infer from ${rows(inferred.reduce((sum, { rowCount }) => sum + rowCount, 0))}.`,
    'It says what the data looked like, not what it should be: review each rule before you rely on it.',
  ];
  return { text: yamlText(document, heading, comments), notes };
}
