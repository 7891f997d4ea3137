import { isEngine } from "../engine.js";
import { tally } from "./tally.js";

const MIN_MOVES = 8;
// A hand turns back on one move in sixty, and a path with noise added to it on one in five.
const MIN_REVERSALS = 8;
const MOST_REVERSALS_A_MOVE = 0.12;

/** Whether a mouse's position here is a whole number of 256ths of a pixel, as systems report it. */
const hasCoarsePositions = () =>
  isEngine("blink") &&
  window === top &&
  devicePixelRatio * visualViewport.scale === 1 &&
  !/CrOS|Android/.test(navigator.userAgent);

const isFine = (pixels) => Math.abs(pixels * 256 - Math.round(pixels * 256)) > 0.1;

/** The shape of a mouse's path, from each move and the two before it. */
export function followPath() {
  const fine = tally(MIN_MOVES);
  let x, y, stepX, stepY;
  let moves = 0;
  let reversals = 0;

  /** Returns whether the pointer has moved. A change of layout makes such an event too. */
  function add({ screenX, screenY, clientX, clientY }) {
    const [byX, byY] = [screenX - x, screenY - y];
    if (byX === 0 && byY === 0) return false;
    moves++;
    if (byX * stepX < 0 || byY * stepY < 0) reversals++;
    [x, y, stepX, stepY] = [screenX, screenY, byX, byY];
    if (hasCoarsePositions()) fine.add(isFine(clientX) || isFine(clientY));
    return true;
  }

  const signs = () => ({
    computed_path: fine.most(),
    jittery_path: moves < MIN_MOVES ? null : reversals >= Math.max(MIN_REVERSALS, MOST_REVERSALS_A_MOVE * moves),
  });
  return { add, signs };
}
