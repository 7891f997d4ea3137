import { isAndroid, isWebKit } from "../browser.js";
import { every, filter, namesOf } from "../lists.js";
import { words } from "../words.js";

// Elements that each family of filter lists hides.
const BAITS = {
  adguard_base: ".BetterJsPopOverlay",
  adguard_mobile: "#mgid_iframe1",
  adguard_social: ".etsy-tweet #inlineShare",
  adguard_tracking: "#qoo-counter #top100counter",
  easylist: ".yb-floorad .textad_headline",
  easylist_china: "#taotaole .cfa_popup",
  easylist_cookie: ".ezmob-footer .cc-CookieWarning",
  fanboy_annoyances: "#ac-lre-player .newsletter_holder",
  fanboy_social: "#meteored_share .article-sharer",
  ruad: "#pgeldiz .yandex-rtb-block",
};

export function readBlockers() {
  // Elsewhere blockers are extensions, which private windows turn off.
  if (!isWebKit() && !isAndroid()) return null;
  const isHidden = (selector) => {
    const bait = document.createElement("div");
    bait[selector[0] === "#" ? "id" : "className"] = selector.slice(1);
    document.documentElement.appendChild(bait);
    const { display } = getComputedStyle(bait);
    bait.parentNode.removeChild(bait);
    return display === "none";
  };
  // If this one is hidden too, the page's own CSS did it.
  if (isHidden(".tracio-control")) return null;
  return filter(namesOf(BAITS), (family) => every(words(BAITS[family]), isHidden));
}
