// The navigation around a page.

import type { FC, PropsWithChildren } from 'hono/jsx';
import type { Caller } from '../../caller.ts';
import { navigation } from '../site.ts';
import { Logo } from './logo.tsx';

export const Frame: FC<PropsWithChildren<{ caller?: Caller | undefined; section?: string }>> = ({
  caller,
  section,
  children,
}) => (
  <div class="frame">
    <a class="skip" href="#content">
      Skip to the content
    </a>
    <header class="side">
      <Logo />
      <nav aria-label="Main">
        {navigation.map(({ label, href, icon }) => (
          <a href={href} aria-current={label === section ? 'page' : undefined}>
            <svg viewBox="0 0 24 24" aria-hidden="true">
              <path d={icon} />
            </svg>
            {label}
          </a>
        ))}
      </nav>
      {caller && (
        <form class="account" method="post" action="/sign-out">
          <span>
            <strong>{caller.tenant}</strong> <small>{caller.role}</small>
          </span>
          <button type="submit" class="quiet">
            Sign out
          </button>
        </form>
      )}
    </header>
    <main id="content" tabindex={-1}>
      {children}
    </main>
  </div>
);
