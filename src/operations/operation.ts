// What the operations on deployed products have in common.

import type { ProductContext } from '../products/context.ts';
import { recordAudit } from '../registry/access/audit.ts';

export interface ProductRequest {
  /** `orders` for its highest major, or `orders@1`. */
  product: string;
}

export interface OperationReport {
  /** What was done, a line each, for people. */
  messages: string[];
}

export function audit({ db, actor }: ProductContext, action: string, subject: string): Promise<void> {
  return recordAudit(db, { actor, action: `product.${action}`, subject });
}
