// The entry point of a scanning thread.
import { parentPort } from 'node:worker_threads';
import { performer, type SharedWork, takeItem, type Worked } from './work.ts';

parentPort?.on('message', async (work: SharedWork) => {
  const perform = performer(work);
  for (let index = takeItem(work); index !== undefined; index = takeItem(work)) {
    const worked: Worked = { id: work.id, index, result: await perform(index) };
    parentPort?.postMessage(worked);
  }
});
