// The sources and resources that a pipeline or a product describes, and what their keys mean.

import * as z from 'zod';
import {
  authSchema,
  fileKeys,
  httpShape,
  paginationSchema,
  parameters,
  seconds,
  text,
} from '../connections/source-keys.ts';

/** What hooks see of a request. `url` may already hold a query; `query_params` are added to it. */
export interface PageRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  query_params: Record<string, string>;
  body?: Record<string, unknown> | undefined;
  timeout_seconds: number;
}

/** One record, as a source gave it. */
export type SourceRecord = Record<string, unknown>;

/** What only code can say about a REST resource. */
export interface RestHooks {
  /** Called for every request to the source's own host, retries included. */
  auth_hook?: ((request: PageRequest) => PageRequest | Promise<PageRequest>) | undefined;
  /** Returns the next request, or nothing to stop. Pages count from 0. */
  pagination_strategy?:
    | ((request: PageRequest, payload: unknown, pageIndex: number, headers: Headers) => PageRequest | null | undefined)
    | undefined;
  resource_normaliser?: ((record: SourceRecord) => SourceRecord) | undefined;
}

export const lookBackPattern = /^(\d+(?:\.\d+)?) ?(s|m|h|d)$/;

function incrementalSchema() {
  return z
    .strictObject({
      mode: z.enum(['cursor', 'cdc']).optional(),
      cursor_field: text().optional(),
      /** The query parameter that takes the cursor, for `rest_api`. */
      param: text().optional(),
      initial_value: z.union([z.string(), z.number()]).optional(),
      look_back: z
        .union([
          z.number().min(0),
          z.string().regex(lookBackPattern, 'write a number, or a time such as 15m, 2h or 3d'),
        ])
        .optional(),
      /** For `cdc`: a publication that the table's owner has made. */
      publication: text().optional(),
    })
    .refine(({ mode, cursor_field }) => mode === 'cdc' || cursor_field, 'name a cursor_field, or set mode to cdc')
    .refine(
      ({ mode, publication, ...cursor }) => (mode === 'cdc' ? Object.keys(cursor).length === 0 : !publication),
      'mode cdc takes only a publication, and a cursor takes none',
    );
}

function loadHintsSchema() {
  return z.strictObject({
    write_disposition: z.enum(['append', 'replace', 'merge']).nullish(),
    primary_key: z.union([text(), z.array(text()).min(1)]).nullish(),
    merge_strategy: z.enum(['upsert', 'scd2']).nullish(),
    /** The field that marks a record as deleted. */
    hard_delete: text().nullish(),
    /** Lets a file with no rows empty the table. */
    allow_empty: z.boolean().nullish(),
    schema_evolution_mode: z.enum(['auto', 'strict', 'discard']).nullish(),
  });
}

/** The keys that every kind of resource takes. */
function resourceShape() {
  return {
    name: text(),
    load_hints: loadHintsSchema().nullish(),
    incremental: incrementalSchema().optional(),
    contract: text().optional(),
    on_breach: z.enum(['fail', 'warn', 'quarantine']).optional(),
  };
}

export function restResourceSchema() {
  return z.strictObject({
    ...resourceShape(),
    endpoint: z.string().optional(),
    endpoint_path: z.string().optional(),
    http_method: text().optional(),
    query_params: parameters().optional(),
    body: z.record(z.string(), z.unknown()).optional(),
    auth: authSchema().optional(),
    headers: parameters().optional(),
    timeout_seconds: seconds().optional(),
    records_path: text().optional(),
    pagination: paginationSchema().optional(),
  });
}

/** `connection` names a stored connection, which says where the source is and how to sign in. */
const sourceShape = () => ({ name: text().optional(), connection: text().optional() });

const listOf = <Resource extends z.ZodType>(resource: Resource) => z.array(resource).min(1);

export function restSourceSchema() {
  return z.strictObject({
    kind: z.literal('rest_api'),
    ...sourceShape(),
    base_url: z.string().optional(),
    ...httpShape(),
    pagination: paginationSchema().optional(),
    resources: listOf(restResourceSchema()),
  });
}

function fileShape() {
  return { ...resourceShape(), ...fileKeys(), delimiter: text().nullish() };
}

function httpFileSourceSchema() {
  const resource = z.strictObject({
    ...fileShape(),
    url: text(),
    compression: z.enum(['gzip', 'none']).nullish(),
    archive_format: z.enum(['zip']).nullish(),
    archive_member: text().nullish(),
    timeout_seconds: seconds().optional(),
    progress_log_every_rows: z.int().min(0).optional(),
  });
  return z.strictObject({
    kind: z.literal('http_file'),
    ...sourceShape(),
    ...httpShape(),
    resources: listOf(resource),
  });
}

