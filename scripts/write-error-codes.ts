/** Brings the manual's index of error codes up to date: `npm run error-codes`. */
import { writeFileSync } from 'node:fs';
import { currentPage, pagePath } from './error-codes/page.ts';

writeFileSync(pagePath, currentPage('.'));
