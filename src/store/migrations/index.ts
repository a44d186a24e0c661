// The store's migrations, in order.

import { registry } from './001-registry.ts';
import { products } from './002-products.ts';
import { production } from './003-production.ts';
import { serving } from './004-serving.ts';
import { newestRuns } from './005-newest-runs.ts';
import { lateness } from './006-lateness.ts';
import { oneQueue } from './007-one-queue.ts';
import { incidents } from './008-incidents.ts';
import { monitors } from './009-monitors.ts';
import { pipelines } from './010-pipelines.ts';
import type { Migration } from './migration.ts';

/** A migration's number is its place here, from 1. Add to the end; never change one that was released. */
export const migrations: Migration[] = [
  registry,
  products,
  production,
  serving,
  newestRuns,
  lateness,
  oneQueue,
  incidents,
  monitors,
  pipelines,
];
