import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from './cli.ts';

export const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(projectRoot, 'docs'), { recursive: true }).map((file) => `docs/${file}`),
]
  .filter((page) => page.endsWith('.md'))
  .map((page) => ({ page, markdown: readFileSync(join(projectRoot, page), 'utf8') }));
