// Says that a page shows a version other than the current one.

import type { FC } from 'hono/jsx';
import { contractPage } from '../links.ts';
import type { ShownContract } from './contract-heading.tsx';

export const OldVersionNotice: FC<ShownContract & { tab: string }> = ({ health, contract, tab }) =>
  contract && contract.version !== health.version ? (
    <p class="notice warn">
      <strong>
        v{contract.version} is an old version. The current one is v{health.version}.
      </strong>
      <a href={contractPage(health.name, tab)}>See the current version →</a>
    </p>
  ) : null;
