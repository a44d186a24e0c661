import { expect, test } from 'vitest';
import { translateFailure } from '../../src/formats/table/failures.ts';
import { asDiskFault, scratchUnwritable, unwritable } from '../../src/support/disk-fault.ts';

const system = (code: string, more = {}) => Object.assign(new Error(code), { code, ...more });

test.each([
  [system('EROFS', { path: '/tmp/a', dest: '/lake/b' }), 'Cannot write to /lake: Read-only file system'],
  [system('ENOENT', { syscall: 'mkdir', path: '/lake/b' }), 'Cannot write to /lake: No folder can be made there'],
  [system('EACCES', { syscall: 'mkdir', path: '/lake/b' }), 'Cannot write to /lake: Permission denied'],
  [system('ENOSPC'), 'Cannot write to the disk: No space left on device'],
  [
    new Error('IO Error: Cannot open file "/tmp/a": Read-only file system'),
    'Cannot write to /tmp: Read-only file system',
  ],
])('%s is a fault of the disk', (error, message) => {
  expect(asDiskFault(error)).toMatchObject({ code: 'disk-unwritable', message });
});

test.each([
  system('ENOENT'),
  system('EACCES', { syscall: 'open' }),
  new Error('Conversion Error: file "a": No space left on device'),
])('%s is not', (error) => {
  expect(asDiskFault(error)).toBe(error);
});

test('a full disk has one code, whoever meets it', () => {
  const ofEngine = new Error('IO Error: Could not write file "/a/b": No space left on device');
  const errors = [translateFailure(ofEngine, [], false), unwritable('a', system('ENOSPC')), scratchUnwritable('none')];
  for (const error of errors) expect(error).toMatchObject({ code: 'disk-unwritable' });
  expect(unwritable('a', system('EISDIR')).code).toBe('file-unwritable');
});
