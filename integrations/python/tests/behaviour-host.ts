import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { TestEngine } from '../../../test/engines/test-engine.ts';
import { packageFolder, sourceEnv, toolsBin } from './environment.ts';

export const notFromPython = { explaining: 'Only the command explains' };
export const ofFrames = {
  lacks: { ...notFromPython, 'declared keys': 'A frame has none' },
  missingTable: /No data was given for makres/,
};

/** An engine whose tables a Python process holds, as `kind` says. */
export function openHost(kind: string, address: object = {}) {
  const script = join(packageFolder, 'tests/behaviour_host.py');
  const host = spawn(join(toolsBin(), 'python'), [script, kind, JSON.stringify(address)], { env: sourceEnv });
  const lines = createInterface({ input: host.stdout })[Symbol.asyncIterator]();
  let output = '';
  host.stderr.on('data', (text) => {
    output += text;
  });
  async function ask(...request: unknown[]) {
    host.stdin.write(`${JSON.stringify(request)}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (!line.value.startsWith('reply ')) output += `${line.value}\n`;
      else {
        const { result, error } = JSON.parse(line.value.slice('reply '.length));
        if (error) throw new Error(error);
        return result;
      }
    }
    throw new Error(`Python ended. ${output.slice(-3000)}`);
  }
  const engine: TestEngine = {
    server: { type: 'custom' },
    env: {},
    run: (sql) => ask('run', sql),
    close: () => Promise.all([once(host, 'close'), host.stdin.end()]),
    caller: { test: (document, options) => ask('test', document, options), infer: (tables) => ask('infer', tables) },
  };
  return { ...engine, ask, output: () => output };
}
