// Two documents, line by line.

import { structuredPatch } from 'diff';
import type { FC } from 'hono/jsx';
import { leaveServerThread } from '../../large-requests.ts';
import { Empty } from './blocks.tsx';

const quickWorkMs = 25;
const longestWorkMs = 2000;
const lineTones: Record<string, string> = { '+': 'good', '-': 'bad' };

export const LineDiff: FC<{ before: string; after: string }> = ({ before, after }) => {
  const patchWithin = (timeout: number) => structuredPatch('', '', before, after, '', '', { context: 3, timeout });
  let patch = patchWithin(quickWorkMs);
  if (!patch) {
    leaveServerThread();
    patch = patchWithin(longestWorkMs);
  }
  if (!patch)
    return <Empty title="These documents differ too much to set side by side">The list above is complete.</Empty>;
  return (
    <div class="scroll diff">
      {patch.hunks.map((hunk) => (
        <pre>
          <span class="muted">Line {hunk.newStart}</span>
          {hunk.lines.map((line) => (
            <span class={lineTones[line.charAt(0)]}>{`${line.charAt(0)} ${line.slice(1)}`}</span>
          ))}
        </pre>
      ))}
    </div>
  );
};
