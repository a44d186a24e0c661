// The rules on changes from an earlier version.

import { formatType, typeOf } from '../../manifest/column-type.ts';
import { columnNamed, columnsOf, type Product, placeOf } from '../../manifest/product.ts';
import type { Findings } from '../findings.ts';
import { type Bump, bumps, productChanges } from '../product-changes.ts';

const mostListed = 3;

/** Compares a product with its earlier version, and says in a few words what it found. */
export function checkEvolution(old: Product | undefined, next: Product, findings: Findings): string {
  const removedIdentity = findings.rule('Schema evolution', 'XVAL-024');
  const retypedIdentity = findings.rule('Schema evolution', 'XVAL-025');
  const removedColumn = findings.rule('Schema evolution', 'XVAL-026');
  const domain = findings.rule('Schema evolution', 'XVAL-027');
  if (!old) return 'no earlier version';

  const newProduct = 'Make a new product instead.';
  for (const before of columnsOf(old)) {
    const { name } = before;
    const after = columnNamed(next, name);
    const place = placeOf(next, 'output', 'schema', ...(after ? [columnsOf(next).indexOf(after)] : []));
    if (before.role === 'identity' && after?.role !== 'identity') {
      removedIdentity.error(
        place,
        `identity column "${name}" of ${old.version} ${after ? 'is no longer an identity' : 'was removed'}`,
        newProduct,
      );
    } else if (before.role === 'identity' && after && formatType(typeOf(before)) !== formatType(typeOf(after))) {
      retypedIdentity.error(
        place,
        `identity column "${name}" changed from ${before.type} to ${after.type}`,
        newProduct,
      );
    } else if (!after && !before.deprecated) {
      removedColumn.error(
        place,
        `column "${name}" was removed, and ${old.version} does not deprecate it`,
        'Release it with deprecated: true first.',
      );
    }
  }
  const [was, is] = [old.manifests.product.metadata.domain, next.manifests.product.metadata.domain];
  if (was !== is)
    domain.error(placeOf(next, 'product', 'metadata', 'domain'), `the domain changed from ${was} to ${is}`);
  return checkVersion(old, next, findings);
}

function checkVersion(old: Product, next: Product, findings: Findings): string {
  const rule = findings.rule('Schema evolution', 'version-bump');
  const place = placeOf(next, 'product', 'metadata', 'version');
  const [from = [], to = []] = [old, next].map(({ version }) => version.split('.').map(Number));
  const step = from.findIndex((part, index) => part !== to[index]);
  if (step >= 0 && (to[step] ?? 0) < (from[step] ?? 0)) {
    rule.error(place, `${next.version} is lower than the earlier version, ${old.version}`);
    return '';
  }
  const given: Bump = (['major', 'minor', 'patch'] as const)[step] ?? 'none';
  const changes = productChanges(old, next);
  for (const { loosens, message, place: where } of changes)
    if (loosens) rule.warning(where, `loosened since ${old.version}: ${message}`);
  const needed = bumps.findLast((bump) => changes.some((change) => change.bump === bump)) ?? 'none';
  if (bumps.indexOf(needed) > bumps.indexOf(given)) {
    const reasons = changes.filter(({ bump }) => bump === needed).map(({ message }) => message);
    const listed = [
      ...reasons.slice(0, mostListed),
      ...(reasons.length > mostListed ? [`${reasons.length - mostListed} more`] : []),
    ];
    const [major = 0, minor = 0, patch = 0] = from;
    const least = {
      major: [major + 1, 0, 0],
      minor: [major, minor + 1, 0],
      patch: [major, minor, patch + 1],
      none: from,
    }[needed];
    rule.error(
      place,
      `the changes since ${old.version} need a ${needed} version: ${listed.join('; ')}`,
      `Make it ${least.join('.')}.`,
    );
  }
  if (needed === 'none') return `no changes since ${old.version}`;
  return `${needed === 'major' ? 'breaking changes under a new major' : 'no breaking changes'} (${needed} since ${old.version})`;
}
