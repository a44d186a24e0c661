// Rows of data, with missing values marked.

import type { FC } from 'hono/jsx';
import type { SampleTable } from '../../../report/samples.ts';

/** A date or a time reads badly across lines. */
const longestUnbroken = 32;

export const SampleRows: FC<Pick<SampleTable, 'caption' | 'headings' | 'rows'>> = ({ caption, headings, rows }) => (
  <div class="scroll samples">
    <table>
      <caption>{caption}</caption>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th scope="col">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.map((cell) => (
              <td class={cell && cell.length <= longestUnbroken ? 'whole' : undefined}>
                {cell ?? <i class="muted">null</i>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);
