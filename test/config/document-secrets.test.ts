import { expect, test } from 'vitest';
import { withoutSecrets } from '../../src/convert/secrets.ts';
import { redact } from '../../src/support/secrets.ts';

test.each([
  [{ passwd: 'hunter22' }, { passwd: '${PASSWD}' }],
  [{ apikey: 'hunter22' }, { apikey: '${APIKEY}' }],
  [{ password: '${PG:hunter22}' }, { password: '${PG}' }],
  [{ password: '${PG:-hunter22}' }, { password: '${PG}' }],
  [{ dsn: 'Server=db;Pwd = hunter22;Uid=ann' }, { dsn: 'Server=db;Pwd = ${DB_PASSWORD};Uid=ann' }],
  [{ location: 'https://example.org:8080/a@b.csv' }, { location: 'https://example.org:8080/a@b.csv' }],
])('an export writes the server %j as %j', (server, expected) => {
  expect(withoutSecrets({ servers: [server] })).toEqual({ servers: [expected] });
});

test("an export keeps the user's own properties", () => {
  const document = { customProperties: [{ property: 'businessKey', value: 'order_id' }] };
  expect(withoutSecrets(document)).toEqual(document);
});

test('a token or a cut-off key is masked, and what follows it is not', () => {
  expect(redact('Not Bearer ya29.a0AfB_byC-1234567890abcdef: expired')).toBe('Not Bearer ***: expired');
  expect(redact('{"a":"-----BEGIN PRIVATE KEY-----\\nMIIE+/"}\nnext')).toBe('{"a":"***"}\nnext');
  expect(redact('Send a Bearer token')).toBe('Send a Bearer token');
});
