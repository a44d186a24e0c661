// A contract as a document in one of its own formats.

import type { Contract } from '../../contract/model.ts';
import type { Note } from '../note.ts';
import { withoutSecrets } from '../secrets.ts';
import { writeAkad } from './akad/export-akad.ts';
import { Coverage } from './coverage.ts';
import { foldRules } from './fold-rules.ts';
import { type WrittenDocument, writeOdcs } from './odcs/export-odcs.ts';

export type ContractFormat = 'odcs' | 'akad';

/** Sections that describe a contract and promise nothing, which the model does not hold. */
const describingSections = [
  'terms',
  'links',
  'examples',
  'price',
  'roles',
  'support',
  'authoritativeDefinitions',
  'tenant',
];

/** A contract in one of its own formats, free of secrets. `asWritten` gives the document that it was read from. */
export function contractDocument(
  contract: Contract,
  format: ContractFormat,
  asWritten = false,
): WrittenDocument & { notes: Note[] } {
  const notes: Note[] = [];
  if (asWritten) return { document: withoutSecrets(contract.origin.document, notes), columns: new Map(), notes };
  const coverage = new Coverage();
  const source = format === 'akad' ? foldRules(contract, (rule) => rule.kind === 'invalidValues') : contract;
  const { document, columns, rules }: WrittenDocument =
    format === 'akad' ? writeAkad(source, coverage, source.servers[0]) : writeOdcs(source, coverage);
  notes.push(...coverage.notes(source));
  const sections = describingSections.filter((key) => key in contract.origin.document);
  if (sections.length > 0) notes.push({ path: contract.id, message: `the sections ${sections.join(', ')}` });
  return { document: withoutSecrets(document, notes), columns, rules, notes };
}
