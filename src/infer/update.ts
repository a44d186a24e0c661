// Brings a contract's text up to date with its data. Whatever a person wrote or changed stays as it is.

import { allColumns, findDeclared } from '../contract/columns.ts';
import { type Column, formatPath, isSensitive, storedName } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import type { Note } from '../convert/note.ts';
import type { Mapping } from '../convert/plain-data.ts';
import { flowText, wholeLine, yamlText } from '../convert/yaml-text.ts';
import { TrothError } from '../support/errors.ts';
import { isRecord } from '../support/records.ts';
import { editYaml } from '../support/yaml/edit.ts';
import type { YamlNode } from '../support/yaml/node.ts';
import { parseYaml } from '../support/yaml/parse.ts';
import { profileSource } from './infer-contract.ts';
import { type InferOptions, strictnesses } from './options.ts';
import { markOf, type Starter, writeStarter } from './write-starter.ts';

export interface UpdateOptions extends InferOptions {
  /** Which of the contract's servers to read. The default is its first. */
  server?: string | undefined;
  /** Files to read in place of the server's. */
  data?: string | undefined;
}

const listed = (value: unknown): Mapping[] => (Array.isArray(value) ? value.filter(isRecord) : []);

/** A column has one inferred rule of each form, once the operator is taken into account. */
function formOf(entry: Mapping): string {
  const rule = isRecord(entry.implementation) ? entry.implementation : entry;
  return String(rule.metric ?? `${Object.keys(rule)[0]} ${Object.keys(rule).find((key) => key.startsWith('must'))}`);
}

const propertyNamed = (holder: Mapping | undefined, name: string): Mapping | undefined =>
  listed(holder?.properties).find((property) => String(property.name).toLowerCase() === name.toLowerCase());

const nameInData = ({ name, physicalName }: Mapping): string => String(physicalName ?? name);

/** Rewrites the lines of the unedited rules of a table or column, and of those under it. A rule that is no longer inferred goes. */
function refresh(
  node: YamlNode<Mapping>,
  fresh: Mapping | undefined,
  lines: (string | undefined)[],
  starter: Starter,
  mayShowValues: (node: Mapping) => boolean,
): void {
  if (!fresh || node.value.logicalType !== fresh.logicalType) return;
  const own = node.at(['quality']);
  const entries = Array.isArray(own.value) ? own.value.map((_, index) => own.at([index]) as YamlNode<Mapping>) : [];
  for (const entry of entries) {
    const at = (entry.place.line ?? 0) - 1;
    const [, start, rule = '', mark, rest] =
      /^(\s*- )(\{.*\})\s+# .*?(\(inferred \w{4}\))(.*)$/s.exec(lines[at] ?? '') ?? [];
    if (mark !== markOf(rule)) continue;
    const next = listed(fresh.quality).find(
      (each) => starter.comments.has(each) && formOf(each) === formOf(entry.value),
    );
    const isShown = mayShowValues(node.value) || /nullValues|varies/.test(formOf(entry.value));
    if (next && isShown) lines[at] = `${start}${flowText(next)}  # ${starter.comments.get(next)?.[wholeLine]}${rest}`;
    // A remark after the mark makes the line a person's.
    else if (!next && rest?.trim() === '') lines[at] = undefined;
  }
  if (entries.length > 0 && entries.every(({ place }) => lines[(place.line ?? 0) - 1] === undefined)) {
    const at = (own.place.line ?? 0) - 1;
    lines[at] = lines[at]?.replace(/quality:/, 'quality: []');
  }
  for (const [index, property] of listed(node.value.properties).entries())
    refresh(
      node.at(['properties', index]) as YamlNode<Mapping>,
      propertyNamed(fresh, nameInData(property)),
      lines,
      starter,
      (each) => mayShowValues(node.value) && mayShowValues(each),
    );
}

function addColumns(holder: Mapping, fresh: Mapping | undefined): void {
  const properties = listed(holder.properties);
  for (const property of listed(fresh?.properties)) {
    const known = properties.find((each) => nameInData(each).toLowerCase() === String(property.name).toLowerCase());
    if (known?.properties) addColumns(known, property);
    if (known) continue;
    // The key is the contract's own.
    delete property.primaryKey;
    delete property.primaryKeyPosition;
    holder.properties ??= [];
    (holder.properties as Mapping[]).push(property);
  }
}

function differences(table: string, known: Column[], seen: Column[]): Note[] {
  return known.flatMap((column): Note[] => {
    const path = formatPath([table, column.name]);
    const found = findDeclared(seen, storedName(column));
    if (!found) return [{ path, message: 'is no longer in the data; remove it if that is intended' }];
    const isOther = column.logicalType && found.logicalType && column.logicalType !== found.logicalType;
    return isOther
      ? [{ path, message: `now looks like ${found.logicalType}, so its rules were left as they are` }]
      : [];
  });
}

/**
 * Adds the data's new columns to an ODCS contract, and refreshes the inferred rules that nobody has edited.
 *
 * @example
 * const { text } = await updateContract(readFileSync('orders.odcs.yaml', 'utf8'), 'orders.odcs.yaml');
 */
export async function updateContract(
  text: string,
  file: string,
  options: UpdateOptions = {},
): Promise<{ text: string; notes: Note[] }> {
  const contract = parseContract(text, { location: file });
  if (contract.origin.format !== 'odcs')
    throw new TrothError('not-supported', 'Only an ODCS contract can be updated', {
      place: { file },
      hint: 'Convert it with troth export odcs.',
    });
  const recorded = strictnesses.find((each) => new RegExp(`^# Inferred by .* --strictness ${each}`, 'm').test(text));
  const strictness = options.strictness ?? recorded ?? 'normal';
  const { draft, inferred, notes } = await profileSource(
    { contract, server: options.server, data: options.data },
    { ...options, as: 'odcs', strictness },
  );
  const starter = writeStarter(draft, inferred, 'odcs', strictness);
  const freshTable = ({ name }: Mapping): Mapping | undefined =>
    listed(starter.document.schema).find((table) => table.name === name);

  const root = parseYaml(text, file) as YamlNode<Mapping>;
  const lines: (string | undefined)[] = text.split('\n');
  const hidden = new Set(
    contract.tables.flatMap(({ columns }) =>
      allColumns(columns).flatMap(({ column }) =>
        column.classification && isSensitive(column) ? column.classification : [],
      ),
    ),
  );
  for (const [index, table] of listed(root.value.schema).entries()) {
    const fresh = freshTable(table);
    refresh(
      root.at(['schema', index]) as YamlNode<Mapping>,
      fresh && { ...fresh, logicalType: table.logicalType },
      lines,
      starter,
      ({ classification }) => !hidden.has(String(classification)),
    );
  }
  const updated = editYaml(
    lines.filter((line) => line !== undefined).join('\n'),
    file,
    (document) => {
      for (const table of listed(document.schema)) addColumns(table, freshTable(table));
    },
    (mapping) => yamlText(mapping, [], starter.comments),
  );
  parseContract(updated, { location: file });
  const changed = inferred.flatMap(({ table }) =>
    differences(table.name, contract.tables.find(({ name }) => name === table.name)?.columns ?? [], table.columns),
  );
  return { text: updated, notes: [...notes, ...changed] };
}
