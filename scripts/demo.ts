import { parseArgs } from 'node:util';
import { Settings } from '../src/config/settings.ts';
import { withLocalContext } from '../src/products/context.ts';
import { withRegistry } from '../src/registry/open-registry.ts';
import { startServer } from '../src/server/start-server.ts';
import { Scratch } from '../src/support/scratch.ts';
import { fillDemo } from './demo/fill.ts';
import { fillWithProducts } from './demo/products.ts';

const { values } = parseArgs({ options: { port: { type: 'string', default: '8000' } } });
// Nothing is taken from the environment, so the demo can reach no real store and send no real alert.
const settings = new Settings({ TROTH_HOME: new Scratch().folder, TROTH_LOG_LEVEL: 'error' });

console.log('Testing six weeks of generated data…');
await withRegistry({ settings }, (registry) => fillDemo(registry, 42));
await withLocalContext({ settings }, fillWithProducts);
const server = await startServer({ settings, port: Number(values.port) });
console.log(`Open ${server.signInLink}\nCtrl-C stops the demo and removes its data.`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void server.close());
