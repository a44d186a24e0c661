// Fingerprints by which a registry tells whether a run tested the published content.

import { hash } from 'node:crypto';
import type { Contract } from './model.ts';

/** Keys of the model that decide no verdict. */
const prose = new Set(['place', 'places', 'description', 'tags']);

function digestOf(value: unknown, omitted?: Set<string>): string {
  const inKeyOrder = (key: string, inner: unknown): unknown => {
    if (omitted?.has(key)) return undefined;
    if (typeof inner !== 'object' || inner === null || Array.isArray(inner)) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return hash('sha256', JSON.stringify(value, inKeyOrder), 'base64url').slice(0, 22);
}

/** Of the document as written, but for its layout. Every release of Troth gives the same. */
export const documentDigest = (document: Record<string, unknown>): string => digestOf(document);

/** Of what is tested and where. It is the same after an edit to a description, an owner or a channel. */
export const rulesDigest = ({ servers, tables, rules }: Contract): string =>
  digestOf({ servers, tables, rules }, prose);
