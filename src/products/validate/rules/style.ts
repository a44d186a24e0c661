// The rules on naming and descriptions.

import { columnsOf, type Product, placeOf } from '../../manifest/product.ts';
import type { Findings } from '../findings.ts';

const descriptionLength = { least: 20, most: 500 };

export function checkStyle(product: Product, findings: Findings): void {
  const { description, tags } = product.manifests.product.metadata;
  const described = findings.rule('Style', 'style-description');
  const { least, most } = descriptionLength;
  if (description.length < least || description.length > most) {
    const message = `the description has ${description.length} characters; write ${least} to ${most}`;
    described.warning(placeOf(product, 'product', 'metadata', 'description'), message);
  }
  const tagged = findings.rule('Style', 'style-tags');
  for (const [index, tag] of tags.entries()) {
    const place = placeOf(product, 'product', 'metadata', 'tags', index);
    if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(tag))
      tagged.warning(place, `tag "${tag}" is not lower-case words joined by hyphens`);
    else if (tags.indexOf(tag) < index) tagged.warning(place, `tag "${tag}" is listed twice`);
  }
  const advice = findings.rule('Style', 'style-deprecation');
  for (const [index, column] of columnsOf(product).entries()) {
    if (!column.deprecated || column.deprecated_message) continue;
    advice.warning(
      placeOf(product, 'output', 'schema', index),
      `deprecated column "${column.name}" has no deprecated_message`,
    );
  }
}
