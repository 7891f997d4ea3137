export function readScreenFrame() {
  // Firefox invents the available area in private windows.
  if (document.fullscreenElement || "mozInnerScreenX" in window) return null;
  // The steps fall at 6, 56, 106... pixels, away from the usual sizes of task and menu bars.
  const coarse = (pixels) => Math.ceil((pixels - 6) / 50) * 50;
  return `${coarse(screen.width - screen.availWidth)}x${coarse(screen.height - screen.availHeight)}`;
}
