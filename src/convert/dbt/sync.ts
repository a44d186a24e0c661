// Brings a dbt project's YAML in step with contracts. It changes only what differs, and keeps the project's own tests.

import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { chooseServer } from '../../contract/choose-server.ts';
import { type Column, type Contract, storedName, type Table } from '../../contract/model.ts';
import { editYaml } from '../../support/yaml/edit.ts';
import { draftContract } from '../draft.ts';
import { Coverage } from '../export/coverage.ts';
import { foldRules } from '../export/fold-rules.ts';
import { isPlainName } from '../export/names.ts';
import { sqlScope, sqlType } from '../export/sql/types.ts';
import { tablesOfProject } from '../import/dbt.ts';
import { listOf } from '../import/source.ts';
import type { Note } from '../note.ts';
import { compact, type Mapping } from '../plain-data.ts';
import { yamlText } from '../yaml-text.ts';
import { consumersOf } from './exposures.ts';
import { type DbtNodes, kindOf, readManifest, tableNames } from './manifest.ts';
import {
  type Described,
  describedIn,
  documentOf,
  hasJinja,
  isPropertiesFile,
  manifestOf,
  mappingOf,
  mappingsOf,
  type ProjectFiles,
  readTest,
  testsIn,
  type WrittenTest,
} from './properties.ts';
import { type DbtTest, freshnessOf, inert, ownTests, type TestScope, testEntry, testKey, testsOf } from './tests.ts';

export interface Synced {
  /** The new text of each file that differs, by path. */
  changed: ProjectFiles;
  /** What dbt will not check. */
  notes: Note[];
}

/** Marks the tests that sync wrote, and so may take away again. */
const ownTag = 'troth';
const isOwn = ({ config }: WrittenTest): boolean => [config.tags].flat().includes(ownTag);
const write = (mapping: Mapping): string => yamlText(mapping);

/** What the contracts ask of one relation. */
interface Wanted {
  tables: Table[];
  tests: DbtTest[];
  freshness: Mapping | undefined;
  scope: TestScope;
}

/** How the project writes tests, so that new ones look the same and suit its release of dbt. */
interface Style {
  key: string;
  isFlat: boolean;
}

function styleOf(described: Described[]): Style {
  const owners = described.flatMap(({ entry }) => [entry, ...mappingsOf(entry.columns)]);
  const tests = owners
    .flatMap(testsIn)
    .map(readTest)
    .filter((test) => Object.keys(test.arguments).length > 0);
  const isOld = owners.some((owner) => 'tests' in owner) && !owners.some((owner) => 'data_tests' in owner);
  return { key: isOld ? 'tests' : 'data_tests', isFlat: tests.length > 0 && !tests.some(({ body }) => body.arguments) };
}

/** By its name in an imported contract, by its name in dbt, or else by its name in the database. */
function findNode(nodes: DbtNodes, names: Map<string, string>, table: Table): string | undefined {
  const own = kindOf(table);
  const candidates = [...names].flatMap(([id, name]) => {
    const node = nodes.get(id);
    const fits = node && (!own || (node.resource_type === own.kind && (node.source_name ?? undefined) === own.source));
    return fits ? [{ id, names: [name, node.name, node.alias ?? node.identifier ?? node.name] }] : [];
  });
  for (const [index, wanted] of [table.name, table.name, storedName(table)].entries()) {
    const found = candidates.filter((each) => each.names[index]?.toLowerCase() === wanted.toLowerCase());
    if (found.length === 1) return found[0]?.id;
  }
  return undefined;
}

function setDescription(entry: Mapping, description: string | undefined): void {
  const isSame = String(entry.description ?? '').trim() === (inert(description) ?? '').trim();
  if (description && !isSame && !hasJinja(entry.description)) entry.description = inert(description);
}

function syncFreshness(entry: Mapping, wanted: Mapping, has: Mapping | undefined): void {
  if (isDeepStrictEqual(wanted, has)) return;
  const isOld = 'freshness' in entry || 'loaded_at_field' in entry;
  if (!isOld) entry.config = mappingOf(entry.config);
  // A null keeps the table from inheriting its source's limit.
  const unset = Object.keys(mappingOf(has?.freshness)).map((key) => [key, null]);
  const freshness = { ...Object.fromEntries(unset), ...mappingOf(wanted.freshness) };
  Object.assign(isOld ? entry : mappingOf(entry.config), { ...wanted, freshness });
}

