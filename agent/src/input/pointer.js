import { isEngine } from "../engine.js";
import { some } from "../lists.js";
import { followPath } from "./path.js";
import { tally } from "./tally.js";

const MIN_APPROACH_MOVES = 3;
const MIN_JUMP_PIXELS = 16; // less is a second click in one place
const RESTING_MS = 1000; // a pointer that has rested so long may have been put there by hand
const BRIEF_PRESS_MS = 15; // a finger holds a button for about 85

const distance = (event, x, y) => Math.hypot(event.clientX - x, event.clientY - y);

function isAtCentre(press) {
  const [target] = press.composedPath();
  return some([target, target.closest?.("a, button, label")], (element) => {
    const box = element?.getBoundingClientRect?.();
    return box && distance(press, box.x + box.width / 2, box.y + box.height / 2) < 1.5;
  });
}

/** How a mouse gets to what it presses. */
export function watchPointer(listen) {
  const [jumps, weightless, path] = [tally(1), tally(1), followPath()];
  let last; // the latest event that placed the pointer
  let lastPress;
  let jump; // a press without an approach, until it is released
  let approach = 0;

  function pointerover(event) {
    if (event.pointerType === "mouse") last = event;
  }

  function pointermove(event) {
    if (event.pointerType !== "mouse") return;
    last = event;
    if (path.add(event)) approach += event.getCoalescedEvents?.().length || 1;
  }

  function pointerdown(press) {
    // A screen reader presses without bringing the pointer there.
    if (press.pointerType !== "mouse" || !last || distance(press, last.clientX, last.clientY) >= 1) return;
    const lacksPressure = isEngine("blink") && !press.pressure; // other engines' touchpads lack it too
    if (approach >= MIN_APPROACH_MOVES) {
      jumps.add(false);
      weightless.add(lacksPressure);
    } else if (
      press.timeStamp - last.timeStamp < RESTING_MS &&
      !(lastPress && distance(press, lastPress.clientX, lastPress.clientY) < MIN_JUMP_PIXELS)
    ) {
      // A finger on a remote desktop jumps too, but misses the centre.
      jump = { since: press.timeStamp, lacksPressure, isCentred: isAtCentre(press), cameDown: last.buttons > 0 };
    }
    approach = 0;
    lastPress = press;
  }

  function pointerup({ timeStamp }) {
    const isSudden = jump?.cameDown || timeStamp - jump?.since < BRIEF_PRESS_MS;
    if (jump) jumps.add(jump.lacksPressure || (jump.isCentred && isSudden));
    jump = undefined;
  }

  listen({ pointerover, pointermove, pointerdown, pointerup });
  return () => ({ pointer_jumps: jumps.most(), ...path.signs(), no_pressure: weightless.most() });
}
