import { parseContract, readContract } from '../../src/contract/read-contract.ts';

const location = 'c.yaml';
export const odcsHead = 'apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n';
export const akadHead = `apiVersion: datacontract/v1
kind: DataContract
metadata: {name: c, version: 1.0.0, owner: {team: T, email: t@example.org}}
dataset: {format: parquet, location: c.parquet}
`;
export const dcsHead = 'dataContractSpecification: 1.2.1\nid: c\ninfo: {title: C, version: 1.0.0}\n';

/** An ODCS contract with the table `t`, whose first property is on line 9. */
export const odcs = (properties: string[], table = '', top = '') =>
  `${odcsHead}schema:\n  - name: t\n    properties:\n${properties.map((one) => `      - ${one}\n`).join('')}${table && `    ${table}\n`}${top}`;

export const parse = (text: string) => parseContract(text, { location });
export const read = (text: string) => readContract(text, { location });

/** Each problem as `severity code line`; an error that lets `test` go on is a `flaw`. */
export const problemsOf = (text: string) =>
  read(text).problems.map(
    ({ severity, checkOnly, code, place }) => `${checkOnly ? 'flaw' : severity} ${code} ${place.line}`,
  );

export const rulesOf = (text: string) => {
  const { tables, rules } = parse(text);
  return [...tables.flatMap((table) => table.rules), ...rules];
};