function isSameList({ config, arguments: args }: WrittenTest, test: DbtTest): boolean {
  const isWarning = /warn/i.test(String(config.severity));
  return (
    !hasJinja(args.values) &&
    !config.error_if &&
    config.where === test.config?.where &&
    isWarning === Boolean(test.config?.severity)
  );
}

/** `has` is the table as the project's own tests and constraints describe it. */
function syncEntry(entry: Mapping, wanted: Wanted, has: Table | undefined, style: Style): void {
  const [table] = wanted.tables as [Table];
  const scope = { ...wanted.scope, coverage: new Coverage() };
  const covered = new Set(has && testsOf(has, scope).map(testKey));
  const missing = [...new Map(wanted.tests.map((test) => [testKey(test), test]))].flatMap(([key, test]) =>
    covered.has(key) ? [] : [test],
  );
  const isNamed = (written: Mapping, column: Column): boolean =>
    String(written.name).toLowerCase() === storedName(column).toLowerCase();

  setDescription(entry, wanted.tables.find(({ description }) => description)?.description);
  for (const column of wanted.tables.flatMap(({ columns }) => columns)) {
    let written = mappingsOf(entry.columns).find((each) => isNamed(each, column));
    if (!written) {
      const isEnforced = mappingOf(mappingOf(entry.config).contract).enforced === true;
      written = compact({
        name: inert(storedName(column)),
        data_type: isEnforced ? sqlType(column, scope) : undefined,
        quote: isPlainName(storedName(column)) ? undefined : true,
      });
      entry.columns = [...listOf(entry.columns), written];
    }
    setDescription(written, column.description);
  }

  for (const owner of [entry, ...mappingsOf(entry.columns)]) {
    const key = ['data_tests', 'tests'].find((each) => each in owner) ?? style.key;
    const theirs = testsIn(owner)
      .map(readTest)
      .filter((test) => !isOwn(test));
    const own = missing.filter(({ column }) => (column ? owner !== entry && isNamed(owner, column) : owner === entry));
    const added = own.flatMap((test, index) => {
      const rivals = theirs.filter(({ name }) => name === test.name);
      // A second list of values would contradict the first.
      const list = test.name === 'accepted_values' && rivals.find((rival) => isSameList(rival, test));
      if (list) {
        Object.assign(list.holder, { quote: undefined }, test.arguments);
        return [];
      }
      const needsName = rivals.length > 0 || own.findIndex(({ name }) => name === test.name) < index;
      return [testEntry(table, test, { isFlat: style.isFlat, config: { tags: [ownTag] }, needsName })];
    });
    const isAmong = (list: unknown[], test: unknown): boolean => list.some((each) => isDeepStrictEqual(each, test));
    const kept = testsIn(owner).filter((test) => !isOwn(readTest(test)) || isAmong(added, test));
    const all = [...kept, ...added.filter((test) => !isAmong(kept, test))];
    if (!isDeepStrictEqual(all, testsIn(owner))) owner[key] = all.length > 0 ? all : undefined;
  }
  if (wanted.freshness) syncFreshness(entry, wanted.freshness, has && freshnessOf(has, scope));
}

