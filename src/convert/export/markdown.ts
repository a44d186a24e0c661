// Exports a contract as Markdown.

import { singleLine } from '../note.ts';
import { type Block, outline } from './outline.ts';
import type { Exporter } from './target.ts';

export const exportMarkdown: Exporter = (contract, { coverage }) => {
  coverage.keepEverything();
  return `${outline(contract).map(blockText).join('\n\n')}\n`;
};

/** An underscore inside a word is no emphasis, and column names are full of them. */
function escaped(text: string): string {
  return text
    .trim()
    .split(/\r\n|[\r\n]/)
    .map((line) => singleLine(line).replace(/[\\`*[\]<>|~&#$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&'))
    .join('<br>');
}

function blockText(block: Block): string {
  if (block.kind === 'heading') return `${'#'.repeat(block.level)} ${escaped(block.text)}`;
  if (block.kind === 'paragraph') return escaped(block.text).replace(/^(\d*)([-+=.)])/, '$1\\$2');
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  return [block.header, block.header.map(() => '---'), ...block.rows.map((row) => row.map(escaped))]
    .map(line)
    .join('\n');
}
