// Keeps the digests of variables out of reports. A short value can be guessed from its digest, and only a registry
// needs them, to tell which runs tested the same thing.

import type { Check, Run } from '../checks/run.ts';

/** Stands in for a digest. A registry that is sent the report then knows that it cannot compare the value. */
export const withheldDigest = 'withheld';

function withheldFrom<Holder extends Pick<Check, 'variableDigests'>>(holder: Holder): Holder {
  if (!holder.variableDigests) return holder;
  const names = Object.keys(holder.variableDigests);
  return { ...holder, variableDigests: Object.fromEntries(names.map((name) => [name, withheldDigest])) };
}

/** A drift check's `rows` is a digest of its `where`, with the variables filled in. */
function withoutRowsDigest(check: Check): Check {
  const distribution = check.diagnostics?.distribution;
  if (!distribution?.rows) return check;
  return { ...check, diagnostics: { ...check.diagnostics, distribution: { ...distribution, rows: withheldDigest } } };
}

/** The run as anyone but a registry may see it. */
export function withoutDigests<Report extends Run>(run: Report): Report {
  return { ...withheldFrom(run), checks: run.checks.map((check) => withoutRowsDigest(withheldFrom(check))) };
}
