// Imports a DDL script.

import type { Table } from '../../contract/model.ts';
import { draftTable, foreignKey } from '../draft.ts';
import { dialectNamed } from '../export/sql/dialects.ts';
import type { Importer } from './source.ts';
import { descriptionIn, type Script, splitType, TableDefinition } from './sql-table.ts';
import { after, dottedName, nameList, splitAt, type Token, tokenise, written } from './sql-tokens.ts';

const dialectByLook: [string, RegExp][] = [
  ['sqlserver', /^GO\s*$|\bTABLE\s+\[/im],
  ['mysql', /\bTABLE\s+(IF NOT EXISTS\s+)?`|\bENGINE\s*=\s*InnoDB/i],
  ['oracle', /\bVARCHAR2\b/i],
];

/** Reads `CREATE TABLE` and what dumps add to it later: keys, unique indexes, comments, enums and domains. */
export const importSql: Importer = ({ text, file, dialect, notes }) => {
  const script: Script = {
    text,
    file,
    backslashes: dialect
      ? /^(mysql|bigquery|databricks|clickhouse|snowflake|redshift)$/.test(dialectNamed(dialect) ?? '')
      : /\bTABLE\s+(IF NOT EXISTS\s+)?`/i.test(text),
    backslashesInNames: /^(bigquery|clickhouse)$/.test(dialectNamed(dialect) ?? ''),
    dialect: dialectNamed(dialect) ?? dialectByLook.find(([, look]) => look.test(text))?.[0],
    types: new Map(),
    note: (table, message) => notes.push({ path: table.name, message }),
  };
  const schema = new Schema(script);
  for (const statement of statements(tokenise(script))) schema.apply(statement);
  return schema.finish();
};

/** Scripts for SQL Server end a statement with `GO`, or with nothing. */
function statements(tokens: Token[]): Token[][] {
  const separated = tokens.flatMap((token, index) => {
    const end = { ...token, key: ';' };
    if (token.key === 'GO' && /^(CREATE|ALTER|SET|USE|EXEC|INSERT|DROP|IF|;)$/.test(tokens[index + 1]?.key ?? ';'))
      return [end];
    return token.key === 'CREATE' || (token.key === 'ALTER' && tokens[index + 1]?.key === 'TABLE')
      ? [end, token]
      : [token];
  });
  return splitAt(separated, ';');
}

const withoutQualifiers = (tokens: Token[]): Token[] =>
  tokens.slice(
    Math.max(
      0,
      tokens.findIndex(({ key }) => !/^(IF|NOT|EXISTS|ONLY|COLUMN)$/.test(key)),
    ),
  );

const createsTable =
  /^CREATE (OR (REPLACE|ALTER) )?((UNLOGGED|EXTERNAL|FOREIGN|TRANSIENT|ICEBERG|HYBRID|DYNAMIC|MULTISET|SET) )*TABLE /;

class Schema {
  readonly #script: Script;
  /** By the last part of the name, in lower case. */
  readonly #definitions = new Map<string, TableDefinition[]>();

  constructor(script: Script) {
    this.#script = script;
  }

  apply(tokens: Token[]): void {
    const head = `${tokens
      .slice(0, 7)
      .map(({ key }) => key)
      .join(' ')} `;
    const following = (key: string): [string[], Token[]] => dottedName(withoutQualifiers(after(tokens, key) ?? []));
    if (createsTable.test(head)) this.#create(...following('TABLE'));
    else if (head.startsWith('ALTER TABLE ')) this.#alter(...following('TABLE'), head.includes(' ONLY '));
    else if (head.startsWith('DROP TABLE ')) this.#drop(following('TABLE')[0]);
    else if (/^CREATE UNIQUE (\w+ )?INDEX /.test(head)) this.#uniqueIndex(...following('ON'));
    else if (/^COMMENT ON (TABLE|COLUMN) /.test(head))
      this.#comment(head.includes('ON TABLE'), ...dottedName(tokens.slice(3)));
    else if (/^CREATE (TYPE|DOMAIN) /.test(head)) this.#createType(...dottedName(tokens.slice(2)));
    else if (head.startsWith('ALTER DOMAIN ')) this.#alterDomain(...following('DOMAIN'));
    else if (/^CREATE (OR REPLACE )?(MATERIALIZED )?VIEW /.test(head)) {
      this.#script.note(draftTable(following('VIEW')[0].join('.')), 'a view, whose columns only the database knows');
    }
  }

  finish(): Table[] {
    const groups = [...this.#definitions.values()];
    for (const { table, qualifiedName } of groups.filter((group) => group.length > 1).flat()) {
      Object.assign(table, { physicalName: table.name, name: qualifiedName.join('_') });
    }
    return groups.flat().map(({ table, references, qualifiedName }) => {
      for (const { columns, table: targetName, targets } of references) {
        const target = this.#find(targetName, qualifiedName);
        const found =
          targets.length > 0 ? targets.map((name) => target?.findColumn(name)?.name ?? name) : target?.table.primaryKey;
        if (target && found?.length === columns.length) table.rules.push(foreignKey(columns, target.table.name, found));
        else
          this.#script.note(
            table,
            `foreign key (${columns.join(', ')}) to ${targetName.join('.')}, whose key is not in the file`,
          );
      }
      return table;
    });
  }

  #find(name: string[], near: string[] = []): TableDefinition | undefined {
    const schemaOf = (parts: string[]): string | undefined => parts.at(-2)?.toLowerCase();
    const group = this.#definitions.get(name.at(-1)?.toLowerCase() ?? '') ?? [];
    const inSchema = group.find(({ qualifiedName }) => schemaOf(qualifiedName) === (schemaOf(name) ?? schemaOf(near)));
    return inSchema ?? group.find(({ qualifiedName }) => !schemaOf(qualifiedName) || !schemaOf(name));
  }

  #drop(name: string[]): void {
    const key = name.at(-1)?.toLowerCase() ?? '';
    const others = this.#definitions.get(key)?.filter(({ qualifiedName }) => qualifiedName.join() !== name.join());
    this.#definitions.set(key, others ?? []);
  }

  #create(written: string[], [body, ...rest]: Token[]): void {
    // BigQuery quotes the whole path as one name.
    const name = written.length === 1 && this.#script.backslashes ? (written[0]?.split('.') ?? []) : written;
    const table = draftTable(name.at(-1) ?? '', { description: descriptionIn(rest) });
    const parts = body?.key === 'LIKE' ? [[body, ...rest]] : splitAt(body?.children ?? [], ',');
    if (body?.key === 'PARTITION') {
      this.#script.note(
        table,
        `a partition of ${dottedName(rest.slice(1))[0].join('.')}, whose contract covers its rows`,
      );
      return;
    }
    if ((body?.kind !== 'group' && body?.key !== 'LIKE') || rest[0]?.key === 'AS') {
      this.#script.note(table, 'a table made from a query or another table, whose columns only the database knows');
      return;
    }
    const definition = new TableDefinition(table, name, this.#script);
    const copy = (source: Token[], taken: { checks: boolean; keys: boolean }): TableDefinition | undefined => {
      const [path] = dottedName(source);
      const found = this.#find(path, name);
      if (found) definition.copy(found, taken);
      else this.#script.note(table, `the columns that it takes from ${path.join('.')}, which is not in the file`);
      return found;
    };
    for (const parent of splitAt(after(rest, 'INHERITS')?.[0]?.children ?? [], ',')) {
      copy(parent, { checks: true, keys: false })?.heirs.push(definition);
    }
    for (const [, ...source] of parts.filter(([first]) => first?.key === 'LIKE')) {
      // MySQL's form, with no brackets, takes everything.
      const includes = (what: string): boolean =>
        body.key === 'LIKE' ||
        (!after(source, 'EXCLUDING', what) &&
          Boolean(after(source, 'INCLUDING', what) ?? after(source, 'INCLUDING', 'ALL')));
      copy(source, { checks: includes('CONSTRAINTS'), keys: includes('INDEXES') });
    }
    definition.addParts(parts.filter(([first]) => first?.key !== 'LIKE'));
    this.#drop(name);
    this.#definitions.get(table.name.toLowerCase())?.push(definition);
  }

  /** PostgreSQL's enums and domains, and SQL Server's `CREATE TYPE … FROM`. */
  #createType(name: string[], tokens: Token[]): void {
    const key = String(name.at(-1)).toLowerCase();
    const definition = /^(AS|FROM)$/.test(String(tokens[0]?.key)) ? tokens.slice(1) : tokens;
    const [first] = definition;
    if (first?.key === 'ENUM') this.#script.types.set(key, { values: nameList(definition) });
    else if (first && first.kind !== 'group' && !/^(TABLE|RANGE|OBJECT|VARRAY)$/.test(first.key)) {
      const [base, constraints] = splitType(definition);
      this.#script.types.set(key, { base, constraints });
    }
  }

  #alterDomain(name: string[], tokens: Token[]): void {
    const domain = this.#script.types.get(String(name.at(-1)).toLowerCase());
    if (!domain || 'values' in domain || tokens[0]?.key === 'OWNER') return;
    if (!domain.isUsed && /^(ADD|SET)$/.test(String(tokens[0]?.key))) domain.constraints.push(...tokens);
    else this.#script.note(draftTable(name.join('.')), `ALTER DOMAIN … ${written(this.#script, tokens)}`);
  }

  #alter(name: string[], tokens: Token[], isOnly: boolean): void {
    const definition = this.#find(name);
    if (definition) this.#alterTable(definition, splitAt(tokens, ','), isOnly);
  }

  #alterTable(definition: TableDefinition, actions: Token[][], isOnly: boolean): void {
    // Keys are not inherited.
    const inherited = actions.filter((action) => !action.some(({ key }) => /^(PRIMARY|UNIQUE|REFERENCES)$/.test(key)));
    for (const heir of isOnly ? [] : definition.heirs) this.#alterTable(heir, inherited, false);
    for (const action of actions) {
      const added = after(action, 'ADD');
      const [verb, ...rest] = action;
      const [subject, ...change] = withoutQualifiers(rest);
      const column = definition.findColumn(subject?.value ?? '');
      const changeText = change.map(({ key }) => key).join(' ');
      if (verb?.key === 'ALTER' && column && /^(SET|DROP) NOT NULL$/.test(changeText)) {
        column.required = changeText.startsWith('SET') || undefined;
      } else if (verb?.key === 'ALTER' && /^((SET|DROP) (DEFAULT|STATISTICS|STORAGE)|ADD GENERATED)/.test(changeText)) {
        // Nothing that a contract states.
      } else if (added && verb?.key !== 'ALTER') {
        if (added[0]?.key !== 'DEFAULT')
          definition.addParts(
            added[0]?.kind === 'group' ? splitAt(added[0].children, ',') : [withoutQualifiers(added)],
          );
      } else if (verb?.key === 'DROP' && column && !isMentioned(definition, column.name)) {
        definition.removeColumn(column);
      } else if (!/^(OWNER|ENABLE|DISABLE|CHECK|SET|REPLICA|CLUSTER|ATTACH|FORCE)$/.test(verb?.key ?? '')) {
        this.#script.note(definition.table, `ALTER TABLE … ${written(this.#script, action)}`);
      }
    }
  }

  #uniqueIndex(name: string[], tokens: Token[]): void {
    const definition = this.#find(name);
    const parts = splitAt(tokens.find((token) => token.kind === 'group')?.children ?? [], ',');
    const isOnColumns = parts.every(
      ([first, second]) => definition?.findColumn(first?.value ?? '') && (!second || second.kind === 'word'),
    );
    if (isOnColumns && !after(tokens, 'WHERE')) definition?.addUnique(nameList(tokens), tokens[0]);
    else if (definition) this.#script.note(definition.table, `a unique index on ${written(this.#script, tokens)}`);
  }

  #comment(isOnTable: boolean, name: string[], [, text]: Token[]): void {
    const subject = isOnTable ? this.#find(name)?.table : this.#find(name.slice(0, -1))?.findColumn(name.at(-1) ?? '');
    if (subject && text?.kind === 'text') subject.description = text.value;
  }
}

function isMentioned({ table, references }: TableDefinition, name: string): boolean {
  const mentions = table.rules.map((rule) => (rule.kind === 'sql' ? [rule.column, rule.query] : rule));
  const word = name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  // A key of the JSON text is followed by `":`, and is no mention.
  return new RegExp(`(?<!\\w)${word}(?!\\w|":)`, 'i').test(JSON.stringify([table.primaryKey, mentions, references]));
}
