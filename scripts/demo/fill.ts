import { contractFromDocument } from '../../src/contract/read-contract.ts';
import type { Registry } from '../../src/registry/registry.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { datasets } from './datasets.ts';

const hourMs = 3_600_000;

/** Publishes the demo's contracts and tests a day of generated data against each, as if on each of the last days. */
export async function fillDemo(registry: Registry, days: number): Promise<void> {
  let state = 20_260_101;
  const random = (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const start = Date.now();
  for (const [index, { versions, rows }] of datasets.entries()) {
    const contracts = versions.map((document) => contractFromDocument(document, { location: '<demo>' }));
    for (const contract of contracts) await registry.publishContract(contract);
    const contract = contracts.at(-1);
    for (let ago = days - 1; contract && ago >= 0; ago--) {
      const at = new Date(start - (ago * 24 + 0.2 + index * 0.7) * hourMs);
      const data = rows({ ago, at, random });
      if (data === undefined) continue;
      const run = await runContract(contract, { data, now: at, samples: true, history: registry.history(contract.id) });
      const took = Date.parse(run.timestampEnd) - Date.parse(run.timestampStart);
      await registry.recordRun({
        ...run,
        timestampStart: at.toISOString(),
        timestampEnd: new Date(at.getTime() + took).toISOString(),
      });
    }
  }
}
