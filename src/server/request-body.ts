// Limits the size and depth of request bodies.

import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { TrothError } from '../support/errors.ts';
import { leaveIfLargeJson } from './large-requests.ts';

export const largestBodyBytes = 16 * 2 ** 20;
const deepestNesting = 100;
const mostValues = 1_000_000;

export function limitBody(maxSize: number): MiddlewareHandler {
  const refuse = (): never => {
    throw new TrothError('body-too-large', `The body is larger than the limit of ${maxSize} bytes`);
  };
  const limitStream = bodyLimit({ maxSize, onError: refuse });
  // Node reads no more than a stated length, and asking Hono would build a stream for every request.
  return (c, next) => {
    const length = c.req.header('content-length');
    if (length === undefined) return limitStream(c, next);
    return Number(length) > maxSize ? refuse() : next();
  };
}

export const limitForm = limitBody(65_536);
const limitJsonBody = limitBody(largestBodyBytes);

export const guardJsonBody: MiddlewareHandler = (c, next) =>
  limitJsonBody(c, async () => {
    if (!/^application\/([\w.-]+\+)?json\b/i.test(c.req.header('content-type') ?? '')) {
      throw new TrothError('body-not-json', 'Send JSON, with the header Content-Type: application/json');
    }
    const json = await c.req.text();
    leaveIfLargeJson(json);
    assertModestJson(json);
    await next();
  });

/** Refuses, before any parsing, JSON that would cost far more to read than its size suggests. */
export function assertModestJson(json: string): void {
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const character = json[index];
    if (inString) {
      if (character === '\\') index++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > deepestNesting) {
      throw new TrothError('body-malformed', `The body nests deeper than the limit of ${deepestNesting} levels`);
    } else if (character === ',' && ++values > mostValues) {
      throw new TrothError('body-too-large', `The body holds more than the limit of ${mostValues} values`);
    }
  }
}
