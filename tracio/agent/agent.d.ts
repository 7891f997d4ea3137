/** The global that agent.js defines. */
declare namespace Tracio {
  interface StartOptions {
    /** The site's public key, from `tracio site add`. Give this or `apiKey`. */
    publicKey?: string;
    /** Fingerprint's name for `publicKey`. */
    apiKey?: string;
    /** The server's URL, with any path prefix. Required unless the script was loaded from `<endpoint>/v1/agent.js`. */
    endpoint?: string;
    /** In place of `endpoint`: one URL, or several to try in order. */
    endpoints?: string | readonly string[];
    /** Watches the pointer and keys from now on. `get()` sends a few yes-or-no signs of automation, and no input. */
    watch?: boolean;
  }

  interface GetOptions {
    /** Your own name for the user or account, stored on the event. */
    linkedId?: string | null;
    /** A JSON object, stored on the event. Any other value is stored as `{ tag: value }`. */
    tags?: unknown;
    /** Fingerprint's name for `tags`. */
    tag?: unknown;
    /** The limit on the whole call. The default is 10,000. */
    timeoutMs?: number;
    /** Fingerprint's name for `timeoutMs`. */
    timeout?: number;
    /** Adds `signals`, `probes` and `timings` to the result. */
    details?: boolean;
  }

  /** A site can be set to answer with `event_id` alone. */
  interface Result {
    event_id: string;
    visitor_id?: string;
    visitor_found?: boolean;
    confidence?: number;
    match?: "token" | "hardware" | "software" | "new";
    /** This browser has just left a visitor that it shared, so its match is "new". */
    split?: boolean;
    /** Milliseconds since 1970. */
    first_seen_at?: number;
    /** The previous visit, in milliseconds since 1970. */
    last_seen_at?: number | null;
    /** True if the token alone decided, because the profile store could not be read or written. */
    degraded?: boolean;
    /** The event, encrypted for your backend, in base64. Only if the site has a seal key. */
    sealed_result?: string;
    /** These three only if the site is set to `--show-risk`. The findings' points add up to the score. */
    suspect_score?: number;
    tampering?: boolean;
    risk?: { code: string; points: number; message: string }[];
  }

  interface DetailedResult extends Result {
    /** What was sent. Null means unknown. */
    signals: Record<string, string | number | boolean | string[] | null>;
    /** The evidence about risk that was sent. Null means unknown. */
    probes: Record<string, boolean | null>;
    /** The server's milliseconds in each stage. */
    timings: Partial<Record<"decrypt" | "normalize" | "hash" | "resolve" | "serialize", number>>;
  }

  interface Agent {
    /** Identifies this browser. Rejects with a `TracioError`. */
    get(options: GetOptions & { details: true }): Promise<DetailedResult>;
    get(options?: GetOptions): Promise<Result>;
    /** Removes what the agent stored for this site at once. Resolves to whether the server's cookie went too. */
    forget(): Promise<boolean>;
  }

  /** The agent's own codes. Any other is the server's. */
  type ErrorCode =
    "timeout" | "network" | "insecure_context" | "unsupported_context" | "invalid_argument" | (string & {});

  class TracioError extends Error {
    constructor(code: ErrorCode, message: string, status?: number | null);
    readonly name: "TracioError";
    readonly code: ErrorCode;
    /** The HTTP status, or null if there was no answer. */
    readonly status: number | null;
  }

  /** Stores and sends nothing, and collects nothing unless `watch` is true. */
  function start(options: StartOptions): Agent;
}
