// The one way to refer to a variable, in contracts, pipelines, manifests and the config file.

export interface VariableReference {
  name: string;
  fallback: string | undefined;
  /** As in a shell, only `${NAME:-default}` takes its default for a variable that is set but empty. */
  keepsEmpty: boolean;
  written: string;
}

const reference = /\$\{([A-Za-z_]\w*)(?::(-?)([^}]{0,10000}))?\}/g;

/** Replaces each `${NAME}`, `${NAME:default}` and `${NAME:-default}`. */
export function replaceVariables(text: string, replace: (reference: VariableReference) => string): string {
  return text.replace(reference, (written, name: string, dash: string | undefined, fallback: string | undefined) =>
    replace({ name, fallback, keepsEmpty: dash === '', written }),
  );
}
