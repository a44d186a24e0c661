// Links to the next page of a list, and back.

import type { FC } from 'hono/jsx';

/** How many pages one can step back through. Beyond that, the way back leads to the first. */
const mostRemembered = 20;

interface PagerProps {
  /** The `cursor` parameters of this page: its own, then those of the pages before it. */
  cursors: string[];
  next: string | undefined | null;
  href(cursors: string[]): string;
  labels?: [back: string, onward: string];
}

export const runPagerLabels: [string, string] = ['Newer runs', 'Older runs'];

export const Pager: FC<PagerProps> = ({ cursors, next, href, labels = ['Previous page', 'Next page'] }) =>
  next || cursors.length > 0 ? (
    <footer class="pager">
      <span>
        {cursors.length > 0 && (
          <a href={href(cursors.slice(1))} rel="prev">
            ← {labels[0]}
          </a>
        )}
      </span>
      {next && (
        <a href={href([next, ...cursors].slice(0, mostRemembered))} rel="next">
          {labels[1]} →
        </a>
      )}
    </footer>
  ) : null;
