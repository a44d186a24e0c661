import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/cli.ts';

const { getLanguageService, TextDocument } = createRequire(import.meta.url)('yaml-language-server');

const read = (path: string) => readFileSync(join(projectRoot, path), 'utf8');
const service = getLanguageService({ schemaRequestService: async (uri) => read(uri.replace(/.*\/(?=schemas)/, '')) });
service.configure({
  validate: true,
  hover: true,
  completion: true,
  schemas: ['odcs', 'manifest-compute'].map((kind) => ({
    uri: `file:///schemas/${kind}.schema.json`,
    fileMatch: [`*.${kind}.yaml`],
  })),
});

let opened = 0;
/** `‸` is the cursor. */
function open(text: string, kind = 'odcs') {
  const document = TextDocument.create(`file:///${opened++}.${kind}.yaml`, 'yaml', 1, text.replace('‸', ''));
  return [document, document.positionAt(text.indexOf('‸'))];
}
const marksIn = async (text: string) =>
  (await service.doValidation(open(text)[0], false)).map(({ message }) => message);

const contract = `apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
customProperties:
  - property: onBreach
    value: fail
  - {property: matching, value: another tool's}
slaProperties:
  - property: freshness
    value: 1
schema:
  - name: orders
    properties:
      - name: total
        logicalType: number
        required: true
        quality:
          - {type: custom, engine: troth, implementation: total > 0}
          - {type: custom, engine: soda, implementation: {checks: []}, severity: critical}
          - type: custom
            engine: troth
            severity: warning
            implementation:
              statistic: mean
              mustBeLessThan: 9
`;

test('valid contracts get no mark', async () => {
  for (const text of [contract, read('examples/shipments/shipments.odcs.yaml')])
    expect(await marksIn(text)).toEqual([]);
});

test.each([
  ['required:', 'requierd:', /requierd/],
  ['number', 'numbr', /"number"/],
  ['statistic:', 'statistc:', /statistc/],
  ['mean', 'average', /"mean"/],
  ['warning', 'wraning', /Did you mean "warning"/],
  ['onBreach', 'onBrech', /Did you mean "onBreach"/],
  ['value: fail', 'value: stop', /"fail"/],
  ['freshness', 'freshnes', /Did you mean "freshness"/],
])('%s written as %s is marked', async (right, wrong, mark) => {
  expect(await marksIn(contract.replace(right, wrong))).toEqual([expect.stringMatching(mark)]);
});

test.each([
  ['statistic: mean', '‸', 'groupBy'],
  ['mean', '‸', 'median'],
  ['warning', '‸', 'warning'],
  ['onBreach', '‸', 'expectedRunInterval'],
  ['value: fail', 'value: ‸', 'warn'],
  ['freshness', '‸', 'retention'],
])('in place of %s, completion offers its values', async (written, typed, wanted) => {
  const { items } = await service.doComplete(...open(contract.replace(written, typed)), false);
  expect(items.map(({ label }) => label)).toContain(wanted);
});

test.each([
  [contract.replace('required', 'req‸uired'), 'odcs', /No value may be null/],
  [contract.replace('statistic', 'stat‸istic'), 'odcs', /A measure of the column/],
  ['run‸time: sql\n', 'manifest-compute', /Default/],
])("pointing at a key shows the manual's text (%#)", async (text, kind, wanted) => {
  expect((await service.doHover(...open(text, kind))).contents.value).toMatch(wanted);
});
