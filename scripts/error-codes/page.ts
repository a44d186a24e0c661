/** Builds the manual's index of error codes from the source, keeping the explanations already on the page. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type FoundError, findErrors } from './find-errors.ts';

export const pagePath = 'docs/error-codes.md';

/** A message that is nearly all run-time values would match no search. */
const isSearchable = (message: string): boolean => (message.match(/[A-Za-z]{2,}/g) ?? []).length >= 2;

function bullet(message: string): string {
  const line = message
    .replace(/\s+/g, ' ')
    .replace(/…(?: ?…)+/g, '…')
    .trim();
  return line.includes('`') ? `- \`\` ${line} \`\`` : `- \`${line}\``;
}

/** Headings and lists come from `errors`. The introduction and the text under each heading come from `page`. */
export function renderPage(errors: FoundError[], page: string): string {
  const [introduction = '', ...sections] = page.split(/^## /m);
  const explanations = new Map(
    sections.map((section) => {
      const [code, ...lines] = section.split('\n');
      const prose = lines.filter((line) => !line.startsWith('- `'));
      return [code, prose.join('\n').trim()];
    }),
  );
  // The page on manifests has the table of XVAL rules.
  const codes = [...new Set(errors.map(({ code }) => code))].filter((code) => !code.startsWith('XVAL-')).sort();
  const entries = codes.flatMap((code) => {
    const messages = errors.filter((error) => error.code === code).map(({ message }) => message);
    const list = [...new Set(messages.filter(isSearchable).map(bullet))].sort().join('\n');
    return [`## ${code}`, explanations.get(code), list];
  });
  return `${[introduction.trim(), ...entries].filter(Boolean).join('\n\n')}\n`;
}

/** What the page in the project at `root` should hold. */
export function currentPage(root: string): string {
  const files = readdirSync(join(root, 'src'), { recursive: true, encoding: 'utf8' });
  const sources = files
    .filter((file) => /(?<!\.d)\.tsx?$/.test(file))
    .map((file) => [file, readFileSync(join(root, 'src', file), 'utf8')]);
  return renderPage(findErrors(Object.fromEntries(sources)), readFileSync(join(root, pagePath), 'utf8'));
}
