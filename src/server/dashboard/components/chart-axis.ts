// The three ticks of a chart's value axis.

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 15 });

/** With every digit, so that 12,015,000 does not read 12M. */
export const formatTick = (value: number): string => compact.format(value);

const roundFactors = [1, 1.5, 2, 2.5, 3, 4, 5, 7.5];

/** Round ticks that hold the values and that `format` tells apart. Whole values get whole ticks. */
export function ticksOf(values: number[], isWhole: boolean, format = formatTick): [number, number, number] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const low = least >= 0 && (least < most / 2 || least === most) ? 0 : least;
  const half = most / 2 - low / 2 || Math.abs(most) / 2 || 0.5;
  for (let power = Math.floor(Math.log10(half)); power < 308; power++) {
    for (const step of roundFactors.map((factor) => Number(`${factor}e${power}`))) {
      const tick = (index: number): number => Number(((Math.floor(low / step) + index) * step).toPrecision(15));
      const ticks: [number, number, number] = [tick(0), tick(1), tick(2)];
      const isDistinct = new Set(ticks.map(format)).size === ticks.length;
      if (ticks[2] >= most && isDistinct && (!isWhole || Number.isInteger(step))) return ticks;
    }
  }
  return [low, low + half, most];
}
