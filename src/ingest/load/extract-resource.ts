// The first half of a load: reads what is new in one resource onto the stage. It changes nothing in the destination.

import { startOf } from '../cursor/cursor.ts';
import { extract } from '../extract/extract.ts';
import type { Extraction, ExtractOptions, ExtractRequest, Fingerprints } from '../extract/extraction.ts';
import type { ResourceState } from '../resource-state.ts';
import { cursorOf, dispositionOf, keepsHistory, primaryKeyOf, type Resource, type Source } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { stage } from '../stage/stage.ts';
import type { Staged } from '../stage/staged.ts';
import { recognisesRows } from './append.ts';
import { earlierVersions } from './grown-files.ts';

export interface ResourceRequest extends ExtractOptions, Pick<ExtractRequest, 'owner' | 'keepPage'> {
  /** What the last load that was committed left. */
  state: ResourceState;
  /** Sets the cursor aside, and takes files that have not changed. */
  forceReload?: boolean | undefined;
  /** What to tell a user whose source is no longer the one that the stored rows came from. */
  movedHint: string;
  /** Whether to refuse such a source even where no cursor depends on it. */
  pinsOrigin?: boolean | undefined;
  /** Reads in place of the source's own extractor. */
  read?: ((request: ExtractRequest) => Promise<Extraction>) | undefined;
  /** `read` gives a kept payload, which may be older than the table. */
  isReplay?: boolean | undefined;
  /** Sees the extraction before it is staged. */
  onExtracted?: ((extraction: Extraction) => Promise<void>) | undefined;
}

export interface StagedResource {
  resource: Resource;
  extraction: Exclude<Extraction, { kind: 'unchanged' }>;
  staged: Staged;
  /** The rows that the files which have grown had when they were last loaded. */
  earlier: Staged | undefined;
  before: ResourceState;
  isReload: boolean;
  isReplay: boolean;
}

/** With nothing to write, only the fingerprints may have moved on. */
export interface UnchangedResource {
  staged: undefined;
  extraction: Extraction;
}

function needsHashes(resource: Resource): boolean {
  if (dispositionOf(resource) === 'merge') return keepsHistory(resource);
  return recognisesRows(resource) || primaryKeyOf(resource).length > 0;
}

export async function extractResource(
  sql: SqlSession,
  source: Source,
  written: Resource,
  request: ResourceRequest,
): Promise<StagedResource | UnchangedResource> {
  const { state, forceReload = false, isReplay = false } = request;
  const config = cursorOf(written);
  const isReload =
    forceReload || (state.cursor !== undefined && config !== undefined && state.cursor.field !== config.cursor_field);
  const before: ResourceState = isReload ? { ...state, cursor: undefined } : state;
  const known: Fingerprints = (isReload ? undefined : state.fingerprints) ?? {};
  const { origin } = known;
  const isPinned = origin !== undefined && (request.pinsOrigin || written.incremental !== undefined);
  const asked: ExtractRequest = {
    ...request,
    known,
    start: startOf(config, before.cursor, new Date()),
    expected: isPinned ? { origin, hint: request.movedHint } : undefined,
  };
  const extraction = await (request.read?.(asked) ?? extract(source, written, asked));
  await request.onExtracted?.(extraction);
  if (extraction.kind === 'unchanged') return { staged: undefined, extraction };

  const key = written.load_hints?.primary_key ?? extraction.changes?.key;
  const resource = key ? { ...written, load_hints: { ...written.load_hints, primary_key: key } } : written;
  const grown = extraction.kind === 'files' && extraction.loadedBytes?.size ? extraction : undefined;
  const extras = { hash: needsHashes(resource) || grown !== undefined, json: resource.contract !== undefined };
  const staged = await stage(sql, extraction, resource, extras, request);
  const earlier =
    grown &&
    (await stage(sql, await earlierVersions(grown, request), resource, extras, { ...request, onProgress: undefined }));
  return { resource, extraction, staged, earlier, before, isReload, isReplay };
}
