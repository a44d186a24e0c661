// Keeps each load's payloads, so that it can be replayed.

import { once } from 'node:events';
import { constants, createWriteStream } from 'node:fs';
import { chmod, copyFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { parseExactJson } from '../ingest/extract/exact-json.ts';
import type { Changes, Extraction, ExtractOptions, Fingerprints } from '../ingest/extract/extraction.ts';
import { linesOf } from '../ingest/extract/json-files.ts';
import { normalise, selectRecords } from '../ingest/extract/records.ts';
import { snakeCase } from '../ingest/naming.ts';
import {
  type Resource,
  type RestResource,
  type Source,
  type SourceRecord,
  sourceName,
} from '../ingest/source-config.ts';
import type { FileSet } from '../storage/data-file.ts';
import { isRemote, type ObjectStore } from '../storage/object-store.ts';
import { openObjectStore } from '../storage/open-store.ts';
import { TrothError } from '../support/errors.ts';
import type { Scratch } from '../support/scratch.ts';
import type { PipelineSettings } from './pipeline-settings.ts';

/** Written last, so a payload that has one is whole. Each file's `path` is a name beside it. */
interface Manifest {
  /** 2 where version 0.1.0 would misread it. */
  format: 1 | 2;
  /** Each page is a list of the records that `resource_normaliser` gave. */
  isNormalised?: boolean;
  /** Its files were deleted by an erasure. */
  isErased?: boolean;
  changes?: Changes | undefined;
  files?: FileSet;
  fingerprints?: Fingerprints | undefined;
}

export interface PageLog {
  add(text: string): Promise<void>;
  store(): Promise<void>;
  discard(): void;
}

const manifestName = 'payload.json';
const pagesName = 'pages.ndjson.gz';
const loadIdPattern = /^\d{10}\.\d+$/;

function missingPayload(loadId: string, resource: Resource, cause: string): TrothError {
  return new TrothError('payload-missing', `The payload of ${resource.name} in the load ${loadId} ${cause}`, {
    hint: 'Read the source again with --force-reload.',
  });
}

export async function openVault(
  { storage: { location, endpointUrl } }: PipelineSettings,
  source: Source,
  { settings, scratch, signal }: Pick<ExtractOptions, 'settings' | 'scratch' | 'signal'>,
): Promise<RawVault> {
  const store = await openObjectStore(location, { options: { endpointUrl }, settings, trusted: true, signal });
  return new RawVault(store, sourceName(source), scratch);
}

/** A source's payloads as they came, under `SOURCE/LOAD_ID/RESOURCE/`. */
export class RawVault {
  readonly #store: ObjectStore;
  readonly #prefix: string;
  readonly #scratch: Scratch;

  constructor(store: ObjectStore, source: string, scratch: Scratch) {
    this.#store = store;
    this.#prefix = `${snakeCase(source)}/`;
    this.#scratch = scratch;
  }

  /** One reply on each line. They are compressed on another thread as they come. */
  logPages(loadId: string, resource: Resource): PageLog {
    const folder = this.#folder(loadId, resource);
    const path = this.#scratch.newPath('.gz');
    const gzip = createGzip({ level: 1, chunkSize: 2 ** 20, writableHighWaterMark: 2 ** 23 } as object);
    const written = pipeline(gzip, createWriteStream(path));
    written.catch(() => {});
    return {
      add: async (text) => {
        if (gzip.destroyed) await written;
        if (!gzip.write(`${text.replaceAll('\n', ' ').replaceAll('\r', ' ')}\n`)) await once(gzip, 'drain');
      },
      store: async () => {
        gzip.end();
        await written;
        await this.#keep(folder + pagesName, path);
        const isNormalised = 'resource_normaliser' in resource && resource.resource_normaliser !== undefined;
        await this.#keepManifest(folder, isNormalised ? { format: 2, isNormalised } : { format: 1 });
      },
      discard: () => void gzip.destroy(),
    };
  }

  async keepFiles(
    loadId: string,
    resource: Resource,
    { files, fingerprints, changes }: Extract<Extraction, { kind: 'files' }>,
  ): Promise<void> {
    const folder = this.#folder(loadId, resource);
    const kept: FileSet['files'] = [];
    for (const [index, file] of files.files.entries()) {
      const name = `${index}-${basename(file.path)
        .replace(/[^\w.-]/g, '_')
        .slice(-100)}`;
      // The store may link to the file, and the user's own may be rewritten in place.
      const isOurs = file.path.startsWith(this.#scratch.folder) || isRemote(this.#store.location);
      const path = isOurs ? file.path : this.#scratch.newPath();
      if (!isOurs) await copyFile(file.path, path, constants.COPYFILE_FICLONE);
      await this.#keep(folder + name, path);
      kept.push({ ...file, path: name });
    }
    await this.#keepManifest(folder, {
      format: changes ? 2 : 1,
      files: { ...files, files: kept },
      fingerprints,
      changes,
    });
  }

  /** Checks that a load is kept. `latest` is the newest. */
  async findLoad(wanted: string): Promise<string> {
    const manifests = (await this.#store.list(this.#prefix)).filter(({ key }) => key.endsWith(`/${manifestName}`));
    const loadIds = [...new Set(manifests.map(({ key }) => this.#loadIdOf(key)))].filter((id) => id !== undefined);
    const found = wanted === 'latest' ? loadIds.at(-1) : loadIds.find((id) => id === wanted);
    if (found !== undefined) return found;
    throw new TrothError('payload-missing', `${this.#store.location}/${this.#prefix} holds no load "${wanted}"`, {
      hint: loadIds.length > 0 ? `The newest are: ${loadIds.slice(-5).join(', ')}.` : undefined,
    });
  }

  /** The extraction again, with no request to the source. */
  async replay(loadId: string, resource: Resource, scratch = this.#scratch): Promise<Extraction> {
    const folder = this.#folder(loadId, resource);
    const text = await this.#store.get(folder + manifestName);
    if (text === undefined) return { kind: 'unchanged' };
    const { format, files, fingerprints, changes, isNormalised, isErased }: Manifest = JSON.parse(text.toString());
    if (format > 2) throw new TrothError('state-too-new', `The load ${loadId} was kept by a newer Troth`);
    if (isErased) throw missingPayload(loadId, resource, 'was erased');
    const stored = new Map((await this.#store.list(folder)).map((object) => [object.key, object]));
    const keys = (files?.files.map((file) => basename(file.path)) ?? [pagesName]).map((name) => folder + name);
    const objects = keys.flatMap((key) => stored.get(key) ?? []);
    if (objects.length < keys.length) throw missingPayload(loadId, resource, 'has lost a file');
    const paths = await this.#store.localPaths(objects, scratch);
    if (!files)
      return {
        kind: 'records',
        batches: replayPages(paths.join(), folder + pagesName, isNormalised ? { name: resource.name } : resource),
      };
    const local = files.files.map(({ modifiedAt: _, ...file }, index) => ({ ...file, path: paths[index] ?? '' }));
    // The slot belongs to the warehouse that read it, which may be another.
    return {
      kind: 'files',
      files: { ...files, files: local },
      fingerprints: fingerprints && { ...fingerprints, replication: undefined },
      changes,
    };
  }

  /** The loads of which anything is kept for a resource, whole or not. */
  async loadsOf(resource: Resource): Promise<string[]> {
    const loadIds = (await this.#store.list(this.#prefix)).flatMap(({ key }) => {
      const loadId = this.#loadIdOf(key);
      const folder = loadId && this.#folder(loadId, resource);
      return folder && key.startsWith(folder) && key !== folder + manifestName ? [loadId] : [];
    });
    return [...new Set(loadIds)];
  }

  /** A payload goes whole, since a reply may hold a value outside its records too. A replay is told why. */
  async erase(loadId: string, resource: Resource): Promise<void> {
    const folder = this.#folder(loadId, resource);
    await this.#keepManifest(folder, { format: 2, isErased: true });
    for (const { key } of await this.#store.list(folder))
      if (key !== folder + manifestName) await this.#store.delete(key);
  }

  async removeOlderThan(days: number): Promise<void> {
    const oldest = Date.now() / 1000 - days * 86_400;
    const expired = (await this.#store.list(this.#prefix)).filter(({ key }) => Number(this.#loadIdOf(key)) < oldest);
    const manifestsFirst = expired.toSorted(
      (a, b) => Number(b.key.endsWith(manifestName)) - Number(a.key.endsWith(manifestName)),
    );
    for (const { key } of manifestsFirst) await this.#store.delete(key);
    if (isRemote(this.#store.location)) return;
    for (const loadId of new Set(expired.map(({ key }) => this.#loadIdOf(key)))) {
      await rm(join(this.#store.location, `${this.#prefix}${loadId}`), { recursive: true, force: true });
    }
  }

  /** On a local disk only the owner may read a payload. */
  async #keep(key: string, path: string): Promise<void> {
    if (!isRemote(this.#store.location)) {
      const folder = join(this.#store.location, this.#prefix);
      await mkdir(folder, { recursive: true });
      await chmod(folder, 0o700);
      await chmod(path, 0o600);
    }
    await this.#store.putFile(key, path);
  }

  async #keepManifest(folder: string, manifest: Manifest): Promise<void> {
    const path = this.#scratch.newPath('.json');
    await writeFile(path, JSON.stringify(manifest));
    await this.#keep(folder + manifestName, path);
  }

  #folder(loadId: string, resource: Resource): string {
    return `${this.#prefix}${loadId}/${snakeCase(resource.name)}/`;
  }

  #loadIdOf(key: string): string | undefined {
    const [, loadId = '', , name] = key.split('/');
    return loadIdPattern.test(loadId) && name !== undefined ? loadId : undefined;
  }
}

async function* replayPages(path: string, name: string, resource: RestResource): AsyncIterable<SourceRecord[]> {
  for await (const lines of linesOf({ name, path, compression: 'gzip', size: 0, partition: {} })) {
    for (const line of lines.filter(Boolean)) {
      yield normalise(selectRecords(parseExactJson(line), resource.records_path, name), resource.resource_normaliser);
    }
  }
}
