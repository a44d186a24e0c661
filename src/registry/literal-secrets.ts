// Refuses a contract in which a credential is written out.

import { replaceSecrets } from '../config/document-secrets.ts';
import { TrothError } from '../support/errors.ts';

/** Refuses a document in which a credential is written out. The error names the place, never the value. */
export function refuseLiteralSecrets(document: Record<string, unknown>): void {
  const paths = [...new Set(replaceSecrets(document).secrets.map(({ path }) => path))];
  if (paths.length === 0) return;
  throw new TrothError('literal-secret', `A secret is written out at ${paths.join(', ')}`, {
    hint: 'Replace it with a reference to an environment variable, such as ${DB_PASSWORD}.',
  });
}
