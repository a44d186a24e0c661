// The local store and lake, for product commands.

import { loadSettings } from '../../config/load-settings.ts';
import { type ProductContext, withLocalContext } from '../../products/context.ts';
import { storeExists } from '../../store/locate-store.ts';
import { TrothError } from '../../support/errors.ts';
import { redact } from '../../support/secrets.ts';
import { interrupted } from '../define-command.ts';

export const logLine = (line: string): void => console.error(redact(line));

/** Lends `work` the context that commands act in. Only a command that `creates` makes the store. */
export function withProducts<Result>(
  work: (context: ProductContext) => Promise<Result>,
  { creates = false } = {},
): Promise<Result> {
  const settings = loadSettings();
  if (!creates && !storeExists(settings)) {
    throw new TrothError('product-not-found', `Nothing is deployed in ${settings.home}`, {
      hint: 'Start with: troth deploy DIR',
    });
  }
  return withLocalContext({ settings, log: logLine, signal: interrupted }, work);
}
