// Finds a product's declared endpoints.

import type { Product } from '../products/manifest/product.ts';
import type { Endpoint } from '../products/manifest/serving-schema.ts';
import { TrothError } from '../support/errors.ts';

export function endpointOf<Type extends Endpoint['type']>(
  product: Product,
  type: Type,
): Extract<Endpoint, { type: Type }> | undefined {
  return product.manifests.serving.endpoints.find(
    (endpoint): endpoint is Extract<Endpoint, { type: Type }> => endpoint.type === type,
  );
}

export function noEndpoint(product: Product, type: string): TrothError {
  return new TrothError('endpoint-not-found', `${product.name} ${product.version} has no ${type} endpoint`, {
    hint: 'Add one to its serving.yaml.',
  });
}
