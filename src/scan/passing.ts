/** What ASCII text surely passes a rule. It may miss good text, which SQL then judges. */
export interface Passing {
  /** A null does not pass. */
  isRequired?: boolean;
  shortest?: number;
  longest?: number;
  /** A `passingSpelling`. */
  spelling?: string;
}

/** The lengths that pass all of them, as whole numbers. */
export function passingLengths(all: Passing[]): { shortest: number; longest: number } {
  return {
    shortest: Math.ceil(Math.max(0, ...all.flatMap((each) => each.shortest ?? []))),
    longest: Math.floor(Math.min(2 ** 30, ...all.flatMap((each) => each.longest ?? []))),
  };
}

export const isSpelt = (passing: Passing[]): boolean => passing.some(({ spelling }) => spelling !== undefined);
