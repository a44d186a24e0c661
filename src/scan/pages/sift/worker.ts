import { parentPort, workerData } from 'node:worker_threads';
import { loadCodecs } from '../../../formats/parquet/page-codecs.ts';
import { type SiftRequest, sift } from './sift.ts';

const request: SiftRequest = workerData;
void loadCodecs(request.chunks.map(({ codec }) => codec)).then(() => parentPort?.postMessage(sift(request)));
