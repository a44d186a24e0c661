// Chooses the extractor for a kind of source.

import { capturesChanges, type FileSource, type HttpFileSource, type Resource, type Source } from '../source-config.ts';
import { readDatabase } from './database.ts';
import type { Extraction, ExtractRequest } from './extraction.ts';
import { readFiles } from './files.ts';
import { readHttpFile } from './http-file.ts';
import { readRestApi } from './rest-api.ts';

/** Reads one of a source's resources. Nothing is stored. */
export async function extract(source: Source, resource: Resource, request: ExtractRequest): Promise<Extraction> {
  switch (source.kind) {
    case 'rest_api':
      return readRestApi(source, resource, request);
    case 'http_file':
      return readHttpFile(source, resource as HttpFileSource['resources'][number], request);
    case 'file':
    case 's3':
      return readFiles(source, resource as FileSource['resources'][number], request);
    case 'postgres':
    case 'mysql':
      return capturesChanges(resource)
        ? (await import('../cdc/read-changes.ts')).readChanges(source, resource, request)
        : readDatabase(source, resource, request);
  }
}
