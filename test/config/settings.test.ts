import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { describeError, TrothError } from '../../src/support/errors.ts';

test('earlier layers win and empty values count as unset', () => {
  const settings = new Settings({ A: '', B: 'first' }, { A: 'second', B: 'second' });
  expect([settings.get('A'), settings.get('B'), settings.get('toString')]).toEqual(['second', 'first', undefined]);
});

test('expansion names the variable that is missing', () => {
  const settings = new Settings({ HOST: 'db' });
  expect(settings.expand('${HOST}:${PORT:-5432}')).toBe('db:5432');
  expect(() => settings.expand('${PORT}')).toThrow('PORT is not set');
});

test('secrets that were read, and passwords in URLs, are masked in errors', () => {
  new Settings({ DATACONTRACT_POSTGRES_PASSWORD: 'hunter22' }).get('DATACONTRACT_POSTGRES_PASSWORD');
  const error = new TrothError('x', 'hunter22 at postgresql://ann:p@ss@db/x?api_key=abc&page=2');
  expect(describeError(error)).toBe('*** at postgresql://ann:***@db/x?api_key=***&page=2');
});

test.each([
  ['${SET}/${SET:a}/${SET:-a}', 'yes/yes/yes'],
  ['${UNSET:a.csv}/${UNSET:-http://b:1}', 'a.csv/http://b:1'],
  ['${EMPTY:a}/${EMPTY:-b}', '/b'],
])('%s expands', (text, expanded) => {
  expect(new Settings({ SET: 'yes', EMPTY: '' }).expand(text)).toBe(expanded);
});
