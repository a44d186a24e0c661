import { spawn } from 'node:child_process';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'vitest';
import { cleanEnv, folderWith, projectRoot, trothBin } from '../support/cli.ts';
import { pages } from '../support/doc-pages.ts';

/** A page's `sh` blocks as one script. A line that ends in `# exits N` must exit so, and any other with 0. */
function scriptOf(markdown: string) {
  const blocks = [...markdown.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block);
  return blocks.join('').replace(/^(.*?) +# exits (\d)$/gm, 'code=0; $1 || code=$$?; [ $$code = $2 ]');
}

describe.concurrent('the commands in the docs run', () => {
  test.for(pages.filter(({ markdown }) => scriptOf(markdown)))(
    '$page',
    { timeout: 180_000 },
    async ({ markdown }, { expect }) => {
      const [cwd, bin] = [folderWith(), folderWith()];
      cpSync(join(projectRoot, 'examples'), join(cwd, 'examples'), { recursive: true });
      writeFileSync(join(bin, 'troth'), `#!/bin/sh\nexec "${process.execPath}" "${trothBin}" "$@"\n`, { mode: 0o755 });
      symlinkSync(process.execPath, join(bin, 'node'));
      const env = { ...cleanEnv, HOME: cwd, PATH: `${bin}${delimiter}${cleanEnv.PATH}` };
      // A page that fails half way must not leave its server running.
      const prelude = `exec 2>&1; trap 'kill $(jobs -p) 2> /dev/null || true' EXIT`;
      const shell = spawn('bash', ['-exc', `${prelude}\n${scriptOf(markdown)}`], {
        cwd,
        env,
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      const [output, code] = await Promise.all([text(shell.stdout), new Promise((done) => shell.on('close', done))]);
      expect(code, output.slice(-3000)).toBe(0);
    },
  );
});
