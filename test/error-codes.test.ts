import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findErrors } from '../scripts/error-codes/find-errors.ts';
import { currentPage, pagePath, renderPage } from '../scripts/error-codes/page.ts';
import { projectRoot } from './support/cli.ts';

test('the index of error codes is up to date (run: npm run error-codes)', () => {
  expect(readFileSync(join(projectRoot, pagePath), 'utf8')).toBe(currentPage(projectRoot));
});

test('codes are found through constants, branches, helpers, subclasses and methods', () => {
  const errors = findErrors({
    'a.ts': `
      const code = 'from-constant';
      new TrothError(code, \`No file \${path}\`);
      new TrothError(isLate ? 'late' : 'early', 'Wrong time');
      export const refuse = (role: string, why: string) => new TrothError(\`\${role}-null\`, \`Refused: \${why}\`);
      class Locked extends TrothError { constructor() { super('locked', 'It is locked'); } }
      class Findings { warn(code: string, message: string) { this.all.push({ code, message }); } }`,
    'b.tsx': `
      import { refuse } from './a.ts';
      refuse('key', 'it is empty');
      findings.warn('old-key', 'The key is old');
      console.warn('Not a code', <b />);`,
    'c.ts': `refuse('other', 'another function of that name');`,
  });
  expect(errors.map(({ code, message }) => `${code}: ${message}`).sort()).toEqual([
    'early: Wrong time',
    'from-constant: No file …',
    'key-null: Refused: it is empty',
    'late: Wrong time',
    'locked: It is locked',
    'old-key: The key is old',
  ]);
});

test('explanations are kept, new codes need none, and removed codes go', () => {
  const page = '# Codes\n\n## gone\n\nOld.\n\n## kept\n\nDo this.\n\n- `An old message`\n';
  const errors = [
    { code: 'kept', message: 'A new message' },
    { code: 'added', message: 'Run `troth` again' },
  ];
  expect(renderPage(errors, page)).toBe(
    '# Codes\n\n## added\n\n- `` Run `troth` again ``\n\n## kept\n\nDo this.\n\n- `A new message`\n',
  );
});
