import { describeEngine } from '../../engines/behaviour.ts';
import { azure, gcs } from '../engines/object-stores.ts';

for (const store of [azure, gcs]) describeEngine(store);
