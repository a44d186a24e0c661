// A contract as one HTML page.

import { withVisibleDirection } from '../../support/text-direction.ts';
import { type Block, outline } from './outline.ts';
import type { Exporter } from './target.ts';

const style = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; }
p, td { white-space: pre-line; }
table { border-collapse: collapse; width: 100%; margin: 1rem 0; }
th, td { padding: 0.4rem 0.6rem; border-bottom: 1px solid #8885; text-align: left; vertical-align: top; }
th { background: #8882; white-space: nowrap; }
td { min-width: min(6.5em, 11vw); }
td:first-child { font-family: ui-monospace, monospace; font-size: 0.9em; min-width: min(12em, 20vw); }
@media screen and (max-width: 48rem) {
  thead, td:empty { display: none; }
  table, tbody, tr { display: block; }
  tr { padding: 0.5rem 0; border-bottom: 1px solid #8885; }
  td { display: grid; grid-template-columns: 6rem minmax(0, 1fr); gap: 0.5rem; padding: 0.1rem 0; border: 0; }
  td::before { content: attr(data-label); font: 0.85rem/1.7 system-ui, sans-serif; opacity: 0.7; }
}
@media print {
  :root { font-size: 9pt; }
  body { margin: 0; padding: 0; }
  tr { break-inside: avoid; }
  h2, h3 { break-after: avoid; }
}
`;

const escaped = (text: string): string =>
  withVisibleDirection(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/** One page that loads nothing and runs nothing. */
export const exportHtml: Exporter = (contract, { coverage }) => {
  coverage.keepEverything();
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(`${contract.title ?? contract.id} ${contract.version}`)}</title>
<style>${style}</style>
</head>
<body>
<main>
${outline(contract).map(blockHtml).join('\n')}
</main>
</body>
</html>
`;
};

function blockHtml(block: Block): string {
  if (block.kind === 'heading') return `<h${block.level}>${escaped(block.text)}</h${block.level}>`;
  if (block.kind === 'paragraph') return `<p>${escaped(block.text)}</p>`;
  const header = block.header.map((cell) => `<th scope="col">${escaped(cell)}</th>`).join('');
  const cell = (text: string, index: number): string =>
    `<td data-label="${escaped(String(block.header[index]))}">${escaped(text)}</td>`;
  const rows = block.rows.map((row) => `<tr>${row.map(cell).join('')}</tr>\n`);
  return `<table>\n<thead><tr>${header}</tr></thead>\n<tbody>\n${rows.join('')}</tbody>\n</table>`;
}
