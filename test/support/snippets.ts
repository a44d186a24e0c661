import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Page } from 'playwright-core';
import { cleanEnv, folderWith, projectRoot } from './cli.ts';

const runners = {
  curl: ['sh', 'example.sh'],
  psql: ['sh', 'example.sh'],
  Python: ['python3', 'example.py'],
  TypeScript: [join(projectRoot, 'node_modules/.bin/tsx'), 'example.mts'],
};

/** Runs each example on the page as it is shown, and gives what it printed under `Card: language`. */
export async function runSnippets(page: Page, token: string, only?: string): Promise<Record<string, string>> {
  const snippets = await page
    .locator('pre[data-language]')
    .evaluateAll((all) =>
      all.map((pre) => [pre.closest('.card').querySelector('h2').textContent, pre.dataset.language, pre.textContent]),
    );
  const printed = {};
  for (const [card, language, code] of snippets.filter(([card]) => card === (only ?? card))) {
    const [program, file] = runners[language];
    const cwd = folderWith({ [file]: code });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(projectRoot, join(cwd, 'node_modules/troth'));
    const env = { ...cleanEnv, TROTH_TOKEN: token };
    printed[`${card}: ${language}`] = (await promisify(execFile)(program, [file], { cwd, env })).stdout;
  }
  return printed;
}
