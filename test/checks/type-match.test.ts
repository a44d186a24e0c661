import { expect, test } from 'vitest';
import { samePhysicalType } from '../../src/checks/type-match.ts';
import { parsePhysicalType } from '../../src/contract/physical-type.ts';

const snowflake = { oneTextType: true, charIsText: true, oneNumberType: true };

test.each([
  ['timestamptz', 'timestamp without time zone', {}, false],
  ['TIMESTAMP_NTZ', 'TIMESTAMP_TZ', snowflake, false],
  ['time(3) with time zone', 'time without time zone', {}, false],
  ['timestamptz[]', 'timestamp without time zone[]', {}, false],
  ['timestamptz', 'timestamp(3) with time zone', {}, true],
  ['timestamp', 'timestamp with time zone', {}, true],
  ['timestamp', 'TIMESTAMP_NTZ', snowflake, true],
  ['INTEGER', 'NUMBER(10,2)', snowflake, false],
  ['INTEGER', 'NUMBER(38,0)', snowflake, true],
  ['CHAR(3)', 'VARCHAR(3)', snowflake, true],
  ['char(3)', 'character varying(3)', {}, false],
])('a declared %s against a stored %s', (declared, stored, equivalence, matches) => {
  expect(samePhysicalType(parsePhysicalType(declared), parsePhysicalType(stored), equivalence)).toBe(matches);
});
