// Runs statements under the rule time limit.

import type { Driver } from '../../sql/dialect.ts';
import type { SourceContext } from '../../sql/source.ts';
import { TrothError } from '../../support/errors.ts';
import type { Pool } from './pool.ts';
import type { ServerSettings } from './server-settings.ts';

/** Runs each statement on the pool, and cancels it on the server when its time is up or the run is interrupted. */
export function timedQuery(pool: Pool, settings: ServerSettings, context: SourceContext): Driver['query'] {
  const { statementSeconds } = settings;
  return (sql, { untrusted, maxRows } = {}) =>
    pool.use(async (connection) => {
      const seconds = Math.min((untrusted && context.ruleTimeoutSeconds) || statementSeconds, statementSeconds);
      const limit = new AbortController();
      const stop = (): void => limit.abort(context.signal?.reason);
      const timer = setTimeout(() => {
        const hint =
          seconds === statementSeconds ? `${settings.variable('STATEMENT_TIMEOUT')} sets the limit.` : undefined;
        // Only a rule's own limit blames the rule: trying a slow scan again in parts would multiply the load.
        const code = maxRows || seconds < statementSeconds ? 'rule-timeout' : 'statement-timeout';
        limit.abort(new TrothError(code, `The query was cancelled after ${seconds} s`, { hint }));
      }, seconds * 1000);
      if (context.signal?.aborted) stop();
      context.signal?.addEventListener('abort', stop);
      return connection.query(sql, { signal: limit.signal, maxRows }).finally(() => {
        clearTimeout(timer);
        context.signal?.removeEventListener('abort', stop);
      });
    });
}
