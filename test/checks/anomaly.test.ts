import { expect, test } from 'vitest';
import { expectedBand } from '../../src/checks/anomaly.ts';
import { fewestPoints } from '../../src/checks/history.ts';

const day = (index: number) => new Date(Date.UTC(2026, 0, 5 + index, 6)); // Day 0 is a Monday.
const series = (days: number, value: (index: number) => number) =>
  Array.from({ length: days }, (_, index) => ({ at: day(index), value: value(index) }));
const inside = (band, value: number) => value >= band.low && value <= band.high;

function normalNoise(seed: number) {
  let state = seed;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

test('there is no band with too little history, and the new point is no part of it', () => {
  const points = series(fewestPoints, () => 100);
  expect(expectedBand(points, day(fewestPoints - 1))).toBeUndefined();
  expect(expectedBand(points, day(fewestPoints))).toEqual({ low: 99, high: 101 });
});

test('a quiet weekend is expected on a weekend only', () => {
  const noise = normalNoise(1);
  const points = series(40, (index) => (index % 7 >= 5 ? 300 : 1000) + 15 * noise());
  const [saturday, monday] = [expectedBand(points, day(40)), expectedBand(points, day(42))];
  expect([inside(saturday, 300), inside(saturday, 1000)]).toEqual([true, false]);
  expect([inside(monday, 300), inside(monday, 1000)]).toEqual([false, true]);
});

test('the second quiet weekend is no surprise either', () => {
  const points = series(12, (index) => (index % 7 >= 5 ? 300 : 1000) + index);
  expect(inside(expectedBand(points, day(12)), 312)).toBe(true);
  expect(inside(expectedBand(points, day(14)), 312)).toBe(false);
});

test('steady growth is expected, and its end is not', () => {
  const band = expectedBand(
    series(30, (index) => 1000 + 500 * index),
    day(30),
  );
  expect([inside(band, 16_000), inside(band, 15_500)]).toEqual([true, false]);
});

test('an earlier incident does not widen the band', () => {
  const noise = normalNoise(2);
  const band = expectedBand(
    series(35, (index) => (index === 20 ? 0 : 1000 + 10 * noise())),
    day(35),
  );
  expect([inside(band, 1000), inside(band, 850)]).toEqual([true, false]);
});

test('a rate that has always been zero must stay zero', () => {
  expect(
    expectedBand(
      series(20, () => 0),
      day(20),
    ),
  ).toEqual({ low: 0, high: 0 });
});

test.each([7, 14, 21, 28, 56])('with %i days of noise, few false alarms and nearly every large drop', (days) => {
  const noise = normalNoise(days);
  const bands = Array.from({ length: 400 }, () =>
    expectedBand(
      series(days, () => 1000 + 20 * noise()),
      day(days),
    ),
  );
  expect(bands.filter((band) => !inside(band, 1000 + 20 * noise())).length).toBeLessThanOrEqual(8);
  expect(bands.filter((band) => !inside(band, 600)).length).toBeGreaterThanOrEqual(days > 7 ? 380 : 340);
});

const counted = { isCount: true };
const hour = (index: number, lateMs = 0) => new Date(Date.UTC(2026, 0, 5, index) + lateMs);

/** Each point is judged in turn, as recorded runs are. */
function replay(values: number[], at = day) {
  const history = [];
  for (const [index, value] of values.entries()) {
    const band = expectedBand(history, at(index), counted);
    history.push({ at: at(index), value, failed: !!band && !inside(band, value) });
  }
  return history;
}

test('each time of day has its own level, also when runs start a little early or late', () => {
  const noise = normalNoise(3);
  const size = (index: number) => Math.round([120, 280, 240, 160][index % 4] * (1 + 0.03 * noise()));
  const points = Array.from({ length: 80 }, (_, index) => ({
    at: hour(6 * index, 60_000 * noise()),
    value: size(index),
  }));
  const [night, morning] = [480, 486].map((index) => expectedBand(points, hour(index), counted));
  expect([inside(night, 120), inside(night, 240)]).toEqual([true, false]);
  expect([inside(morning, 280), inside(morning, 140)]).toEqual([true, false]);
});

test.each([7, 9, 20, 60])('after %i runs that vary widely, an empty load fails', (length) => {
  const points = Array.from({ length }, (_, index) => ({
    at: hour(6 * index),
    value: [116, 281, 190, 130, 250][index % 5],
  }));
  const band = expectedBand(points, hour(6 * length), counted);
  expect([inside(band, 0), inside(band, 116), inside(band, 281)]).toEqual([false, true, true]);
});

test('a time of day that has always been empty may be empty', () => {
  const points = Array.from({ length: 60 }, (_, index) => ({ at: hour(12 * index), value: index % 2 ? 500 : 0 }));
  expect([720, 732].map((index) => inside(expectedBand(points, hour(index), counted), 0))).toEqual([true, false]);
});

test('an outage that has ended is no part of the history', () => {
  const noise = normalNoise(4);
  const usual = (days: number) => Array.from({ length: days }, () => Math.round(1000 + 10 * noise()));
  const history = replay([...usual(16), 400, 400, 400, 400, ...usual(2), 400, 400, 400, ...usual(1), 850]);
  expect(history.flatMap(({ failed }, index) => (failed ? index : []))).toEqual([16, 17, 18, 19, 22, 23, 24, 26]);
});

test('a lasting change fails for two weeks, and then never again', () => {
  const noise = normalNoise(5);
  const history = replay(
    Array.from({ length: 130 }, (_, index) => Math.round((index < 40 ? 1000 : 2000) + 10 * noise())),
  );
  const failures = history.flatMap(({ failed }, index) => (failed ? index : []));
  expect(failures.length).toBe(14);
  expect(failures).toEqual(failures.map((_, index) => 40 + index));
});
