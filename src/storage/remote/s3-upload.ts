// Uploads to S3, in parts when large.

import { createReadStream, statSync } from 'node:fs';
import { TrothError } from '../../support/errors.ts';
import { mapLimited } from '../../support/map-limited.ts';
import { xmlRecords } from '../../support/xml.ts';
import type { Bucket, BucketRequest } from './bucket.ts';

const smallestPart = 64 * 2 ** 20;
const mostParts = 10_000;
const parallelParts = 4;

export function withContent(
  content: string | Uint8Array,
  headers?: Record<string, string>,
): Pick<BucketRequest, 'headers' | 'body'> {
  const bytes = Buffer.from(content);
  return { headers: { ...headers, 'content-length': String(bytes.length) }, body: () => bytes };
}

/** One request for a small file, and a multipart upload otherwise, since one request carries at most 5 GB. */
export async function uploadFile(bucket: Bucket, key: string, path: string): Promise<void> {
  const { size } = statSync(path);
  const partSize = Math.max(smallestPart, Math.ceil(size / mostParts));
  const putPart = (start: number, query: Record<string, string> = {}): Promise<string | null> => {
    const headers = { 'content-length': String(Math.min(partSize, size - start)) };
    const body = (): ReturnType<typeof createReadStream> =>
      createReadStream(path, { start, end: start + partSize - 1 });
    return bucket.call({ method: 'PUT', key, query, headers, body }, async (reply) => reply.headers.get('etag'));
  };
  if (size <= partSize) return void (await putPart(0));

  const started = await bucket.call({ method: 'POST', key, query: { uploads: '' }, ...withContent('') }, (reply) =>
    reply.text(),
  );
  const uploadId = xmlRecords(started, 'UploadId')[0]?.UploadId;
  if (!uploadId) throw new TrothError('store-failed', `The store did not start the upload of ${bucket.name}/${key}`);
  try {
    const numbers = Array.from({ length: Math.ceil(size / partSize) }, (_, index) => index + 1);
    const parts = await mapLimited(numbers, parallelParts, async (number) => {
      const etag = await putPart((number - 1) * partSize, { partNumber: String(number), uploadId });
      return `<Part><PartNumber>${number}</PartNumber><ETag>${etag}</ETag></Part>`;
    });
    // S3 can answer 200 and then report a failure in the body, which is worth another try.
    const confirm = async (reply: Response): Promise<void> => {
      if (!(await reply.text()).includes('<CompleteMultipartUploadResult'))
        throw new Error('the upload was not completed');
    };
    const list = withContent(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
    await bucket.call({ method: 'POST', key, query: { uploadId }, ...list }, confirm);
  } catch (error) {
    await bucket.call({ method: 'DELETE', key, query: { uploadId } }, (reply) => reply.text()).catch(() => {});
    throw error;
  }
}
