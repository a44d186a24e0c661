// Translates the sections of a SodaCL file.

import { foldName } from '../../support/names.ts';
import { isRecord } from '../../support/records.ts';
import { isSodaContract, translateSodaContract } from './soda-contract.ts';
import { type Surroundings, tableName, translateCheck } from './sodacl-check.ts';
import { withVariablesFilled } from './sodacl-variables.ts';
import type { Mapping, Translation } from './translation.ts';

interface Section {
  header: string;
  /** `checks`, `filter`, `configurations` or `each`. Unset for any other section. */
  kind: string | undefined;
  table: string | undefined;
  filterName: string | undefined;
  body: unknown;
}

function sectionOf([header, body]: [string, unknown]): Section {
  const [, kind, table, filterName] =
    /^(?:for )?(checks|filter|configurations|each)(?: (?:for )?(.+?)(?: \[(.+)\])?)?$/.exec(header) ?? [];
  return { header, kind, table: table && tableName(table), filterName, body };
}

/** The tables that a `for each` lists. Only a database can say which ones a wildcard stands for. */
function listedTables({ datasets, tables = datasets }: Mapping): string[] | undefined {
  const entries = [tables ?? []].flat().map((entry) => {
    // What stands before a dot is the data source.
    const [, verb, name = ''] = /^(?:(include|exclude)\s+)?(?:[^.]*\.)?(.*)$/.exec(String(entry)) ?? [];
    return { isExcluded: verb === 'exclude', name };
  });
  if (entries.length === 0 || entries.some(({ name }) => /[%*]/.test(name))) return undefined;
  const excluded = new Set(entries.flatMap(({ isExcluded, name }) => (isExcluded ? foldName(name) : [])));
  return entries.flatMap(({ name }) => (excluded.has(foldName(name)) ? [] : name));
}

function translateSection(section: Section, sections: Section[], keepsVariables: boolean): Translation[] {
  const { header: label, kind, filterName, body } = section;
  const bodyOf = (wanted: string, table: string | undefined, name?: string): Mapping => {
    const found = sections.find((each) => each.kind === wanted && each.table === table && each.filterName === name);
    return isRecord(found?.body) ? found.body : {};
  };
  const translateAll = (checks: unknown[], table: string | undefined, filter?: unknown): Translation[] => {
    const around: Surroundings = { table, filter, configurations: bodyOf('configurations', table), keepsVariables };
    return checks.flatMap((check) => translateCheck(check, around));
  };
  if (kind === 'filter' || kind === 'configurations') return [];
  if (kind === 'each' && /^for each (dataset|table) /.test(label) && isRecord(body)) {
    const [tables, { checks }] = [listedTables(body), body];
    if (!tables || !Array.isArray(checks))
      return [{ label, obstacle: 'only a plain list of datasets has an equivalent' }];
    return tables.flatMap((table) => translateAll(checks, table));
  }
  if (kind !== 'checks' || !Array.isArray(body)) return [{ label, obstacle: 'this section has no equivalent' }];
  // A rule needs a table, though the queries under a bare `checks` name their own.
  const table = section.table ?? sections.find((each) => each.kind === 'checks' && each.table)?.table;
  const filter = filterName && bodyOf('filter', table, filterName).where;
  if (filterName && !filter) return [{ table, label, obstacle: `the filter ${filterName} is not in the file` }];
  return translateAll(body, table, filter);
}

/**
 * Takes a SodaCL file, a list of checks, one check, or a contract of Soda 4.
 * `keepsVariables` says that the rules are for a contract that fills in `${VARIABLES}`.
 */
export function translateSodaCl(document: unknown, keepsVariables = false): Translation[] {
  if (isSodaContract(document)) return translateSodaContract(document);
  const isFile = isRecord(document) && Object.keys(document).some((key) => /^(checks|for each)\b/.test(key));
  if (!isFile) return [document].flat().flatMap((check) => translateCheck(check));
  const sections = Object.entries(withVariablesFilled(document)).map(sectionOf);
  return sections.flatMap((section) => translateSection(section, sections, keepsVariables));
}
