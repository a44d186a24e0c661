// The routes of contracts and their versions.

import { z } from '@hono/zod-openapi';
import { publishContract } from '../../registry/publish.ts';
import { localPublisher } from '../../registry/registry.ts';
import { getVersion, pageCurrentVersions, pageVersions, readStored } from '../../registry/versions.ts';
import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { largeContract, leaveIfLargeContract, leaveIfLargeJson, leaveServerThread } from '../large-requests.ts';
import { audit, authorOf } from './changes.ts';
import { contractSummary, itemsOf, name, named, paging } from './shapes.ts';

const tags = ['Contracts'];
const content = z.record(z.string(), z.unknown()).describe('An ODCS, DCS or Akad document');
const detail = jsonReply(contractSummary.extend({ content }), 'The version and its document');
const summaries = jsonReply(z.array(contractSummary), 'One page of versions');
const publication = contractSummary.partial().extend({ outcome: z.enum(['published', 'unchanged', 'would-publish']) });
// Akad's client does not page, so these lists are whole unless a limit is asked for.
const longList = z.object(paging(10_000, 10_000));

const publish = route('developer', {
  method: 'post',
  path: '/contracts',
  tags,
  summary: 'Publish a version',
  description: 'Other content under a published version, or a breaking change without a new major version, is 409.',
  request: {
    body: jsonBody(
      z.object({ name, version: name, content, force: z.boolean().optional(), dry_run: z.boolean().optional() }),
    ),
  },
  responses: { 201: jsonReply(publication, 'Published'), 200: jsonReply(publication, 'Unchanged, or a dry run') },
});

const list = route('viewer', {
  method: 'get',
  path: '/contracts',
  tags,
  summary: 'List the current versions',
  request: { query: longList },
  responses: { 200: summaries },
});

const current = route('viewer', {
  method: 'get',
  path: '/contracts/{name}',
  tags,
  summary: 'Fetch the current version',
  request: { params: named },
  responses: { 200: detail },
});

const versions = route('viewer', {
  method: 'get',
  path: '/contracts/{name}/versions',
  tags,
  summary: 'List the versions of a contract, newest first',
  request: { params: named, query: longList },
  responses: { 200: summaries },
});

const version = route('viewer', {
  method: 'get',
  path: '/contracts/{name}/versions/{version}',
  tags,
  summary: 'Fetch one version',
  request: { params: named.extend({ version: name }) },
  responses: { 200: detail },
});

/** Publishing reads an earlier version too. */
async function hasLargeVersion(db: Db, contract: string): Promise<boolean> {
  const { length, marker } = largeContract;
  const large = await db
    .selectFrom('contract_versions')
    .select('id')
    .where('name', '=', contract)
    .where((is) => is(is.fn('length', ['content']), '>', length).or('content', 'like', `%${marker}%`))
    .limit(1)
    .executeTakeFirst();
  return large !== undefined;
}

export const contractRoutes: RouteGroup = (api) => {
  api.openapi(publish, async (c) => {
    const body = c.req.valid('json');
    leaveIfLargeContract(await c.req.text());
    if (await hasLargeVersion(c.get('db'), body.name)) leaveServerThread();
    const contract = readStored(body);
    if (contract.id !== body.name || contract.version !== body.version) {
      const inside = `"${contract.id}" v${contract.version}`;
      throw new TrothError('request-invalid', `The content is ${inside}, not "${body.name}" v${body.version}`);
    }
    const { subject } = c.get('caller');
    // That name earns a contract this machine's trust, so no caller may publish under it.
    const publishedBy = subject === localPublisher ? authorOf(c).actor : subject;
    const request = { force: body.force, dryRun: body.dry_run, publishedBy };
    const published = await publishContract(c.get('db'), contract, request);
    if (published.outcome === 'published') await audit(c, 'contract.publish', `${body.name}@${body.version}`);
    return c.json(published, published.outcome === 'published' ? 201 : 200);
  });
  api.openapi(list, async (c) => c.json(itemsOf(c, await pageCurrentVersions(c.get('db'), c.req.valid('query')))));
  api.openapi(current, async (c) =>
    c.json(await getVersion(c.get('db'), c.req.valid('param').name, undefined, leaveIfLargeJson)),
  );
  api.openapi(versions, async (c) =>
    c.json(itemsOf(c, await pageVersions(c.get('db'), c.req.valid('param').name, c.req.valid('query')))),
  );
  api.openapi(version, async (c) => {
    const wanted = c.req.valid('param');
    return c.json(await getVersion(c.get('db'), wanted.name, wanted.version, leaveIfLargeJson));
  });
};
