import { expect, test } from 'vitest';
import { isPublicAddress, mayReach, parseHostRule } from '../../src/http/network-rules.ts';

// These are only strings: nothing here opens a connection.
test.each([
  ...['127.0.0.1', '127.9.9.9', '0.0.0.0', '10.1.2.3', '172.16.0.1', '172.31.255.255', '192.168.1.1', '169.254.1.1'],
  ...['100.64.0.1', '198.18.0.1', '224.0.0.1', '255.255.255.255', '::', '::1', 'fe80::1', 'fd00::1', 'ff02::1'],
  ...[
    '::ffff:127.0.0.1',
    '::ffff:7f00:1',
    '::127.0.0.1',
    '64:ff9b::a00:1',
    '2002:7f00:1::',
    'localhost',
    '2130706433',
    '',
  ],
])('"%s" is not public', (address) => expect(isPublicAddress(address)).toBe(false));

test.each(['8.8.8.8', '172.32.0.1', '100.128.0.1', '2606:4700::1111', '::ffff:8.8.8.8', '64:ff9b::808:808'])(
  '%s is public',
  (address) => expect(isPublicAddress(address)).toBe(true),
);

test.each([
  ['db.internal', true],
  ['DB.internal:5432', true],
  ['db.internal:5433', false],
  ['internal', false],
  ['10.1.0.0/16', true],
  ['10.2.0.0/16', false],
  ['10.1.2.3:5432', true],
  ['10.1.2.4', false],
  ['fd00::/8', false],
  ['[fd00::1]:5432', false],
])('the rule %s', (rule, passes) => {
  expect(mayReach({ host: 'db.internal', address: '10.1.2.3', port: 5432 }, [rule])).toBe(passes);
});

test.each(['10.0.0.0/33', '10.1.2', 'http://db', '*.internal', ''])('"%s" is no rule', (rule) => {
  expect(() => parseHostRule(rule)).toThrow('is not a host');
});
