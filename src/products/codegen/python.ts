// Pieces of generated Python.

/** A value as a Python literal. JSON's string escapes are all Python's too. */
export function pythonLiteral(value: unknown): string {
  if (value === undefined || value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(', ')}]`;
  if (typeof value !== 'object') return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}: ${pythonLiteral(inner)}`);
  return `{${entries.join(', ')}}`;
}

/** A list of dicts, with a line for each key. */
export function pythonTable(rows: object[]): string {
  const lines = (row: object): string[] =>
    Object.entries(row).map(([key, value]) => `        "${key}": ${pythonLiteral(value)},`);
  return ['[', ...rows.flatMap((row) => ['    {', ...lines(row), '    },']), ']'].join('\n');
}

/** Needs `json`, `os`, `subprocess` and `Any`. `troth run` keeps the timeout and the retries itself. */
export const runTroth = `def run_troth(reference: str, partition: str | None) -> dict[str, Any]:
    """Gives the run's outcome. The command is TROTH_BIN, or troth on the PATH."""
    command = [os.environ.get("TROTH_BIN", "troth"), "run", reference, "--json"]
    if partition:
        command.append(f"--partition={partition}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            output, _ = process.communicate()
        except BaseException:
            process.terminate()
            raise
    answer = json.loads(output or "{}")
    if answer.get("runs"):
        return dict(answer["runs"][-1])
    return {"status": "error", "reason": answer.get("error", {}).get("message", f"exit code {process.returncode}")}`;
