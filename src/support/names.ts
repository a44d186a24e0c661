// Matches column names that differ in letter case.

/** Matches exactly, or failing that (and unless `exactly`) ignoring letter case. */
export function findByName<Named extends { name: string }>(
  candidates: readonly Named[],
  name: string,
  exactly = false,
): Named | undefined {
  const exact = candidates.find((candidate) => candidate.name === name);
  if (exact || exactly) return exact;
  const folded = foldName(name);
  return candidates.find((candidate) => foldName(candidate.name) === folded);
}

export function foldName(name: string): string {
  return name.trim().normalize().toLowerCase();
}
