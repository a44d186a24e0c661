// Troth's own version and files, and its optional dependencies.

import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { driverExtras } from './driver-extras.ts';
import { TrothError } from './errors.ts';

export const trothVersion: string = manifest.version;

/** A file that ships in the package, such as `dist/cli/main.cjs` or an example. */
export function packagePath(...steps: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('troth/package.json')), ...steps);
}

/** Loads an optional peer dependency: `await loadOptional('mysql2', () => import('mysql2/promise'))`. */
export async function loadOptional<Module>(
  name: keyof typeof manifest.peerDependencies,
  load: () => Promise<Module>,
): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!code?.endsWith('MODULE_NOT_FOUND') || !message.includes(name)) throw error;
    // The newest release may be one that Troth does not support.
    const major = /\d+/.exec(manifest.peerDependencies[name])?.[0];
    const extra = Object.keys(driverExtras).find((each) => driverExtras[each]?.includes(name));
    throw new TrothError('driver-missing', `The package ${name} is needed and is not installed`, {
      hint:
        process.env.TROTH_INSTALLER === 'pip'
          ? `Install Troth's extra "${extra}", which is the wheel troth_driver_${extra}.`
          : `Install it beside troth: npm install ${name}@${major}`,
    });
  }
}
