import { media } from "../media.js";

const MIN_TOOLBAR_PIXELS = 60;

/** The page has the screen's exact size, though it is not in full screen. A frame cannot tell. */
export function readFillsScreen() {
  if (window !== top) return null;
  const { width, height } = screen;
  // CSS knows the true screen when an extension reports the window in its place.
  const isTrueScreen = media(`device-width: ${width}px`) && media(`device-height: ${height}px`);
  const isFullScreen = media("display-mode: fullscreen") || !!document.fullscreenElement;
  return width > 0 && innerWidth === width && innerHeight === height && isTrueScreen && !isFullScreen;
}

/** The window is taller than the screen by a toolbar, and not because a kiosk has pushed that out of sight. */
export const readExceedsScreen = () => screenY >= 0 && outerHeight >= screen.height + MIN_TOOLBAR_PIXELS;
