// The list of export formats, and the entry point to them.

import { chooseServer } from '../../contract/choose-server.ts';
import type { Contract } from '../../contract/model.ts';
import { TrothError } from '../../support/errors.ts';
import { chooseFormat, chooseTables } from '../choose.ts';
import type { Note } from '../note.ts';
import { yamlText } from '../yaml-text.ts';
import { exportAvro } from './avro.ts';
import { contractDocument } from './contract-document.ts';
import { Coverage } from './coverage.ts';
import { exportDbtModels, exportDbtSources } from './dbt.ts';
import { foldRules } from './fold-rules.ts';
import { exportHtml } from './html.ts';
import { exportJsonSchema } from './json-schema.ts';
import { exportMarkdown } from './markdown.ts';
import { exportMermaid } from './mermaid.ts';
import { exportPydantic } from './pydantic.ts';
import { exportSql } from './sql/export-sql.ts';
import type { Exporter } from './target.ts';
import { exportTypeScript } from './typescript.ts';
import { exportZod } from './zod.ts';

const exporters: Record<string, Exporter> = {
  jsonschema: exportJsonSchema,
  typescript: exportTypeScript,
  zod: exportZod,
  sql: exportSql,
  avro: exportAvro,
  pydantic: exportPydantic,
  'dbt-models': exportDbtModels,
  'dbt-sources': exportDbtSources,
  mermaid: exportMermaid,
  markdown: exportMarkdown,
  html: exportHtml,
};

export const exportFormats: string[] = ['odcs', 'akad', ...Object.keys(exporters)];

/** Which part of a contract to export, and for which database. */
export interface ExportOptions {
  /** Only these tables. */
  tables?: string[] | undefined;
  /** Defaults to the first. */
  server?: string | undefined;
  /** For SQL and dbt. Defaults to the server's. */
  dialect?: string | undefined;
}

/** A contract in another format. */
export interface Exported {
  format: string;
  text: string;
  /** What the format cannot express. */
  notes: Note[];
}

/**
 * Writes a contract in another format, as `troth export` does.
 *
 * @example
 * const { text } = exportContract(contract, 'sql', { dialect: 'postgres' });
 */
export function exportContract(whole: Contract, written: string, options: ExportOptions = {}): Exported {
  const format = chooseFormat(written, exportFormats);
  const server = chooseServer(whole, options.server);
  const tables = chooseTables(whole.tables, options.tables);
  const chosen = { ...whole, tables, servers: options.server && server ? [server] : whole.servers };
  const exporter = exporters[format];
  if (!exporter) {
    const isAsWritten =
      whole.origin.format === format && !options.tables && !options.server && 'kind' in whole.origin.document;
    const { document, notes } = contractDocument(chosen, format as 'odcs' | 'akad', isAsWritten);
    return { format, text: yamlText(document), notes };
  }
  const isForPeople = format === 'markdown' || format === 'html';
  if (!isForPeople && tables.every((table) => table.columns.length === 0)) {
    throw new TrothError('export-empty', `The contract ${whole.id} declares no columns, so there is nothing to export`);
  }
  const contract = isForPeople ? chosen : foldRules(chosen);
  const coverage = new Coverage();
  const text = exporter(contract, { coverage, server, dialect: options.dialect });
  return { format, text, notes: coverage.notes(contract) };
}
