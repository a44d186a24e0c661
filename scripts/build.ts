import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type BuildOptions, build, transform } from 'esbuild';

type Dependencies = Record<string, string> | undefined;
const manifest: { dependencies: Dependencies; peerDependencies: Dependencies } = JSON.parse(
  readFileSync('package.json', 'utf8'),
);

// Resolving these file by file costs more than a small check takes, so they go into the bundles.
const onTheFastPath = new Set([
  '@duckdb/node-api',
  '@eslint-community/regexpp',
  '@exodus/bytes',
  'commander',
  'csv-parse',
  'croner',
  'hyparquet',
  'js-yaml',
  'kysely',
  'picomatch',
  'semver',
  'undici',
  'zod',
  'zstddec',
]);

const shared: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
    (name) => !onTheFastPath.has(name),
  ),
};

const commands = readdirSync('src/cli/commands')
  .filter((file) => file.endsWith('.ts'))
  .map((file) => `src/cli/commands/${file}`);

const forCommandLine: BuildOptions = {
  outdir: 'dist/cli',
  outbase: 'src/cli',
  outExtension: { '.js': '.cjs' },
  minifyWhitespace: true,
  minifySyntax: true,
  define: { 'import.meta.url': '__filename' },
};

/** Split at each `await import()`, so that a run loads only what it uses. CommonJS starts faster, but cannot be split. */
async function buildCommands(): Promise<void> {
  const { outputFiles } = await build({
    ...shared,
    ...forCommandLine,
    entryPoints: [...commands, 'src/cli/worker.ts', 'src/cli/python-worker.ts'],
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    write: false,
  });
  await Promise.all(
    outputFiles.map(async ({ path, text }) => {
      const { code } = await transform(text, {
        sourcefile: 'chunk.mjs',
        format: 'cjs',
        minifyWhitespace: true,
        supported: { 'dynamic-import': false },
      });
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, `'use strict';${code}`);
    }),
  );
}

rmSync('dist/cli', { recursive: true, force: true });
rmSync('dist/sdk', { recursive: true, force: true });
await Promise.all([
  build({ ...shared, ...forCommandLine, entryPoints: ['src/cli/main.ts'], format: 'cjs' }),
  buildCommands(),
  build({
    ...shared,
    entryPoints: ['src/scan/prefilter/worker.ts'],
    outfile: 'dist/scan-worker.cjs',
    minifyWhitespace: true,
    supported: { 'dynamic-import': false },
  }),
  build({
    ...shared,
    entryPoints: ['src/index.ts'],
    outdir: 'dist/sdk',
    minifyWhitespace: true,
    minifySyntax: true,
    format: 'esm',
    splitting: true,
    banner: {
      js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
    },
  }),
  build({
    entryPoints: ['integrations/airflow/view/main.tsx'],
    outfile: 'integrations/airflow/src/troth_provider/static/view.js',
    bundle: true,
    minify: true,
    alias: { 'hono/jsx/jsx-runtime': 'hono/jsx/dom/jsx-runtime' },
    logLevel: 'warning',
  }),
]);
