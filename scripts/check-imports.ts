// Lints the imports of `src/`, types included: they run down the layers, and no file reaches itself through them.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** A folder under `src/` imports only from rows below its own. */
const layers: string[][] = [
  ['cli', 'index.ts'],
  ['server', 'python'],
  ['operations'],
  ['scheduler', 'serving'],
  ['pipelines', 'products'],
  ['ingest'],
  ['sdk'],
  ['registry', 'infer', 'connections'],
  ['run', 'notify'],
  ['engines', 'reconcile', 'report', 'convert'],
  ['scan'],
  ['formats', 'store'],
  ['sql', 'contract-files'],
  ['storage', 'checks'],
  ['contract'],
  ['http', 'duckdb'],
  ['config'],
  ['support'],
];

type Graph = Map<string, string[]>;

const folderOf = (file: string): string => file.split(sep)[0] ?? file;
const rowOf = (file: string): number => layers.findIndex((row) => row.includes(folderOf(file)));

function importsOf(file: string): string[] {
  const text = readFileSync(join('src', file), 'utf8');
  const specifiers = text.match(/(?<=(?:from |import ?\(?\s*)')\.[^']+(?=')/g) ?? [];
  return specifiers.map((specifier) => join(dirname(file), specifier)).filter((path) => folderOf(path) !== '..');
}

function layerFaults(graph: Graph): string[] {
  return [...graph].flatMap(([file, imported]) => {
    if (rowOf(file) < 0) return `src/${file}: "${folderOf(file)}" is in no layer`;
    return imported
      .filter((target) => folderOf(target) !== folderOf(file) && rowOf(target) <= rowOf(file))
      .map((target) => `src/${file}: ${folderOf(file)} may not import from ${folderOf(target)} (${target})`);
  });
}

function cycleFaults(graph: Graph): string[] {
  const faults: string[] = [];
  const finished = new Set<string>();
  const visit = (file: string, trail: string[]): void => {
    if (trail.includes(file)) faults.push(`Import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' > ')}`);
    else if (!finished.has(file)) {
      for (const target of new Set(graph.get(file))) visit(target, [...trail, file]);
      finished.add(file);
    }
  };
  for (const file of graph.keys()) visit(file, []);
  return faults;
}

const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => /(?<!\.d)\.tsx?$/.test(file));
const graph: Graph = new Map(files.map((file) => [file, importsOf(file)]));
const faults = [...layerFaults(graph), ...cycleFaults(graph)];
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
