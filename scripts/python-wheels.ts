// Builds the wheels: Troth with its JavaScript, the Airflow provider, and one for each optional driver.
// They hold this machine's native modules, so each platform builds its own.

import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { builtInExtras, driverExtras } from '../src/support/driver-extras.ts';

interface Manifest {
  version: string;
  libc?: string[];
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

const root = fileURLToPath(new URL('..', import.meta.url));
const manifestIn = (folder: string): Manifest => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
const { version, dependencies = {} } = manifestIn(root);

/** The oldest systems that Node's own wheels run on. */
const platforms: Record<string, string> = {
  'linux x64': 'manylinux_2_28_x86_64',
  'linux arm64': 'manylinux_2_28_aarch64',
  'darwin x64': 'macosx_13_0_x86_64',
  'darwin arm64': 'macosx_13_0_arm64',
  'win32 x64': 'win_amd64',
};

const unneeded = /\.(map|d\.[cm]?ts|bytecode|pyc)$|^\.env$|^\.troth$|^node_modules$/;

export const wheelNames: string[] = ['troth', 'airflow', ...Object.keys(driverExtras)];

function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return unneeded.test(entry.name) ? [] : entry.isDirectory() ? filesIn(path) : [path];
  });
}

function installedFolder(name: string, from: string): string | undefined {
  const folder = join(from, 'node_modules', name);
  if (existsSync(folder)) return folder;
  return resolve(from) === resolve(root) ? undefined : installedFolder(name, dirname(from));
}

/** The files of these packages and of all that they need, as `npm ci` installed them. */
function packageFiles(names: string[]): string[] {
  const folders = new Set<string>();
  const visit = (name: string, from: string, isOptional: boolean): void => {
    const folder = installedFolder(name, from);
    if (!folder && !isOptional) throw new Error(`${name} is not installed. Run npm ci`);
    if (!folder || folders.has(folder) || name.startsWith('@types/')) return;
    const manifest = manifestIn(folder);
    if (manifest.libc?.includes('musl') || name.endsWith('-musl')) return;
    folders.add(folder);
    const { optionalDependencies: optional = {}, peerDependencies: peers = {}, peerDependenciesMeta: meta } = manifest;
    const needed = [
      ...Object.keys({ ...manifest.dependencies, ...optional }),
      ...Object.keys(peers).filter((peer) => !meta?.[peer]?.optional),
    ];
    for (const next of needed) visit(next, folder, next in optional || next in peers);
  };
  for (const name of names) visit(name, root, false);
  return [...folders].flatMap(filesIn);
}

const placedUnder = (folder: string, files: string[]): Record<string, string> =>
  Object.fromEntries(files.map((file) => [file, `${folder}/${relative(root, file).split(sep).join('/')}`]));

function trothPlan(): object {
  const own = [
    ...['package.json', 'LICENSE'].map((file) => join(root, file)),
    ...['dist', 'schemas', 'runners', 'examples']
      .flatMap((folder) => filesIn(join(root, folder)))
      .filter((file) => !['sdk', 'types'].some((folder) => file.startsWith(join(root, 'dist', folder) + sep))),
  ];
  const drivers = Object.keys(driverExtras).map((extra) => [extra, [`troth-driver-${extra}==${version}`]]);
  return {
    extras: Object.fromEntries([...builtInExtras.map((extra) => [extra, []]), ...drivers]),
    files: placedUnder('troth/_runtime', [...own, ...packageFiles(Object.keys(dependencies))]),
  };
}

function writeDriverProject(extra: string, folder: string): void {
  mkdirSync(folder);
  copyFileSync(join(root, 'integrations/python/hatch_build.py'), join(folder, 'hatch_build.py'));
  writeFileSync(
    join(folder, 'pyproject.toml'),
    `[project]
name = "troth-driver-${extra}"
version = "${version}"
description = "The npm packages behind Troth's ${extra} extra, each under its own licence"

[tool.hatch.build.targets.wheel]
bypass-selection = true

[tool.hatch.build.targets.wheel.hooks.custom]
`,
  );
}

/** `python` must have hatchling. The JavaScript must have been built. */
export function buildWheels(names: string[], output: string, python: string): void {
  const platform = platforms[`${process.platform} ${process.arch}`];
  if (!platform) throw new Error(`No wheel is built for ${process.platform} on ${process.arch}`);
  const scratch = mkdtempSync(join(tmpdir(), 'troth-wheels-'));
  const hatch = (project: string, plan: object = {}): void => {
    const env = { ...process.env, TROTH_WHEEL_PLAN: join(scratch, 'plan.json'), PYTHONDONTWRITEBYTECODE: '1' };
    writeFileSync(env.TROTH_WHEEL_PLAN, JSON.stringify({ version, platform, ...plan }));
    const args = ['-m', 'hatchling', 'build', '--target', 'wheel', '--directory', resolve(output)];
    execFileSync(python, args, { cwd: project, env, stdio: ['ignore', 'inherit', 'inherit'] });
  };
  try {
    for (const name of names) {
      const packages = driverExtras[name];
      if (name === 'troth') hatch(join(root, 'integrations/python'), trothPlan());
      else if (name === 'airflow') hatch(join(root, 'integrations/airflow'));
      else if (!packages) throw new Error(`There is no wheel "${name}". Choose from ${wheelNames.join(', ')}`);
      else {
        writeDriverProject(name, join(scratch, name));
        hatch(join(scratch, name), { files: placedUnder(`troth_drivers/${name}`, packageFiles(packages)) });
      }
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
