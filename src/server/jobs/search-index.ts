// Makes contracts that an earlier release stored searchable by what this one indexes.

import { listTenants } from '../../registry/access/tenants.ts';
import { dayMs } from '../../registry/access/tokens.ts';
import { refreshSearchTexts } from '../../registry/search.ts';
import type { Services } from '../context.ts';
import type { Job } from './job.ts';

export function searchIndexJob({ store }: Services): Job {
  return {
    name: 'search index',
    everyMs: dayMs,
    async run(stopping) {
      for (const { slug } of await listTenants(store)) await refreshSearchTexts(store.tenant(slug), stopping);
    },
  };
}
