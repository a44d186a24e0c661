// Takes credentials out of an exported contract.

import { replaceSecrets } from '../config/document-secrets.ts';
import { isSecretName } from '../support/secrets.ts';
import type { Note } from './note.ts';
import type { Mapping } from './plain-data.ts';

/** An export is passed around, so it also hides what only might be a secret, except in the user's own properties. */
function mightBeSecret(variable: string, path: string): boolean {
  const isOwnProperty = /^customProperties\[\d+\]\.[^.]+$/.test(path) && !variable.includes('WEBHOOK');
  return !isOwnProperty && isSecretName(variable) && !/CONNECTION_STRING|(PRIMARY|PARTITION|SORT)_KEY/.test(variable);
}

/** A copy of a contract document with a `${VARIABLE}` in place of each credential, and a note for each. */
export function withoutSecrets(document: Mapping, notes: Note[] = []): Mapping {
  const { document: copy, secrets } = replaceSecrets(document, mightBeSecret);
  for (const { path, variable } of secrets) notes.push({ path, message: `a secret, for which \${${variable}} stands` });
  return copy;
}
