import { map } from "../lists.js";

/** Drivers hide the scroll bars of a headless browser. Phones, Macs and some desktops draw theirs over the page. */
export function readNoScrollbars() {
  const [host, box] = map([0, 1], () => document.createElement("div"));
  host.style.cssText = "all: initial !important; position: fixed !important; visibility: hidden !important";
  box.style.cssText = "width: 99px; height: 99px; overflow: scroll";
  host.attachShadow({ mode: "closed" }).append(box); // out of reach of the page's CSS
  document.documentElement.append(host);
  const { offsetWidth, clientWidth } = box;
  host.remove();
  return offsetWidth ? offsetWidth === clientWidth : null;
}