function fileSourceSchema() {
  return z.strictObject({
    kind: z.enum(['file', 's3']),
    ...sourceShape(),
    endpoint_url: text().optional(),
    resources: listOf(
      z.strictObject({ ...fileShape(), path: text(), on_rewrite: z.enum(['fail', 'append']).optional() }),
    ),
  });
}

function databaseSourceSchema() {
  const resource = z.strictObject({
    ...resourceShape(),
    table: text().optional(),
    schema: text().optional(),
    columns: z.array(text()).min(1).optional(),
  });
  return z.strictObject({
    kind: z.enum(['postgres', 'mysql']),
    ...sourceShape(),
    host: text().optional(),
    port: z.union([z.int(), z.string().regex(/^(\d+|\$\{.*\})$/, 'write a port number')]).optional(),
    database: text().optional(),
    schema: text().optional(),
    username: text().optional(),
    password: z.string().optional(),
    ssl_mode: text().optional(),
    resources: listOf(resource),
  });
}

export function sourceSchema() {
  return z.discriminatedUnion('kind', [
    restSourceSchema(),
    httpFileSourceSchema(),
    fileSourceSchema(),
    databaseSourceSchema(),
  ]);
}

type Shape<Build extends () => z.ZodType> = z.output<ReturnType<Build>>;

export type Auth = Shape<typeof authSchema>;
export type Pagination = Shape<typeof paginationSchema>;
export type Incremental = Shape<typeof incrementalSchema>;
export type CursorConfig = Incremental & { cursor_field: string };
/** How a resource's rows are written: appended, replaced or merged on a key. */
export type ResourceLoadHints = Shape<typeof loadHintsSchema>;

/** One endpoint of a REST API, which is loaded as one table. */
export type RestResource = Shape<typeof restResourceSchema> & RestHooks;
export type RestApiSource = Omit<Shape<typeof restSourceSchema>, 'resources'> & { resources: RestResource[] };
export type HttpFileSource = Shape<typeof httpFileSourceSchema>;
export type FileSource = Shape<typeof fileSourceSchema>;
export type DatabaseSource = Shape<typeof databaseSourceSchema>;

/** Where a pipeline reads from, with the keys of `source` in `pipeline.yml`. */
export type Source = RestApiSource | HttpFileSource | FileSource | DatabaseSource;
export type Resource = Source['resources'][number];
/** How a resource's files are read. Every resource is one, since each of these keys is optional. */
export type FileResource = z.output<z.ZodObject<ReturnType<typeof fileShape>>>;

export function sourceName(source: Source): string {
  return source.name ?? `${source.kind}_source`;
}

export const capturesChanges = (resource: Resource): boolean => resource.incremental?.mode === 'cdc';
export const keepsHistory = (resource: Resource): boolean => resource.load_hints?.merge_strategy === 'scd2';

export function cursorOf({ incremental }: Resource): CursorConfig | undefined {
  const field = incremental?.cursor_field;
  return field === undefined ? undefined : { ...incremental, cursor_field: field };
}

export function dispositionOf(resource: Resource): 'append' | 'replace' | 'merge' {
  const isMerge = capturesChanges(resource) || resource.load_hints?.merge_strategy || resource.load_hints?.hard_delete;
  return resource.load_hints?.write_disposition ?? (isMerge ? 'merge' : 'append');
}

/** Whether each extraction stands for the whole table, so that a row which it lacks is gone. */
export function readsSnapshots(resource: Resource): boolean {
  const learnsOfDeletes = resource.incremental !== undefined || Boolean(resource.load_hints?.hard_delete);
  return dispositionOf(resource) === 'replace' || (keepsHistory(resource) && !learnsOfDeletes);
}

/** The keys of a resource that contradict each other or its kind of source, each with the reason. */
export function resourceFaults(kind: string, resource: Resource): [key: string, message: string][] {
  const { incremental, load_hints: hints } = resource;
  const [disposition, isCdc] = [dispositionOf(resource), capturesChanges(resource)];
  const faults: [key: string, isFault: unknown, message: string][] = [
    ['load_hints', disposition === 'merge' && !hints?.primary_key && !isCdc, 'merge needs a primary_key'],
    ['load_hints', disposition !== 'merge' && hints?.merge_strategy, 'merge_strategy needs write_disposition: merge'],
    ['load_hints', disposition !== 'merge' && hints?.hard_delete, 'hard_delete needs write_disposition: merge'],
    ['incremental', isCdc && kind !== 'postgres', 'Change data capture needs a postgres source'],
    ['incremental', isCdc && disposition !== 'merge', 'Change data capture needs write_disposition: merge'],
    [
      'incremental',
      !isCdc && incremental && disposition === 'replace',
      'A cursor with replace would keep only the newest rows',
    ],
  ];
  return faults.filter(([, isFault]) => isFault).map(([key, , message]) => [key, message]);
}

export function primaryKeyOf(resource: Resource): string[] {
  return [resource.load_hints?.primary_key ?? []].flat();
}
