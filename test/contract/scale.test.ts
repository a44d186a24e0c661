import { expect, test } from 'vitest';
import { findNamed } from '../../src/contract/columns.ts';
import { readContractDocument } from '../../src/contract/read-contract.ts';
import { misspeltContracts } from './misspelt.ts';

test.each(Object.entries(misspeltContracts))('thousands of misspelt %s are each reported', (_, contractOf) => {
  const { contract, problems } = readContractDocument(contractOf(1500), { location: 'c.json' });
  expect(contract).toBeDefined();
  expect(problems.filter(({ code }) => code === 'undeclared-column')).toHaveLength(1500);
});

test('looking names up reads each column a fixed number of times, and sees one that was added since', () => {
  let reads = 0;
  const column = (name: string) => new Proxy({ name }, { get: (target, key) => ++reads && target[key] });
  const columns = Array.from({ length: 1000 }, (_, index) => column(`c${index}`));
  for (let index = 0; index < 1000; index++) expect(findNamed(columns, `x${index}`)).toBeUndefined();
  expect(reads).toBeLessThan(10_000);
  columns.push(column('X1'), column('x1'));
  expect([findNamed(columns, 'x1').name, findNamed(columns, ' x1').name]).toEqual(['x1', 'X1']);
});
