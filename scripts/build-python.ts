// `npm run build:python [NAME…]`: writes the wheels, or only those named, to dist-python/.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildWheels, wheelNames } from './python-wheels.ts';

const names = process.argv.slice(2);
const isWindows = process.platform === 'win32';
const environment = mkdtempSync(join(tmpdir(), 'troth-hatchling-'));
const python = join(environment, isWindows ? 'Scripts/python.exe' : 'bin/python');
try {
  execFileSync(isWindows ? 'python' : 'python3', ['-m', 'venv', environment], { stdio: 'inherit' });
  execFileSync(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', 'hatchling'], {
    stdio: 'inherit',
  });
  rmSync('dist-python', { recursive: true, force: true });
  buildWheels(names.length > 0 ? names : wheelNames, 'dist-python', python);
} finally {
  rmSync(environment, { recursive: true, force: true });
}
