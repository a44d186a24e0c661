// A range of code points in a character class.

export type Range = [from: number, to: number];
