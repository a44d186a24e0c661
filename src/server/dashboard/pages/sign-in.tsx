// The page that takes a token, or leads to the OIDC issuer.

import { queryString } from '../../../registry/remote/api-connection.ts';
import { Logo } from '../components/logo.tsx';
import type { View } from '../page.ts';

export interface SignInProps {
  next: string;
  refusal: string | undefined;
  issuerUrl: string | undefined;
  tokenCommand: string;
}

export function signInView({ next, refusal, issuerUrl, tokenCommand }: SignInProps): View {
  const body = (
    <main class="gate">
      <Logo />
      <form class="card padded" method="post" action="/sign-in">
        <h1>Sign in</h1>
        {refusal && (
          <p class="notice bad" role="alert">
            {refusal}
          </p>
        )}
        {issuerUrl && (
          <a class="issuer" href={`/sign-in${queryString({ next })}`}>
            Sign in at {URL.parse(issuerUrl)?.host ?? issuerUrl}
          </a>
        )}
        <input type="hidden" name="next" value={next} />
        <label>
          Access token
          <input type="password" name="token" autocomplete="current-password" required autofocus={!issuerUrl} />
        </label>
        <button type="submit" class={issuerUrl && 'secondary'}>
          Sign in
        </button>
        <p class="muted">
          Open the link that the server printed, or make a token in the store that its “Data” line names:
        </p>
        <pre class="wrap">{tokenCommand}</pre>
      </form>
    </main>
  );
  return { title: 'Sign in', body };
}
