import type { Table } from '../../contract/model.ts';
import { draftTable, foreignKey } from '../draft.ts';
import { dialectNamed } from '../export/sql/dialects.ts';
import type { Importer } from './source.ts';
import { descriptionIn, type Script, TableDefinition } from './sql-table.ts';
import { after, dottedName, nameList, splitAt, type Token, tokenise, written } from './sql-tokens.ts';

/** Reads `CREATE TABLE` and what dumps add to it later: keys, unique indexes, comments and enum types. */
export const importSql: Importer = ({ text, file, dialect, notes }) => {
  const script: Script = {
    text,
    file,
    backslashes: dialect
      ? /^(mysql|bigquery|databricks|clickhouse|snowflake|redshift)$/.test(dialectNamed(dialect) ?? '')
      : /\bTABLE\s+(IF NOT EXISTS\s+)?`/i.test(text),
    backslashesInNames: /^(bigquery|clickhouse)$/.test(dialectNamed(dialect) ?? ''),
    nullableByType: dialectNamed(dialect) === 'clickhouse',
    enums: new Map(),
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
    else if (head.startsWith('ALTER TABLE ')) this.#alter(...following('TABLE'));
    else if (head.startsWith('DROP TABLE ')) this.#drop(following('TABLE')[0]);
    else if (/^CREATE UNIQUE (\w+ )?INDEX /.test(head)) this.#uniqueIndex(...following('ON'));
    else if (/^COMMENT ON (TABLE|COLUMN) /.test(head))
      this.#comment(head.includes('ON TABLE'), ...dottedName(tokens.slice(3)));
    else if (head.startsWith('CREATE TYPE ') && after(tokens, 'AS', 'ENUM')) {
      this.#script.enums.set(following('TYPE')[0].at(-1)?.toLowerCase() ?? '', nameList(tokens));
    } else if (/^CREATE (OR REPLACE )?(MATERIALIZED )?VIEW /.test(head)) {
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
    if (body?.kind !== 'group' || rest[0]?.key === 'AS') {
      this.#script.note(table, 'a table made from a query or another table, whose columns only the database knows');
      return;
    }
    const definition = new TableDefinition(table, name, this.#script);
    definition.addParts(splitAt(body.children, ','));
    if (after(rest, 'INHERITS')) this.#script.note(table, 'the columns that it inherits');
    this.#drop(name);
    this.#definitions.get(table.name.toLowerCase())?.push(definition);
  }

  #alter(name: string[], tokens: Token[]): void {
    const definition = this.#find(name);
    if (!definition) return;
    for (const action of splitAt(tokens, ',')) {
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
