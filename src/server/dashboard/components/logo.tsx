// The logo.

import { raw } from 'hono/html';
import type { FC } from 'hono/jsx';

export const logoSvg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" width="28" height="28" aria-hidden="true"><rect width="32" height="32" rx="8" fill="#4f46e5"/><g fill="none" stroke="#fff" stroke-width="2.4"><circle cx="12.5" cy="16" r="6"/><circle cx="19.5" cy="16" r="6" stroke="#c7d2fe"/></g></svg>`;

export const Logo: FC = () => (
  <a class="logo" href="/">
    {raw(logoSvg)}
    Troth
  </a>
);
