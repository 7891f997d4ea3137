/* The tracio browser agent. MIT licence. Reference: docs/agent.md and docs/wire-format.md. */
(() => {
  "use strict";

  const BUILT_IN_KEY = /* server key */ null;
  const SCRIPT_ENDPOINT = /^(.*)\/v1\/agent\.js([?#]|$)/.exec(globalThis.document?.currentScript?.src)?.[1];

  const DEFAULT_TIMEOUT_MS = 10000;
  const MAX_TIMEOUT_MS = 2 ** 31 - 1;
  const SOURCE_DEADLINE_MS = 1000;
  const MAX_ATTEMPTS = 3;
  const MAX_URL_CHARS = 2000;
  const MAX_STRING_CHARS = 680; // of three bytes each, within the server's 2,048
  const MAX_LIST_ITEMS = 256;

  class TracioError extends Error {
    constructor(code, message, status = null) {
      super(message);
      Object.assign(this, { name: "TracioError", code, status });
    }
  }

  // Bytes

  const utf8 = (text) => new TextEncoder().encode(text);
  const random = (length) => crypto.getRandomValues(new Uint8Array(length));
  const fromBase64 = (text) => Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt());
  const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));
  const littleEndian = (value, length) => Uint8Array.from({ length }, (_, i) => (value / 256 ** i) % 256);

  function concat(...parts) {
    const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    parts.reduce((offset, part) => (bytes.set(part, offset), offset + part.length), 0);
    return bytes;
  }

  async function digest(bytes) {
    const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 8);
    return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  // Sources

  const words = (text) => text.trim().split(/\s+/);
  const media = (query) => matchMedia(`(${query})`).matches;
  const isWebKit = () => navigator.vendor === "Apple Computer, Inc.";
  const isAndroid = () => /Android/.test(navigator.userAgent);

  /** The feature's first value that matches, or undefined if the browser lacks the feature. */
  const mediaValue = (feature, values) => words(values).find((value) => media(`${feature}: ${value}`));
  const mediaFlag = (feature, on, off) => ({ [on]: true, [off]: false })[mediaValue(feature, `${on} ${off}`)];

  function attempt(action) {
    try {
      return action();
    } catch {
      return null;
    }
  }

  const newCanvas = (width, height, view = window) =>
    Object.assign(view.document.createElement("canvas"), { width, height });

  /** A canvas out of reach of the page's CSS, language and direction. */
  function context2d(width, height, view = window) {
    // Firefox rounds an element's font sizes according to the zoom, but not an OffscreenCanvas's.
    const canvas = view.OffscreenCanvas ? new view.OffscreenCanvas(width, height) : newCanvas(width, height, view);
    // Drawing on the CPU is quicker to read back, and survives a laptop's change of GPU.
    const context = canvas.getContext("2d", { willReadFrequently: true });
    // Without geometricPrecision, Chromium on Linux hints text according to the monitor's scale.
    return Object.assign(context, { lang: "en", direction: "ltr", textRendering: "geometricPrecision" });
  }

  function textWidth(context, family) {
    context.font = `400px ${family}`;
    return context.measureText("Wm1il@gQ").width;
  }

  // Fonts that come with some systems, language packs or applications, and not with others.
  const FONTS = `Agency FB,Aptos,Arial Narrow,Arial Unicode MS,Avenir Next,Bahnschrift,Batang,Bookman Old Style,
    Calibri,Cantarell,Cascadia Code,Century Gothic,DejaVu Sans,DengXian,Droid Sans Mono,Fira Code,Franklin Gothic,
    Gill Sans,Haettenschweiler,Helvetica Neue,HoloLens MDL2 Assets,Inter,ISOCPEUR,JetBrains Mono,Lato,Leelawadee,
    Liberation Sans,Lucida Bright,Meiryo,Menlo,Minion Pro,Montserrat,MS Mincho,Myriad Pro,Noto Sans,Open Sans,
    OpenSymbol,PMingLiU,Roboto,Segoe UI Variable Text,SF Pro Text,SimHei,Source Code Pro,Ubuntu`.split(/,\s*/);

  function installedFonts(view) {
    const context = context2d(1, 1, view);
    // Two fallbacks, because a font that is itself the fallback changes no width.
    const fallbacks = ["monospace", "sans-serif"].map((generic) => [generic, textWidth(context, generic)]);
    // Most are absent, and one measurement rules out a whole group.
    const search = (fonts) => {
      const families = fonts.map((font) => `"${font}"`);
      if (fallbacks.every(([generic, width]) => textWidth(context, [...families, generic]) === width)) return [];
      const half = fonts.length >> 1;
      return half ? [...search(fonts.slice(0, half)), ...search(fonts.slice(half))] : fonts;
    };
    return search(FONTS);
  }

  function readFonts() {
    const webFonts = new Set();
    document.fonts.forEach((face) => webFonts.add(face.family.replace(/["']/g, "").toLowerCase()));
    if (!FONTS.some((font) => webFonts.has(font.toLowerCase()))) return installedFonts(window);
    // A web font hides the installed one of its name. A blank frame has none, but is slow to make.
    const frame = document.createElement("iframe");
    // Set this way, a style passes a Content-Security-Policy.
    frame.style.setProperty("display", "none", "important");
    document.documentElement.append(frame);
    try {
      return installedFonts(frame.contentWindow);
    } finally {
      frame.remove();
    }
  }

  function readFontMetrics() {
    const context = context2d(1, 1);
    // Not system-ui, which follows the system's language.
    const widths = words("serif sans-serif monospace cursive fantasy").map((family) => textWidth(context, family));
    return digest(utf8(widths.map(Math.round)));
  }

  function readCanvas() {
    const [width, height] = [160, 24];
    const context = context2d(width, 2 * height);
    // The lower half is a known pattern. Brave, Firefox and extensions that add noise spoil it.
    const known = context.createImageData(width, height);
    const pixels = new Uint32Array(known.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = 0xff000000 | (i * 2729);

    const gradient = context.createLinearGradient(0, 0, width, height);
    gradient.addColorStop(0, "#e4572e");
    gradient.addColorStop(1, "#17bebb80");
    context.fillStyle = gradient;
    context.ellipse(80, 12, 75.3, 8.7, 0.1, 0, 7);
    context.fill();
    context.globalCompositeOperation = "difference";
    context.font = "17.5px sans-serif";
    context.fillText("Quartz jig \u00df\u00bd \u{1f98a}", 2.4, 17.6);
    context.putImageData(known, 0, height);

    const { data } = context.getImageData(0, 0, width, 2 * height);
    const readBack = new Uint32Array(data.buffer, pixels.byteLength);
    return pixels.every((pixel, i) => pixel === readBack[i]) ? digest(data) : null;
  }

  async function readAudio() {
    const rate = 44100;
    const context = new OfflineAudioContext(1, 1024, rate);
    const tone = new OscillatorNode(context, { type: "sawtooth", frequency: 7321 });
    tone.connect(new DynamicsCompressorNode(context, { threshold: -42, attack: 0 })).connect(context.destination);
    tone.start();
    // The compressor is silent for 6 ms. A known level fills the gap, and noise spoils it.
    const level = new ConstantSourceNode(context, { offset: 0.5 });
    level.connect(context.destination);
    level.start();
    level.stop(128 / rate);
    const samples = (await context.startRendering()).getChannelData(0);
    const noised = samples.subarray(0, 100).some((sample) => sample !== 0.5);
    return { noised, digest: noised ? null : await digest(samples) };
  }

  const WEBGL_LIMITS = words(`ALIASED_LINE_WIDTH_RANGE ALIASED_POINT_SIZE_RANGE SUBPIXEL_BITS
    MAX_COMBINED_TEXTURE_IMAGE_UNITS MAX_CUBE_MAP_TEXTURE_SIZE MAX_FRAGMENT_UNIFORM_VECTORS MAX_RENDERBUFFER_SIZE
    MAX_TEXTURE_IMAGE_UNITS MAX_TEXTURE_SIZE MAX_VARYING_VECTORS MAX_VERTEX_ATTRIBS MAX_VERTEX_TEXTURE_IMAGE_UNITS
    MAX_VERTEX_UNIFORM_VECTORS MAX_VIEWPORT_DIMS MAX_3D_TEXTURE_SIZE MAX_ARRAY_TEXTURE_LAYERS MAX_COLOR_ATTACHMENTS
    MAX_COMBINED_FRAGMENT_UNIFORM_COMPONENTS MAX_COMBINED_UNIFORM_BLOCKS MAX_COMBINED_VERTEX_UNIFORM_COMPONENTS
    MAX_DRAW_BUFFERS MAX_ELEMENT_INDEX MAX_FRAGMENT_INPUT_COMPONENTS MAX_FRAGMENT_UNIFORM_BLOCKS MAX_SAMPLES
    MAX_TEXTURE_LOD_BIAS MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS MAX_UNIFORM_BLOCK_SIZE
    MAX_UNIFORM_BUFFER_BINDINGS MAX_VERTEX_OUTPUT_COMPONENTS MAX_VERTEX_UNIFORM_BLOCKS`);

  function readWebgl() {
    const open = (version) => newCanvas(1, 1).getContext(version, { antialias: false, depth: false });
    const gl = open("webgl2") ?? open("webgl");
    const parameters = WEBGL_LIMITS.filter((name) => name in gl).map((name) => `${name}=${gl.getParameter(gl[name])}`);
    for (const shader of words("VERTEX_SHADER FRAGMENT_SHADER")) {
      for (const type of words("LOW_FLOAT MEDIUM_FLOAT HIGH_FLOAT LOW_INT MEDIUM_INT HIGH_INT")) {
        const format = gl.getShaderPrecisionFormat(gl[shader], gl[type]);
        parameters.push(`${shader}.${type}=${[format.rangeMin, format.rangeMax, format.precision]}`);
      }
    }
    // Firefox names the GPU in RENDERER, and warns when asked for this extension.
    const names = /^WebKit/.test(gl.getParameter(gl.RENDERER)) && gl.getExtension("WEBGL_debug_renderer_info");
    return {
      vendor: gl.getParameter(names ? names.UNMASKED_VENDOR_WEBGL : gl.VENDOR),
      renderer: gl.getParameter(names ? names.UNMASKED_RENDERER_WEBGL : gl.RENDERER),
      extensions: gl.getSupportedExtensions(),
      parameters,
    };
  }

  function readMath() {
    // Not sin, cos or tan: Firefox computes them with another library in private windows.
    const results = words("acos acosh asinh atanh cbrt cosh exp expm1 log1p sinh tanh").flatMap((name) =>
      [0.37, 0.91, 1.7, 23.3, 1e300].map((x) => Math[name](x)),
    );
    // A NaN made at run time has its sign bit set on x86 and clear on ARM.
    const float = Float32Array.of(Infinity);
    float[0] -= float[0];
    return digest(utf8([results, Math.PI ** -97, new Uint8Array(float.buffer)[3]]));
  }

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

  function readBlockers() {
    // Elsewhere blockers are extensions, which private windows turn off.
    if (!isWebKit() && !isAndroid()) return null;
    const isHidden = (selector) => {
      const bait = document.createElement("div");
      bait[selector[0] === "#" ? "id" : "className"] = selector.slice(1);
      document.documentElement.append(bait);
      const { display } = getComputedStyle(bait);
      bait.remove();
      return display === "none";
    };
    // If this one is hidden too, the page's own CSS did it.
    if (isHidden(".tracio-control")) return null;
    return Object.keys(BAITS).filter((family) => words(BAITS[family]).every(isHidden));
  }

  function readAudioLatency() {
    // Chromium and Firefox warn of an AudioContext made before a gesture, and desktops are slow to open one.
    if (!isWebKit() && !(isAndroid() && navigator.userActivation.hasBeenActive)) return null;
    const context = new AudioContext();
    const latency = context.baseLatency;
    context.close().catch(() => {});
    return latency;
  }

  function readApplePay() {
    if (!globalThis.ApplePaySession) return "absent";
    // Safari logs an error when a frame of another origin asks.
    if (top !== self) return null;
    return ApplePaySession.canMakePayments() ? "available" : "unavailable";
  }

  function readScreenFrame() {
    // Firefox invents the available area in private windows.
    if (document.fullscreenElement || "mozInnerScreenX" in window) return null;
    // The steps fall at 6, 56, 106... pixels, away from the usual sizes of task and menu bars.
    const coarse = (pixels) => Math.ceil((pixels - 6) / 50) * 50;
    return `${coarse(screen.width - screen.availWidth)}x${coarse(screen.height - screen.availHeight)}`;
  }

  const ACCESSIBILITY = {
    forced_colors: "forced-colors: active",
    inverted_colors: "inverted-colors: inverted",
    more_contrast: "prefers-contrast: more",
    less_contrast: "prefers-contrast: less",
    monochrome: "monochrome",
    reduced_transparency: "prefers-reduced-transparency: reduce",
  };

  const VENDOR_GLOBALS = words(`chrome safari opr opera yandex __yb __ybro __gCrWeb __crWeb __firefox__ webkit
    samsungAr ucweb UCShellJava oprt __edgeTrackingPreventionStatistics`);

  const readVendorFlavors = () =>
    // An element with such an ID shows on window too, but not as its own property.
    [...VENDOR_GLOBALS.filter((name) => Object.getOwnPropertyDescriptor(window, name)), navigator.vendor];

  const readStorage = () => [
    ...(navigator.cookieEnabled ? ["cookies"] : []),
    ...words("localStorage sessionStorage indexedDB").filter((name) => attempt(() => window[name])),
  ];

  const readHints = () => navigator.userAgentData.getHighEntropyValues(["architecture", "model", "platformVersion"]);

  // The slow sources. Those that run on other threads start first.
  const PROBES = {
    audio: readAudio,
    hints: readHints,
    fonts: readFonts,
    fontMetrics: readFontMetrics,
    canvas: readCanvas,
    webgl: readWebgl,
    math: readMath,
  };
  const probed = {};
  let probing; // once per page: the answers do not change while it is open

  // Chromium takes tens of milliseconds to make a page's first DateTimeFormat.
  const readTimezone = () => globalThis.Temporal?.Now.timeZoneId() ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const readLocale = () => new Intl.PluralRules().resolvedOptions().locale;

  // An extension can make a source return anything, and the server refuses a wrong type.
  const string = (value) => (typeof value === "string" && value ? value.slice(0, MAX_STRING_CHARS) : null);
  const number = (value) => (Number.isFinite(value) && value >= 0 ? value : null);
  const boolean = (value) => (typeof value === "boolean" ? value : null);
  const list = (value) => (Array.isArray(value) ? value.map(string).filter(Boolean).slice(0, MAX_LIST_ITEMS) : null);

  // Safari's private windows hide canvas noise from the known pattern and report the window as the screen.
  // The same protection noises audio, where it shows.
  const unlessMasked = (value) => (isWebKit() && probed.audio?.noised ? null : value);

  /** Every signal's type and source, in the hardware, software and environment tiers. */
  const TIERS = [
    {
      user_agent: [string, () => navigator.userAgent],
      brave: [boolean, () => "brave" in navigator],
      platform: [string, () => navigator.platform],
      architecture: [string, () => probed.hints.architecture],
      model: [string, () => probed.hints.model],
      gpu_vendor: [string, () => probed.webgl.vendor],
      gpu_renderer: [string, () => probed.webgl.renderer],
      cores: [number, () => navigator.hardwareConcurrency],
      memory_gb: [number, () => navigator.deviceMemory],
      touch_points: [number, () => navigator.maxTouchPoints],
    },
    {
      os_version: [string, () => probed.hints.platformVersion],
      canvas: [string, () => unlessMasked(probed.canvas)],
      audio: [string, () => probed.audio.digest],
      fonts: [list, () => probed.fonts],
      plugins: [list, () => Array.from(navigator.plugins, (plugin) => plugin.name)],
      font_metrics: [string, () => probed.fontMetrics],
      webgl_extensions: [list, () => probed.webgl.extensions],
      webgl_parameters: [list, () => probed.webgl.parameters],
      math: [string, () => probed.math],
      vendor_flavors: [list, readVendorFlavors],
      pdf_viewer: [boolean, () => navigator.pdfViewerEnabled],
      apple_pay: [string, readApplePay],
      blockers: [list, readBlockers],
    },
    {
      timezone: [string, readTimezone],
      languages: [list, () => navigator.languages],
      locale: [string, readLocale],
      screen_width: [number, () => unlessMasked(screen.width)],
      screen_height: [number, () => unlessMasked(screen.height)],
      screen_frame: [string, () => unlessMasked(readScreenFrame())],
      pixel_ratio: [number, () => devicePixelRatio],
      color_depth: [number, () => screen.colorDepth],
      color_gamut: [string, () => mediaValue("color-gamut", "rec2020 p3 srgb")],
      hdr: [boolean, () => mediaFlag("dynamic-range", "high", "standard")],
      audio_latency: [number, readAudioLatency],
      dark_mode: [boolean, () => mediaFlag("prefers-color-scheme", "dark", "light")],
      reduced_motion: [boolean, () => mediaFlag("prefers-reduced-motion", "reduce", "no-preference")],
      accessibility: [list, () => Object.keys(ACCESSIBILITY).filter((name) => media(ACCESSIBILITY[name]))],
      storage: [list, readStorage],
    },
  ];

  /** Resolves to one object of signals per tier. A source that throws or misses the deadline is null. */
  async function collect(deadlineMs) {
    probing ??= Promise.allSettled(Object.entries(PROBES).map(async ([name, probe]) => (probed[name] = await probe())));
    await new Promise((resolve) => {
      const timer = setTimeout(resolve, deadlineMs);
      probing.then(() => resolve(clearTimeout(timer)));
    });
    const read = ([name, [type, source]]) => [name, attempt(() => type(source()))];
    return TIERS.map((tier) => Object.fromEntries(Object.entries(tier).map(read)));
  }

  // The envelope

  async function agreeKey(publicKey, serverKey) {
    const { subtle } = crypto;
    const curve = { name: "ECDH", namedCurve: "P-256" };
    const serverPoint = fromBase64(serverKey.public_key);
    const [pair, server] = await Promise.all([
      subtle.generateKey(curve, false, ["deriveBits"]),
      subtle.importKey("raw", serverPoint, curve, false, []),
    ]);
    const [point, secret] = await Promise.all([
      subtle.exportKey("raw", pair.publicKey),
      subtle.deriveBits({ name: "ECDH", public: server }, pair.privateKey, 256),
    ]);
    const credential = new Uint8Array(point);
    const info = concat(utf8("tracio/1" + publicKey), serverPoint, credential);
    const material = await subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
    const key = await subtle.deriveBits({ name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info }, material, 256);
    return { keyId: serverKey.key_id, credential, key: new Uint8Array(key) };
  }

  async function seal(publicKey, { token, keyId = 0, credential, key }, time, records) {
    const header = concat(
      [1, token ? 2 : 1],
      littleEndian(keyId, 4),
      random(16),
      littleEndian(time, 8),
      littleEndian(credential.length, 2),
      credential,
    );
    const aes = await crypto.subtle.importKey("raw", key, "AES-GCM", false, ["encrypt"]);
    const sealed = records.map(async (record, index) => {
      const last = index === records.length - 1 ? 1 : 0;
      const additionalData = concat(header, utf8(publicKey), [index, last]);
      const cipher = { name: "AES-GCM", iv: random(12), additionalData };
      const ciphertext = new Uint8Array(await crypto.subtle.encrypt(cipher, aes, utf8(JSON.stringify(record))));
      return concat([last], littleEndian(ciphertext.length, 4), cipher.iv, ciphertext);
    });
    return concat(header, ...(await Promise.all(sealed)));
  }

  // Storage

  const unsaved = new Map(); // entries that localStorage refused

  /** A site's token, agreed key and last client time. One entry, so that two tabs cannot mix theirs. */
  const siteStore = (name) => ({
    load: () =>
      attempt(() => {
        const { token, key, time } = JSON.parse(unsaved.get(name) ?? localStorage.getItem(name));
        const session = { token, credential: fromBase64(token), key: fromBase64(key), time };
        return token && session.key.length === 32 && Number.isSafeInteger(time + 1) ? session : null;
      }),
    save(token, key, time) {
      unsaved.set(name, JSON.stringify({ token, key: toBase64(key), time }));
      attempt(() => {
        localStorage.setItem(name, unsaved.get(name));
        unsaved.delete(name);
      });
    },
    clear() {
      unsaved.delete(name);
      attempt(() => localStorage.removeItem(name));
    },
  });

  // Requests

  async function request(url, options, expectedField) {
    let response, text;
    try {
      response = await fetch(url, options);
      text = await response.text();
    } catch {
      throw new TracioError("network", `${url} is unreachable or blocked`);
    }
    const body = attempt(() => JSON.parse(text));
    if (response.ok && body?.[expectedField]) return { body, headers: response.headers };
    const { code = "network", message = `${url} did not answer as a tracio server` } = body?.error ?? {};
    throw new TracioError(code, message, response.status);
  }

  function stageTimes(headers) {
    const stages = (headers.get("Server-Timing") ?? "").matchAll(/(\w+);\s*dur=([\d.]+)/g);
    return Object.fromEntries(Array.from(stages, ([, stage, ms]) => [stage, Number(ms)]));
  }

  function check(condition, message) {
    if (!condition) throw new TracioError("invalid_argument", message);
  }

  function start(options) {
    const { publicKey, endpoint = SCRIPT_ENDPOINT } = options ?? {};
    check(string(publicKey), "publicKey must be the site's public key");
    check(typeof endpoint === "string", "endpoint must be the server's URL");
    const api = endpoint.replace(/\/*$/, "/v1");
    const store = siteStore(`tracio:${publicKey}`);
    let serverKey = BUILT_IN_KEY;
    let forgotten = 0;
    let previousCall;

    async function firstContact(signal) {
      serverKey ??= (await request(`${api}/keys`, { signal, cache: "no-cache" }, "public_key")).body;
      return agreeKey(publicKey, serverKey);
    }

    /** Sends one envelope, and keeps the answer's token unless forget() was called meanwhile. */
    async function send(session, records, { details, signal, mayStore }) {
      const nextTime = () => Math.max(Math.floor(Date.now()), (store.load()?.time ?? 0) + 1);
      const time = nextTime();
      if (session.token && mayStore()) store.save(session.token, session.key, time);
      const url = `${api}/identify?key=${encodeURIComponent(publicKey)}${details ? "&timing=1" : ""}`;
      const body = await seal(publicKey, session, time, records);
      const answer = await request(url, { method: "POST", credentials: "include", body, signal }, "event_id");
      const { token, ...result } = answer.body;
      if (token && mayStore()) store.save(token, session.key, nextTime());
      return details ? { ...result, timings: stageTimes(answer.headers) } : result;
    }

    async function identify(context, call) {
      let [session, tiers] = await Promise.all([store.load() ?? firstContact(call.signal), collect(call.deadlineMs)]);
      const records = [tiers[0], tiers[1], { ...tiers[2], ...context }];
      for (let attempts = 1; ; attempts++) {
        try {
          const result = await send(session, records, call);
          return call.details ? { ...result, signals: Object.assign({}, ...tiers) } : result;
        } catch (error) {
          if (attempts === MAX_ATTEMPTS) throw error;
          if (error.code === "key_unknown") serverKey = null;
          else if (error.code === "token_invalid") store.clear();
          // A damaged entry shows only as an envelope that the server cannot open.
          else if (!session.token || error.code !== "envelope_invalid") throw error;
          session = await firstContact(call.signal);
        }
      }
    }

    async function get(options) {
      const { linkedId, tags, timeoutMs = DEFAULT_TIMEOUT_MS, details } = options ?? {};
      check(linkedId == null || typeof linkedId === "string", "linkedId must be a string");
      check(tags == null || attempt(() => JSON.stringify(tags)[0] === "{"), "tags must be a JSON object");
      check(number(timeoutMs) > 0 && timeoutMs <= MAX_TIMEOUT_MS, "timeoutMs must be a positive number");
      if (!globalThis.isSecureContext) {
        throw new TracioError("insecure_context", "tracio needs a secure context: a page on HTTPS or localhost");
      }
      const url = location.href.split("#")[0].slice(0, MAX_URL_CHARS);
      const context = { linked_id: linkedId ?? undefined, tags: tags ?? undefined, url };
      const aborter = new AbortController();
      const generation = forgotten;
      const call = {
        details,
        signal: aborter.signal,
        deadlineMs: Math.min(SOURCE_DEADLINE_MS, timeoutMs / 2),
        mayStore: () => generation === forgotten,
      };
      let timer;
      const timeout = new Promise((_, reject) => {
        timer = setTimeout(() => {
          reject(new TracioError("timeout", `no answer within ${timeoutMs} ms`));
          aborter.abort();
        }, timeoutMs);
      });
      // Calls take turns, so that they share one token and their times reach the server in order.
      const turn = Promise.allSettled([previousCall]).then(() => identify(context, call));
      previousCall = Promise.race([timeout, turn]).finally(() => clearTimeout(timer));
      return previousCall;
    }

    function forget() {
      forgotten++;
      store.clear();
      // Only the server can remove its cookie.
      const options = { method: "POST", credentials: "include", keepalive: true };
      return fetch(`${api}/forget?key=${encodeURIComponent(publicKey)}`, options).then(
        (response) => response.ok,
        () => false,
      );
    }

    return { get, forget };
  }

  globalThis.Tracio = { start, TracioError };
})();
