import { parentPort, workerData } from 'node:worker_threads';
import { sift } from './sift.ts';

parentPort?.postMessage(sift(workerData));
