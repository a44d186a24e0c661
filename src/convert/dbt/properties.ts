// Reads a dbt project's own files, without dbt, into the shape of its manifest.

import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isSkippedFolder } from '../../contract-files/find-contracts.ts';
import { walkFolder } from '../../storage/walk-folder.ts';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { listOf, textOf } from '../import/source.ts';
import type { Mapping } from '../plain-data.ts';

/** Texts by path. */
export type ProjectFiles = Map<string, string>;

export const mappingOf = (value: unknown): Mapping => (isRecord(value) ? value : {});
export const mappingsOf = (value: unknown): Mapping[] => listOf(value).filter(isRecord);
export const hasJinja = (value: unknown): boolean => /\{[{%]/.test(String(value));

/** The files in the folders that `dbt_project.yml` names, by path from the project. */
export function readProjectFiles(folder: string): ProjectFiles {
  const settingsFile = join(folder, 'dbt_project.yml');
  if (!existsSync(settingsFile)) {
    throw new TrothError('dbt-project-missing', `There is no dbt_project.yml in ${folder}`);
  }
  const settings = mappingOf(parseYaml(readFileSync(settingsFile, 'utf8'), settingsFile).value);
  const roots = ['model', 'seed', 'snapshot'].flatMap((kind) => settings[`${kind}-paths`] ?? `${kind}s`).map(String);
  const paths = roots
    .filter((root) => existsSync(join(folder, root)))
    .flatMap((root) =>
      walkFolder(join(folder, root), { skipsFolder: isSkippedFolder }).map((path) => join(root, path)),
    );
  const wanted = ['dbt_project.yml', ...paths.filter((path) => /\.(ya?ml|sql|py|md)$/.test(path)).sort()];
  return new Map(wanted.map((path) => [path, readFileSync(join(folder, path), 'utf8')]));
}

/** A properties file may be empty. */
export function documentOf(text: string, file: string): Mapping {
  return /^[^#\n]*\w/m.test(text.replace(/#.*/g, '')) ? mappingOf(parseYaml(text, file).value) : {};
}

export const isPropertiesFile = (path: string): boolean => /\.ya?ml$/.test(path) && path !== 'dbt_project.yml';

/** A model, seed, snapshot or source's table, as a file describes it. */
export interface Described {
  id: string;
  kind: string;
  entry: Mapping;
  source?: Mapping;
}

export function describedIn(document: Mapping): Described[] {
  return [
    ...['model', 'seed', 'snapshot'].flatMap((kind) =>
      mappingsOf(document[`${kind}s`]).map((entry) => ({ id: `${kind}.${entry.name}`, kind, entry })),
    ),
    ...mappingsOf(document.sources).flatMap((source) =>
      mappingsOf(source.tables).map((entry) => ({
        id: `source.${source.name}.${entry.name}`,
        kind: 'source',
        entry,
        source,
      })),
    ),
  ];
}

/** A model with versions is a relation for each. A version has the columns that it takes from the model, and its own. */
function versionsOf(described: Described): Described[] {
  const { versions, ...model } = described.entry;
  const all = mappingsOf(versions);
  if (all.length === 0) return [described];
  const latest = model.latest_version ?? Math.max(...all.map(({ v }) => Number(v)));
  return all.map((version) => {
    const own = mappingsOf(version.columns);
    const { include = 'all', exclude } = own.find(({ name }) => name === undefined) ?? {};
    const replaced = [...listOf(exclude), ...own.map(({ name }) => name)];
    const taken = mappingsOf(model.columns).filter(
      ({ name }) => (!Array.isArray(include) || include.includes(name)) && !replaced.includes(name),
    );
    const config = { alias: `${model.name}_v${version.v}`, ...mappingOf(model.config), ...mappingOf(version.config) };
    const entry = { ...model, ...version, latest_version: latest, config, columns: [...taken, ...own] };
    return { ...described, id: `${described.id}.v${version.v}`, entry };
  });
}

/** The names by which files and `ref` may call a relation, that of its own file first. */
function namesOf({ name, v, defined_in, latest_version }: Mapping): string[] {
  if (v === undefined) return [String(name)];
  return [String(defined_in ?? `${name}_v${v}`), ...(String(v) === String(latest_version) ? [String(name)] : [])];
}

export interface WrittenTest {
  /** Without its package. */
  name: string;
  arguments: Mapping;
  config: Mapping;
  /** The mapping that holds the arguments. */
  holder: Mapping;
  body: Mapping;
}

const configKeys = ['severity', 'where', 'error_if', 'warn_if', 'tags', 'meta', 'enabled', 'limit', 'store_failures'];

/** dbt takes a test as a name, as `name: {…}` or with `test_name`, and its arguments with or without `arguments`. */
export function readTest(written: unknown): WrittenTest {
  const [first = [String(written), {}]] = Object.entries(mappingOf(written));
  const [name, body] = mappingOf(written).test_name ? [mappingOf(written).test_name, written] : first;
  const { arguments: nested, config, name: _name, test_name: _test, description: _about, ...rest } = mappingOf(body);
  const part = (isConfig: boolean): Mapping =>
    Object.fromEntries(Object.entries(rest).filter(([key]) => configKeys.includes(key) === isConfig));
  return {
    name: String(name).replace(/.*\./, ''),
    arguments: { ...part(false), ...mappingOf(nested) },
    config: { ...part(true), ...mappingOf(config) },
    holder: isRecord(nested) ? nested : mappingOf(body),
    body: mappingOf(body),
  };
}

export const testsIn = (owner: Mapping): unknown[] => listOf(owner.data_tests ?? owner.tests);

const callPattern = /\b(ref|source)\s*\(\s*['"]([^'"]+)['"](?:\s*,\s*['"]([^'"]+)['"])?/g;

/** `skips` leaves tests out. */
export function manifestOf(files: ProjectFiles, skips: (test: WrittenTest) => boolean = () => false): Mapping {
  const documents = [...files].flatMap(([path, text]) =>
    isPropertiesFile(path) || files.size === 1 ? [documentOf(text, path)] : [],
  );
  const described = documents.flatMap(describedIn).flatMap(versionsOf);
  const code = new Map(
    [...files].flatMap(([path, text]) =>
      /\.(sql|py)$/.test(path) ? [[basename(path).replace(/\.\w+$/, ''), text]] : [],
    ),
  );
  const blocks = new Map(
    [...files.values()].flatMap((text) =>
      [...text.matchAll(/\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs/gs)].map(([, name, body]) => [
        name,
        body?.trim(),
      ]),
    ),
  );
  const prose = (value: unknown): string | undefined => {
    const text = textOf(value)?.replace(
      /\{\{\s*doc\(['"](\w+)['"]\)\s*\}\}/g,
      (call, name) => blocks.get(name) ?? call,
    );
    return hasJinja(text?.replaceAll("{{ '{' }}", '')) ? undefined : text?.replaceAll("{{ '{' }}", '{');
  };
  const idsByName = new Map(
    described.flatMap(({ id, entry, source }) => (source ? [] : namesOf(entry).map((name) => [name, id] as const))),
  );
  const dependenciesIn = (text = ''): { nodes: string[] } => ({
    nodes: [...text.matchAll(callPattern)].map(([, call, first = '', second]) =>
      call === 'source' ? `source.${first}.${second}` : (idsByName.get(second ?? first) ?? `model.${second ?? first}`),
    ),
  });
  const [nodes, sources]: [Mapping, Mapping] = [{}, {}];

  for (const [name, text] of code) {
    const isSnapshot = /\{%-?\s*snapshot\s/.test(text);
    const id = idsByName.get(name) ?? `model.${name}`;
    if (!isSnapshot) nodes[id] = { resource_type: 'model', name, depends_on: dependenciesIn(text) };
  }
  for (const { id, kind, entry, source } of described) {
    const sql = source
      ? undefined
      : namesOf(entry)
          .map((name) => code.get(name))
          .find(Boolean);
    const inSql = (key: string): string | undefined =>
      new RegExp(`config\\s*\\([^}]*?\\b${key}\\s*=\\s*['"]([^'"]+)['"]`).exec(sql ?? '')?.[1];
    // The table's setting wins over its source's, and a `config` over the older place beside it.
    const setting = (key: string): unknown =>
      [mappingOf(entry.config), entry, mappingOf(source?.config), source ?? {}].find((own) => key in own)?.[key];
    const tagsOf = (own: Mapping): string[] => [own.tags ?? [], mappingOf(own.config).tags ?? []].flat().map(String);
    const inherited = mappingOf(mappingOf(source?.config).freshness ?? source?.freshness);
    const columns = mappingsOf(entry.columns).filter(({ name }) => name !== undefined);
    (source ? sources : nodes)[id] = {
      resource_type: kind,
      name: String(entry.name),
      alias: source ? undefined : (inSql('alias') ?? prose(setting('alias'))),
      version: entry.v,
      latest_version: entry.latest_version,
      identifier: prose(entry.identifier),
      source_name: source && String(source.name),
      schema: source && prose(source.schema ?? source.name),
      description: prose(entry.description),
      tags: tagsOf(entry),
      meta: mappingOf(setting('meta')),
      group: textOf(setting('group')),
      constraints: entry.constraints,
      config: { materialized: inSql('materialized') ?? textOf(setting('materialized')) },
      loaded_at_field: textOf(setting('loaded_at_field')),
      freshness: setting('freshness') && { ...inherited, ...mappingOf(setting('freshness')) },
      depends_on: dependenciesIn(sql),
      columns: Object.fromEntries(
        columns.map((column) => [
          column.name,
          { ...column, name: String(column.name), description: prose(column.description), tags: tagsOf(column) },
        ]),
      ),
    };
    for (const [place, owner] of [entry, ...columns].entries()) {
      for (const [index, test] of testsIn(owner).map(readTest).entries()) {
        if (test.config.enabled === false || skips(test)) continue;
        const column = owner === entry ? undefined : String(owner.name);
        nodes[`test.${id}.${place}.${index}`] = {
          resource_type: 'test',
          name: textOf(test.body.name) ?? [test.name, entry.name, column].filter(Boolean).join('_'),
          attached_node: id,
          column_name: column,
          config: test.config,
          test_metadata: { name: test.name, kwargs: test.arguments },
          depends_on: dependenciesIn(textOf(test.arguments.to)),
        };
      }
    }
  }
  const others = (kind: string): Mapping =>
    Object.fromEntries(
      documents
        .flatMap((document) => mappingsOf(document[`${kind}s`]))
        .map(({ name, label, type, url, owner, depends_on }) => [
          `${kind}.${name}`,
          {
            resource_type: kind,
            name,
            label,
            type,
            url: prose(url),
            owner,
            depends_on: dependenciesIn(listOf(depends_on).join()),
          },
        ]),
    );
  return { nodes, sources, exposures: others('exposure'), groups: others('group') };
}