/** Give every contract of a model at once, since a test that sync wrote goes when none of them asks for it. */
export function syncProject(files: ProjectFiles, contracts: Contract[], dialect?: string): Synced {
  const nodes = readManifest(manifestOf(files, isOwn), 'dbt_project.yml');
  const names = tableNames(nodes);
  const found = tablesOfProject(nodes, []);
  const folded = foldRules(draftContract('', { tables: [...found.values()] })).tables;
  const has = new Map([...found.keys()].map((id, index) => [id, folded[index]]));
  const homes = new Map(
    [...files]
      .filter(([path]) => isPropertiesFile(path))
      .flatMap(([path, text]) =>
        describedIn(documentOf(text, path)).map((each) => [each.id, { ...each, path }] as const),
      ),
  );
  const referenceTo = (table: Table): string | undefined => {
    const node = nodes.get(findNode(nodes, names, table) ?? '');
    return node && (node.source_name ? `source('${node.source_name}', '${node.name}')` : `ref('${node.name}')`);
  };

  const [wanted, notes] = [new Map<string, Wanted>(), [] as Note[]];
  for (const contract of contracts.map((each) => foldRules(each))) {
    const context = { coverage: new Coverage(), server: chooseServer(contract, undefined), dialect };
    const scope = {
      ...sqlScope(context, 'duckdb'),
      tables: contract.tables,
      reference: referenceTo,
      hasOwnTests: true,
    };
    const synced: Table[] = [];
    for (const table of contract.tables) {
      const id = findNode(nodes, names, table);
      if (id === undefined || nodes.get(id)?.version != null) {
        const cause = id
          ? 'since its model has versions'
          : 'which is no model, seed, snapshot or source of the project';
        notes.push({ path: table.name, message: `the whole table, ${cause}` });
        continue;
      }
      synced.push(table);
      for (const column of table.columns) for (const key of typeKeys) scope.coverage.keep(column, key);
      const earlier = wanted.get(id);
      wanted.set(id, {
        tables: [...(earlier?.tables ?? []), table],
        tests: [...(earlier?.tests ?? []), ...testsOf(table, scope)],
        freshness: earlier?.freshness ?? (id.startsWith('source.') ? freshnessOf(table, scope) : undefined),
        scope: { ...scope, tables: folded },
      });
    }
    notes.push(...scope.coverage.notes({ ...contract, tables: synced }));
  }

  const style = styleOf([...homes.values()]);
  const next = new Map(files);
  const homeOf = (id: string): string => {
    const name = nodes.get(id)?.name;
    const code = [...files.keys()].find((path) => [`${name}.sql`, `${name}.py`].includes(basename(path)));
    return homes.get(id)?.path ?? String(code).replace(/\.\w+$/, '.yml');
  };
  for (const path of new Set([...wanted.keys()].map(homeOf))) {
    const ids = [...wanted.keys()].filter((id) => homeOf(id) === path);
    const before = files.get(path) ?? '';
    const text =
      Object.keys(documentOf(before, path)).length > 0 ? before : `${before.replace(/(?<=[^\n])$/, '\n')}version: 2\n`;
    const edit = (document: Mapping): void => {
      const fresh = ids.filter((id) => !homes.has(id)).map((id) => ({ name: nodes.get(id)?.name }));
      if (fresh.length > 0) document.models = [...listOf(document.models), ...fresh];
      for (const { id, entry } of describedIn(document)) {
        const own = wanted.get(id);
        if (own) syncEntry(entry, own, has.get(id), style);
      }
    };
    next.set(path, editYaml(text, path, edit, write));
  }
  const changed = new Map([...next].filter(([path, text]) => files.get(path) !== text));
  if ([...next.values()].some((text) => /\btroth_(condition|unique):/.test(text)))
    changed.set(ownTestsPath(files), ownTests);
  return { changed, notes };
}

/** Types are the model's SQL's to say, and `troth test` checks them. */
const typeKeys = ['logicalType', 'physicalType', 'precision', 'scale', 'timezone'] as const;

function ownTestsPath(files: ProjectFiles): string {
  const [folder = 'macros'] = listOf(documentOf(files.get('dbt_project.yml') ?? '', 'dbt_project.yml')['macro-paths']);
  return join(String(folder), 'troth_tests.sql');
}

/** An ODCS contract's text, with the project's exposures as its consumers. Those that are no exposure stay. */
export function withExposures(text: string, contract: Contract, files: ProjectFiles): string {
  const nodes = readManifest(manifestOf(files), 'dbt_project.yml');
  const names = tableNames(nodes);
  const tables = new Map(contract.tables.map((table) => [findNode(nodes, names, table) ?? '', table.name]));
  const exposures = consumersOf(nodes, tables, contract.tables.length === 1).map((each) => compact({ ...each }));
  const edit = (document: Mapping): void => {
    const entry = mappingsOf(document.customProperties).find(({ property }) => property === 'consumers');
    const value = [...mappingsOf(entry?.value).filter(({ through }) => !through), ...exposures];
    if (entry) entry.value = value;
    else if (value.length > 0)
      document.customProperties = [...listOf(document.customProperties), { property: 'consumers', value }];
  };
  return editYaml(text, contract.origin.location, edit, write);
}
