// The rows for which a product's gate refused a run.

import { referenceTo } from '../../../products/catalog/lineage.ts';
import { counted, formatCount, shorten } from '../../../report/wording.ts';
import type { RejectedRows } from '../../../serving/rejected-rows.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import { Card, Empty } from '../components/blocks.tsx';
import { mayEdit } from '../components/form.tsx';
import { apiPathOf, productTab } from '../components/product-heading.tsx';
import { SampleRows } from '../components/sample-rows.tsx';
import { formatInstant } from '../format.ts';

const longestCell = 300;

const withoutRows = (title: string, why: string) => (
  <Card>
    <Empty title={title}>{why}</Empty>
  </Card>
);

function captionOf({ row_count, offending_count, rows }: RejectedRows): string {
  const built = counted(row_count, 'row');
  if (offending_count === 0)
    return `No single row breaks a rule that is deployed now. These are the first ${formatCount(rows.length)} of the run's ${built}.`;
  const cut = rows.length < offending_count ? ` These are the first ${formatCount(rows.length)}.` : '';
  return `${formatCount(offending_count)} of the run's ${built} broke a rule.${cut}`;
}

export const productRejected = productTab('rejected', async (product, { api, caller, query }) => {
  const refused = 'You may not read rejected rows';
  if (!mayEdit(caller))
    return withoutRows(refused, 'They were never published, so they need the developer role. You are a viewer.');
  let rejected: RejectedRows;
  try {
    rejected = await api.get(`${apiPathOf(referenceTo(product))}/rejected-rows`, { run: query('run') });
  } catch (error) {
    if (!(error instanceof TrothError && ['forbidden', 'rejected-rows-not-found'].includes(error.code))) throw error;
    return withoutRows(error.code === 'forbidden' ? refused : 'No rows to show', describeError(error));
  }
  const { started_at, partition, columns, rows } = rejected;
  return (
    <Card title={`The run of ${formatInstant(started_at)}`} aside={partition && `Partition ${partition}`}>
      <div class="problem">
        <SampleRows
          caption={captionOf(rejected)}
          headings={columns}
          rows={rows.map((row) => row.map((cell) => cell && shorten(cell, longestCell)))}
        />
      </div>
    </Card>
  );
});
