import fc from 'fast-check';
import { expect } from 'vitest';
import { newCheck, newRun } from '../../src/checks/outcome.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { defaultPolicy } from '../../src/notify/policy.ts';
import { standingOf } from '../../src/registry/health.ts';
import { actOnIncident } from '../../src/registry/incidents/actions.ts';
import { storeLedger } from '../../src/registry/incidents/ledger.ts';
import { getIncident, openIncidents } from '../../src/registry/incidents/queries.ts';
import { publishContract } from '../../src/registry/publish.ts';
import { recordRun } from '../../src/registry/record-runs.ts';
import { sendDueAlerts } from '../../src/sdk/due-alerts.ts';
import type { Db } from '../../src/store/open-store.ts';
import { odcs } from '../support/registry.ts';

const hour = 3_600_000;
const servers = ['prod', 'staging'];
// `count` is a rule about the rows together, which a pass over more rows does not clear.
const checks = { range: 'schema', nulls: 'schema', count: 'quality' };
const result = fc.constantFrom('passed', 'passed', 'passed', 'failed', 'unselected');
const run = fc.record({
  server: fc.constantFrom('prod', 'prod', 'staging'),
  file: fc.constantFrom('/a.csv', '/a.csv', '/b.csv'),
  filter: fc.constantFrom(null, null, 'day = 1', 'day = 2'),
  isDraft: fc.constantFrom(false, false, false, true),
  hoursLate: fc.constantFrom(0, 0, 0, 20, 50),
  results: fc.oneof(
    fc.record({ range: result, nulls: result, count: result }),
    fc.constant({ range: 'passed', nulls: 'passed', count: 'passed' }),
  ),
});
const step = fc.record({
  runs: fc.array(run, { minLength: 1, maxLength: 2 }),
  act: fc.constantFrom('', '', '', '', 'acknowledge'),
});

/** What fails is read off the whole history, with no regard to the order of arrival. */
function failingIn(history, server: string): string[] {
  const runs = history.filter((each) => each.server === server && !each.isDraft);
  const covers = (pass, failure, key) =>
    pass.file === failure.file && (pass.filter === failure.filter || (pass.filter === null && key !== 'count'));
  const standing = runs.flatMap((failure) =>
    Object.keys(checks)
      .filter((key) => failure.results[key] === 'failed')
      .filter(
        (key) =>
          !runs.some((pass) => pass.results[key] === 'passed' && pass.at > failure.at && covers(pass, failure, key)),
      )
      .map((key) => `${key} ${failure.file} ${failure.filter}`),
  );
  return [...new Set<string>(standing)].sort();
}

function modelAlerts(told, failing: string[], now: number): string[] {
  const keys = new Set(failing.map((each) => each.split(' ')[0]));
  const isNews = [...keys].some((key) => !told.keys.has(key));
  const wasFailing = told.keys.size > 0;
  told.keys = keys;
  if (keys.size === 0) return wasFailing ? ['recovery'] : [];
  if (isNews) told.isAcknowledged = false;
  else if (told.isAcknowledged || now - told.at < 24 * hour) return [];
  told.at = now;
  return [isNews ? 'breach' : 'reminder'];
}

function reportOf(name: string, { server, file, filter, isDraft, results, at }) {
  const selected = Object.keys(checks).filter((key) => results[key] !== 'unselected');
  const own = selected.map((key) =>
    newCheck({ key, name: key, type: key, category: checks[key], model: 'rows', result: results[key] }),
  );
  const timestamp = new Date(at).toISOString();
  return newRun([...own, newCheck({ key: 'present', name: 'present', type: 'present', result: 'passed' })], {
    ...{ dataContractId: name, dataContractVersion: isDraft ? '1.0.1' : '1.0.0', server },
    ...{ timestampStart: timestamp, timestampEnd: timestamp, filters: filter && { rows: filter } },
    datasets: [{ model: 'rows', location: file, rowCount: 1, notes: [] }],
    unselectedChecks: 3 - selected.length,
  });
}

/** `handles` are two servers' views of one tenant. The runs of a step arrive at once, and both servers then alert at once. */
export async function expectIncidentsToMatchModel(handles: [Db, Db], numRuns: number) {
  const [db] = handles;
  const seen = new Set<string>();
  let contracts = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 14 }), async (steps) => {
    const contract = contractFromDocument(odcs(`model-${++contracts}`), { location: '<model>' });
    await publishContract(db, contract, { publishedBy: 'test' });
    const history = [];
    const told = new Map(servers.map((server) => [server, { keys: new Set(), at: 0, isAcknowledged: false }]));
    let now = Date.parse('2026-01-01');
    for (const { runs, act } of steps) {
      const timed = runs.map((each, index) => ({ ...each, at: now - each.hoursLate * hour + history.length + index }));
      history.push(...timed);
      await Promise.all(timed.map((each, index) => recordRun(handles[index], reportOf(contract.id, each), now)));

      const open = await openIncidents(db, { contract: contract.id });
      for (const server of servers) {
        const failing = failingIn(history, server);
        const incidents = await Promise.all(
          open.filter((each) => each.server === server).map(({ id }) => getIncident(db, id)),
        );
        expect(incidents).toHaveLength(Math.min(failing.length, 1));
        const listed = incidents[0]?.checks.flatMap(({ key, scopes }) =>
          scopes.map((scope) => `${key} ${scope.location} ${scope.filter}`),
        );
        expect(listed?.sort() ?? []).toEqual(failing);

        // An acknowledgement may lapse only when a run fails.
        const hasFailed = timed.some(
          (each) => each.server === server && Object.values(each.results).includes('failed'),
        );
        if (hasFailed && incidents[0]?.status === 'open') told.get(server).isAcknowledged = false;

        const [sent, expected] = [[], []];
        // The second look is past the time for which a flapping incident's recovery is held back.
        for (const at of [now, now + 7 * hour]) {
          const send = async ({ kind, isReminder }) => {
            sent.push(isReminder ? 'reminder' : kind);
            return [{ channel: 'test' }];
          };
          const request = {
            subject: { contract: contract.id, server, major: null },
            contract,
            policy: defaultPolicy,
            send,
          };
          await Promise.all(handles.map((handle) => sendDueAlerts(storeLedger(handle, { now: () => at }), request)));
          expected.push(...modelAlerts(told.get(server), failing, at));
        }
        expect(sent).toEqual(expected);
        for (const kind of sent) seen.add(kind);
        if (act && incidents[0]) {
          await actOnIncident(
            db,
            incidents[0].id,
            { action: 'acknowledge', note: 'Seen' },
            { actor: 'test' },
            now + 8 * hour,
          );
          told.get(server).isAcknowledged = true;
        }
      }
      const isFailing = servers.some((server) => failingIn(history, server).length > 0);
      const state = isFailing ? 'breach' : history.some((each) => !each.isDraft) ? 'compliant' : 'untested';
      expect((await standingOf(db, contract.id)).state).toBe(state);
      now += 14 * hour;
    }
  });
  await fc.assert(property, { seed: 18, numRuns });
  expect([...seen].sort()).toEqual(['breach', 'recovery', 'reminder']);
}
