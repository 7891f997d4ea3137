import { isEngine } from "../engine.js";
import { media } from "../media.js";
import { tally } from "./tally.js";

const BRIEF_HOLD_MS = 20; // a finger holds a key for about 80
const MIN_KEYS = 5;
const SUDDEN_TEXT_MS = 300; // nobody has dictated or picked anything so soon after entering a field
// An input method's key, and the one in which Windows wraps dictation, braille and a password manager's typing.
const [COMPOSING, PACKET] = [229, 231];

const needsShift = ({ key, code }) => /^[A-Z]$/.test(key) || (key === "@" && code === "Digit2");
const hasModifier = (event) =>
  event.shiftKey || event.altKey || event.getModifierState("CapsLock") || event.getModifierState("AltGraph");

/** How text is typed. */
export function watchKeys(listen) {
  const [brief, unshifted, keyless] = [tally(MIN_KEYS), tally(1), tally(1)];
  let hasTouched = false;
  let down; // whether the latest event of a key was its press
  let held; // that key, if it is a character's
  let field;
  let enteredAt;

  function keydown(event) {
    down = true;
    held = undefined;
    if (event.key?.length !== 1 || event.repeat || event.keyCode === COMPOSING || event.keyCode === PACKET) return;
    held = { keyCode: event.keyCode, since: event.timeStamp };
    if (needsShift(event)) unshifted.add(!hasModifier(event));
  }

  function keyup({ keyCode, timeStamp }) {
    if (held) brief.add(keyCode === held.keyCode && timeStamp - held.since < BRIEF_HOLD_MS);
    down = held = undefined;
  }

  function beforeinput({ inputType, timeStamp }) {
    if (inputType !== "insertText") return;
    // In other engines a password manager's text comes this way too.
    if (down || (isEngine("blink") && timeStamp - enteredAt < SUDDEN_TEXT_MS)) keyless.add(!down);
  }

  function focusin(event) {
    const [target] = event.composedPath();
    if (target !== field) [field, enteredAt] = [target, event.timeStamp];
  }

  listen({
    keydown,
    keyup,
    beforeinput,
    focusin,
    keypress: () => keyless.add(!down),
    compositionstart: () => (enteredAt = undefined),
    pointerdown: ({ pointerType }) => (hasTouched ||= pointerType === "touch" || pointerType === "pen"),
  });
  // A keyboard on a screen shows all three signs.
  const judge = (sign) => (hasTouched || media("pointer: coarse") ? null : sign.most());
  return () => ({ instant_keys: judge(brief), unshifted_keys: judge(unshifted), keyless_text: judge(keyless) });
}
