// Exports a contract as an entity-relationship diagram.

import { allColumns } from '../../contract/columns.ts';
import { formatPath, type Table } from '../../contract/model.ts';
import { singleLine } from '../note.ts';
import { isKey, localForeignKeys } from './columns.ts';
import { Identifiers, plainName } from './names.ts';
import type { Exporter } from './target.ts';

/** Mermaid has no escapes in quoted text, only entity codes. */
const quoted = (text: string): string =>
  `"${singleLine(text).replace(/["#%&<>\\`~*]/g, (character) => `#${character.charCodeAt(0)};`)}"`;

/** An entity-relationship diagram. */
export const exportMermaid: Exporter = (contract, { coverage }) => {
  const entities = new Map<Table, string>(contract.tables.map((table) => [table, quoted(table.name)]));
  const lines = ['erDiagram'];
  for (const table of contract.tables) {
    const keys = localForeignKeys(contract, table);
    const referring = new Set(keys.flatMap((key) => key.columns));
    const names = new Identifiers(['PK', 'FK', 'UK', 'pk', 'fk', 'uk']);
    lines.push(`  ${entities.get(table)} {`);
    for (const { column, path } of allColumns(table.columns)) {
      const isPrimary = path.length === 1 && coverage.keep(table, 'primaryKey').includes(column.name);
      const marks = [isPrimary && 'PK', referring.has(column) && 'FK', coverage.keep(column, 'unique') && 'UK'];
      const written = formatPath(path);
      const name = names.claim(plainName(written));
      const comment = [
        name !== written && written,
        coverage.keep(column, 'required') && 'required',
        column.description,
      ];
      const remark = comment.filter(Boolean).join('; ');
      const cells = [
        coverage.keep(column, 'logicalType') ?? 'any',
        name,
        marks.filter(Boolean).join(', '),
        remark && quoted(remark),
      ];
      lines.push(`    ${cells.filter(Boolean).join(' ')}`);
    }
    lines.push('  }');
    for (const { rule, columns, target } of keys) {
      coverage.keepRule(rule);
      const ends = `${columns.every((column) => column.required) ? '||' : '|o'}--${isKey(table, columns) ? 'o|' : 'o{'}`;
      const label = quoted(columns.map((column) => column.name).join(', '));
      lines.push(`  ${entities.get(target)} ${ends} ${entities.get(table)} : ${label}`);
    }
  }
  return `${lines.join('\n')}\n`;
};
