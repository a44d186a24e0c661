// Forms that change something. They post to their own page, whose `actions` handle them.

import type { FC, PropsWithChildren } from 'hono/jsx';
import type { Caller } from '../../caller.ts';
import { hasRole } from '../../context.ts';

export const actionField = '_action';

export const mayEdit = (caller: Caller): boolean => hasRole(caller, 'developer');

export interface FormProps {
  caller: Caller;
  /** A key of the page's `actions`. */
  action: string;
  /** The label of the button. */
  submit: string;
  hidden?: Record<string, string | number>;
  /** Draws the button as the lesser of several. */
  secondary?: boolean;
}

/** Its children are its labelled fields. A viewer does not see it. */
export const Form: FC<PropsWithChildren<FormProps>> = ({ caller, action, submit, hidden = {}, secondary, children }) =>
  mayEdit(caller) ? (
    <form class="action" method="post">
      {Object.entries({ ...hidden, [actionField]: action }).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      {children}
      <button type="submit" class={secondary ? 'secondary' : undefined}>
        {submit}
      </button>
    </form>
  ) : null;

/** Tells a viewer why a page has no forms. `to` ends the sentence: "acknowledge this incident". */
export const ViewerNote: FC<{ caller: Caller; to: string }> = ({ caller, to }) =>
  mayEdit(caller) ? null : (
    <p class="muted">
      You are a viewer. <a href="/sign-in/token">Sign in</a> with the developer role to {to}.
    </p>
  );
