import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import {
  DataContractBreachError,
  DataContractEvaluationError,
  DataContractValidator,
  parseContract,
  validateData,
} from '../../src/index.ts';
import { withRegistry } from '../../src/registry/open-registry.ts';
import { folderWith } from '../support/cli.ts';
import { brokenTrips, cleanTrips, receiver, tripsContract } from '../support/shop.ts';

function validator(extra = '', options = {}) {
  const settings = { TROTH_HOME: join(folderWith(), 'home'), ...options.settings };
  return new DataContractValidator({ contractText: tripsContract(extra), onWarning() {}, ...options, settings });
}

test('warn returns a breach, and fail throws it', async () => {
  const result = await validator('on_breach: warn').validate({ data: brokenTrips });
  expect(result).toMatchObject({ status: 'BREACH', isBreach: true, rowCount: 2, failedChecks: [{ field: 'state' }] });
  const strict = validator('on_breach: fail');
  const error = await strict.validate({ data: brokenTrips, samples: true }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DataContractBreachError);
  expect(error.message).toMatch(/"trips" breached: 1 check failed\n {2}trips\.state/);
  expect(error.result.failedChecks[0].failedSamples).toMatchObject([{ state: 'LOST' }]);
  expect(inspect(error)).not.toContain('failedSamples');
  expect((await strict.validate({ data: cleanTrips })).status).toBe('COMPLIANT');
});

test('under fail, a run that could not check throws too', async () => {
  await expect(validator('on_breach: fail').validate()).rejects.toBeInstanceOf(DataContractEvaluationError);
  expect((await validator().validate()).status).toBe('ERROR');
});

test('bad usage is refused', async () => {
  expect(() => new DataContractValidator({})).toThrow('exactly one');
  expect(() => new DataContractValidator({ contractPath: 'a', contractName: 'b' })).toThrow('exactly one');
  await expect(validator().validate({ data: undefined })).rejects.toThrow('data is undefined');
});

test('a custom reader feeds custom validators, and one that throws spares the rest', async () => {
  const counting = {
    async validate({ query }) {
      const [{ n }] = await query('SELECT count(*)::INTEGER AS n FROM {object}');
      return [{ name: 'Even count', result: n % 2 ? 'failed' : 'passed' }];
    },
  };
  const throwing = { validate: () => Promise.reject(new Error('no luck')) };
  const result = await validator('', {
    reader: { read: () => cleanTrips },
    validators: [throwing, counting],
  }).validate();
  expect(result.failedChecks).toMatchObject([{ name: 'Even count' }]);
  expect(result.erroredChecks).toMatchObject([{ reason: expect.stringContaining('no luck') }]);
});

test.each([false, true])('alerts once on a breach and once on its recovery (recorded: %s)', async (record) => {
  const kinds = [];
  const gate = validator('', { record, notifiers: [{ notify: (alert) => void kinds.push(alert.kind) }] });
  for (const data of [cleanTrips, brokenTrips, brokenTrips, cleanTrips, cleanTrips, 'absent.csv', cleanTrips]) {
    await gate.validate({ data });
  }
  expect(kinds).toEqual(['breach', 'recovery', 'error']);
});

test('a run that leaves out the broken check is no recovery', async () => {
  const kinds = [];
  const gate = validator('', { notifiers: [{ notify: (alert) => void kinds.push(alert.kind) }] });
  await gate.validate({ data: brokenTrips });
  await gate.validate({ data: brokenTrips, selection: { categories: ['quality'] } });
  await gate.validate({ data: brokenTrips, metadataOnly: true });
  expect(kinds).toEqual(['breach']);
});

test('a registry or an alert that fails changes no verdict, but a failed fetch throws', async () => {
  const { url } = await receiver(Array(9).fill(403));
  const warnings = [];
  const gate = validator(`notifications: {webhook: {url: "${url}"}}`, {
    registryUrl: url,
    onWarning: (text) => warnings.push(text),
  });
  expect((await gate.validate({ data: brokenTrips })).status).toBe('BREACH');
  expect(warnings).toEqual([expect.stringContaining('not recorded'), expect.stringContaining('not sent by webhook')]);
  await expect(new DataContractValidator({ contractName: 'trips', registryUrl: url }).validate()).rejects.toThrow();
});

test('a contract is fetched by name, and its run lands in the same store', async () => {
  const settings = { TROTH_HOME: folderWith() };
  const store = { settings: new Settings(settings) };
  const contract = parseContract(tripsContract(), { location: 'trips.yaml' });
  await withRegistry(store, (registry) => registry.publishContract(contract));
  await new DataContractValidator({ contractName: 'trips', record: true, settings }).validate({ data: brokenTrips });
  expect(await withRegistry(store, (registry) => registry.listRuns())).toMatchObject([{ overall_status: 'BREACH' }]);
});

test('a plain run leaves nothing behind, and validateData neither throws nor alerts', async () => {
  const home = join(folderWith(), 'home');
  await validator('', { settings: { TROTH_HOME: home } }).validate({ data: brokenTrips });
  expect(existsSync(home)).toBe(false);
  const { url, requests } = await receiver();
  const folder = folderWith({ 'c.yaml': tripsContract(`on_breach: fail\nnotifications: {webhook: {url: "${url}"}}`) });
  expect((await validateData(brokenTrips, join(folder, 'c.yaml'))).isBreach).toBe(true);
  expect(requests).toEqual([]);
});
